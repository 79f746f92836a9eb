import { didYouMean, errorMessage, InputError, quoted } from 'mapek/plugin';
import type { LogRecord, Plugin, Reader, ReadOptions } from 'mapek/plugin';
import { isTimeZone } from './cells/time.js';
import { readHead } from './lines.js';
import { nextflowReader } from './nextflow.js';
import { pbsReader } from './pbs.js';
import { accountingReader } from './sge/accounting.js';
import { qacctReader } from './sge/qacct.js';
import { sacctJsonReader } from './slurm/sacct-json.js';
import { sacctReader } from './slurm/sacct.js';
import { snakemakeReader } from './snakemake.js';
import { gwfReader, swfReader } from './swf/reader.js';
import { csvReader } from './tables/csv.js';
import { jsonLinesReader } from './tables/json-lines.js';
import { bitbrainsReader } from './traces/bitbrains.js';
import { eucalyptusReader } from './traces/eucalyptus.js';
import { planetLabReader } from './traces/planetlab.js';
import { describeUnsupported } from './unsupported.js';

export interface ReaderOptions extends ReadOptions {
  /** A reader's name. By default the file's first lines show its format. */
  format?: string;
  /** Readers for other formats. */
  readers?: readonly Reader[];
  /** Their `readers` are used too. */
  plugins?: readonly (Pick<Plugin, 'name'> & { readers?: readonly Reader[] })[];
}

/** In the order in which they are asked: the formats with the clearest signatures first. */
const SPECIFIC_READERS = [
  sacctJsonReader,
  accountingReader,
  qacctReader,
  pbsReader,
  snakemakeReader,
  nextflowReader,
  sacctReader,
  eucalyptusReader,
  bitbrainsReader,
  gwfReader,
  swfReader,
  planetLabReader,
];
/** These accept any columns, so they get only the files that are in no known format. */
const GENERIC_READERS = [jsonLinesReader, csvReader];

/** The reader that `format` names, or else the first that recognises the file. */
export async function findReader(file: string, options: ReaderOptions = {}): Promise<Reader> {
  const { format, timeZone, plugins = [] } = options;
  const readers = [...plugins.flatMap((plugin) => plugin.readers ?? []), ...(options.readers ?? [])];
  if (timeZone !== undefined && !isTimeZone(timeZone)) {
    throw new InputError(`there is no time zone ${quoted(timeZone)}; write one such as Europe/Vienna`);
  }
  readers.forEach(checkReader);
  const isKept = ({ name }: Reader): boolean => !readers.some((reader) => reader.name === name);
  const specific = [...readers.toReversed(), ...SPECIFIC_READERS.filter(isKept)];
  const all = [...specific, ...GENERIC_READERS.filter(isKept)];
  const named = all.find(({ name }) => name === format);
  if (format !== undefined && !named) {
    const names = all.map(({ name }) => name);
    throw new InputError(`there is no format ${quoted(format)}${didYouMean(format, names)}`);
  }
  const head = await readHead(file);
  if (named) return named;

  const found = all.find((reader) => recognises(reader, head, file, options));
  if (found && readers.includes(found)) return found;
  if (head[0]!.includes('\0')) {
    throw new InputError({ file, line: 1, message: 'this is not UTF-8 text; save it as UTF-8, and a workbook as CSV' });
  }
  if (found && specific.includes(found)) return found;
  const message = describeUnsupported(head);
  if (found && !message) return found;
  throw new InputError({ file, line: 1, message: message ?? 'no reader recognises this file; name one with --format' });
}

/** The jobs in a file, or an error if its format holds none. */
export async function* readJobs(reader: Reader, file: string, options: ReadOptions): AsyncGenerator<LogRecord[]> {
  if (!reader.jobs) {
    const message = `this is a trace in the format ${reader.name}, which has no job history; use mapek replay or mapek fit`;
    throw new InputError({ file, message });
  }
  try {
    for await (const records of reader.jobs(file, options)) {
      if (!Array.isArray(records) || records.some((record) => typeof record !== 'object' || !record)) {
        throw new Error('jobs must yield lists of objects');
      }
      yield records;
    }
  } catch (error) {
    throw error instanceof InputError ? error : readerError(reader, file, error);
  }
}

const readerError = ({ name }: Reader, file: string, cause: unknown): Error =>
  new Error(`the reader ${quoted(name)} failed on ${file}: ${errorMessage(cause)}`, { cause });

function recognises(reader: Reader, head: string[], file: string, options: ReadOptions): boolean {
  try {
    const answer: unknown = reader.recognises(head, file, options);
    if (!(answer instanceof Promise)) return Boolean(answer);
    answer.catch(() => {});
    throw new Error('recognises must not be async');
  } catch (cause) {
    throw readerError(reader, file, cause);
  }
}

function checkReader(reader: Partial<Reader> | undefined): void {
  const { name, recognises, jobs, arrivals } = reader ?? {};
  if (typeof name === 'string' && typeof recognises === 'function' && typeof (jobs ?? arrivals) === 'function') return;
  throw new InputError(`the reader ${quoted(String(name))} needs a name, a recognises method, and jobs or arrivals`);
}
