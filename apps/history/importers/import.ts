import { setImmediate } from 'node:timers/promises';
import type { History, Run } from '../../../core/index.js';
import {
  didYouMean,
  importRulesSchema,
  InputError,
  quoted,
  readImportRules,
  validate,
} from '../../../descriptors/index.js';
import type { Problem } from '../../../descriptors/index.js';
import { isTimeZone, plainName } from '../../../plugins/readers/index.js';
import { readAccounting, readQacct, readSacct } from './accounts.js';
import { checkColumnRules } from './columns.js';
import { completer } from './completion.js';
import { readCsv } from './csv.js';
import { readJsonLines } from './json-lines.js';
import { recognise } from './recognise.js';
import { IMPORT_FORMATS, type ImportFormat, type ImportOptions, type Reading, type Source } from './source.js';
import { rereadable } from './spool.js';
import { readSwf } from './swf.js';

const SOURCES: Record<ImportFormat, Source> = {
  csv: readCsv,
  jsonl: readJsonLines,
  sacct: readSacct,
  qacct: readQacct,
  accounting: readAccounting,
  swf: readSwf,
};
const BATCH = 2000;
const MAX_PROBLEMS = 1000;

export interface ImportReport {
  format: ImportFormat;
  imported: number;
  /** Every row that was not imported: the sum of the next three. */
  skipped: number;
  /** Runs that the history already had. */
  duplicates: number;
  /** Sound rows that are no runs, such as cancelled jobs, counted by reason. */
  leftOut: Record<string, number>;
  /** Rows that could not be read. */
  bad: number;
  /** The first 1,000 bad rows, each with its line. */
  problems: Problem[];
  /** What each column of a table was read as, or `ignore`. */
  columns: Record<string, string>;
}

/**
 * Adds a file's runs to the history. Bad rows are reported and the rest is stored; a file with nothing but bad rows is
 * an `InputError`. An import that is cut short can be run again: what is already stored is not stored twice.
 */
export async function importHistory(
  history: History,
  file: string,
  options: ImportOptions = {},
): Promise<ImportReport> {
  const reading = await prepare(history, file, options);
  return rereadable(file, (path) => load(history, file, { ...reading, file: path }));
}

/** `file` is the name that the user knows. */
async function load(history: History, file: string, reading: Reading): Promise<ImportReport> {
  const format = reading.format ?? (await recognise(reading));
  const complete = completer(reading, Date.now() / 1000);
  const leftOut: Record<string, number> = {};
  const problems: Problem[] = [];
  let [rows, runs, bad, imported] = [0, 0, 0, 0];

  let batch: Run[] = [];
  let storing: Promise<unknown> = Promise.resolve();
  /** Leaves the store to work on one batch while the next is read. */
  const store = async (): Promise<void> => {
    await storing;
    const stored = reading.dryRun ? Promise.resolve(batch.length) : history.append(batch);
    storing = stored.then((count) => (imported += count));
    // Its failure is thrown by the next `await storing`, and must not count as unhandled until then.
    storing.catch(() => {});
    runs += batch.length;
    batch = [];
    reading.onProgress?.(rows);
    await setImmediate();
  };

  try {
    for await (const entries of SOURCES[format](reading)) {
      for (const entry of entries) {
        const result = 'draft' in entry ? complete(entry.line, entry.draft) : entry;
        rows++;
        if ('leftOut' in result) leftOut[result.leftOut] = (leftOut[result.leftOut] ?? 0) + 1;
        else if ('key' in result) batch.push(result);
        else if (bad++ < MAX_PROBLEMS) problems.push({ file, ...result });
        if (batch.length >= BATCH) await store();
      }
    }
    if (batch.length) await store();
  } finally {
    await storing;
  }

  problems.sort((a, b) => a.line! - b.line!);
  if (bad > 0 && runs === 0) throw new InputError(problems);
  if (rows === 0 && reading.fields) throw new InputError({ file, message: 'no row has the fields that were given' });
  if (rows === 0 && reading.format && format !== (await recognise(reading))) {
    throw new InputError({ file, message: `found nothing in the format ${format}` });
  }
  const columns = Object.fromEntries(reading.columns);
  return { format, imported, skipped: rows - imported, duplicates: runs - imported, leftOut, bad, problems, columns };
}

async function prepare(history: History, file: string, options: ImportOptions): Promise<Reading> {
  const { format, timeZone, rules: given = {} } = options;
  if (format && !IMPORT_FORMATS.includes(format)) {
    throw new InputError(`there is no format ${quoted(format)}${didYouMean(format, IMPORT_FORMATS)}`);
  }
  if (timeZone !== undefined && !isTimeZone(timeZone)) {
    throw new InputError(`there is no time zone ${quoted(timeZone)}; write one such as Europe/Vienna`);
  }
  const rules = typeof given === 'string' ? await readImportRules(given) : validate(importRulesSchema, given);
  checkColumnRules(rules);
  const names = (await history.list({ limit: 1000 })).flatMap(({ parameters }) => Object.keys(parameters));
  const knownParameters = new Map([...new Set(names)].map((name) => [plainName(name), name]));
  return { ...options, file, rules, knownParameters, columns: new Map() };
}
