import { loadPlugins, type ControllerOptions, type ReadOptions, type Reader } from '../../core/index.js';
import { importRulesSchema, InputError, readImportRules, validate } from '../../descriptors/index.js';
import type { ImportRules, Problem } from '../../descriptors/index.js';
import { checkColumnRules, findReader, readJobs, type ReaderOptions } from '../../plugins/readers/index.js';
import { withRegularFile } from './spool.js';
import { runConverter, type LoggedRun } from './to-run.js';

const MAX_PROBLEMS = 1000;
const MAX_COLUMNS = 5000;

/** How to read a log. */
export interface LogReadOptions
  extends
    Omit<ReaderOptions, 'rules' | 'knownParameters' | 'onColumn' | 'plugins'>,
    Pick<ControllerOptions, 'plugins' | 'modules'> {
  /** The rules, or the JSON or XML file that holds them. */
  rules?: ImportRules | string;
  /** The resource of every run, whatever the file says. */
  resource?: string;
}

export interface LogReport {
  /** The name of the file's reader. */
  format: string;
  /** Valid rows that are not stored as runs, such as cancelled jobs, counted by reason. */
  leftOut: Record<string, number>;
  /** Rows that could not be read. */
  bad: number;
  /** The first 1,000 bad rows, each with its line. */
  problems: Problem[];
  /** The field that each column of a table was mapped to, or `ignore`. */
  columns: Record<string, string>;
}

/** Moves the plugins' readers into `readers`, calling any plugin factory. */
export async function resolveReaders({
  plugins,
  modules,
  readers = [],
}: LogReadOptions): Promise<{ readers: Reader[]; plugins: undefined }> {
  const loaded = plugins?.length ? (await loadPlugins({ plugins, modules })).plugins : [];
  return { readers: [...loaded.flatMap((plugin) => plugin.readers ?? []), ...readers], plugins: undefined };
}

/**
 * Reads a file's runs and passes them to `take` in batches, with the number of rows so far. Bad rows are reported and
 * skipped; a file that has bad rows and no run is an `InputError`.
 */
export async function readRuns(
  file: string,
  options: LogReadOptions & Pick<ReadOptions, 'knownParameters'>,
  take: (runs: LoggedRun[], rows: number) => void | Promise<void>,
): Promise<LogReport> {
  const given = options.rules ?? {};
  const rules = typeof given === 'string' ? await readImportRules(given) : validate(importRulesSchema, given);
  checkColumnRules(rules);
  const columns = new Map<string, string>();
  const onColumn = (name: string, meaning: string): void => {
    if (columns.size < MAX_COLUMNS) columns.set(name, meaning);
  };
  const settings = { ...options, ...(await resolveReaders(options)), rules, onColumn };
  const toRun = runConverter(settings, Date.now() / 1000);

  return withRegularFile(file, async (path) => {
    const reader = await findReader(path, settings);
    const leftOut: Record<string, number> = {};
    const problems: Problem[] = [];
    let [rows, runs, bad] = [0, 0, 0];
    for await (const records of readJobs(reader, path, settings)) {
      const batch: LoggedRun[] = [];
      for (const record of records) {
        const result = toRun(record);
        if ('message' in result) {
          if (bad++ < MAX_PROBLEMS) problems.push({ file, ...result });
        } else if ('key' in result) batch.push(result);
        else leftOut[result.leftOut] = (leftOut[result.leftOut] ?? 0) + 1;
      }
      runs += batch.length;
      await take(batch, (rows += records.length));
    }

    problems.sort((a, b) => a.line! - b.line! || 0);
    if (bad > 0 && runs === 0) throw new InputError(problems);
    if (rows === 0 && options.fields) throw new InputError({ file, message: 'no row has the fields that were given' });
    if (rows === 0 && options.format && reader !== (await findReader(path, { ...settings, format: undefined }))) {
      throw new InputError({ file, message: `found nothing in the format ${reader.name}` });
    }
    return { format: reader.name, leftOut, bad, problems, columns: Object.fromEntries(columns) };
  });
}
