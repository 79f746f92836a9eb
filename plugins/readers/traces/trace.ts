import { open, readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { didYouMean, InputError, TRACE_FORMATS, unreadable, type TraceFormat } from 'mapek/plugin';
import { readTop } from '../table.js';
import { isBitbrainsHeader, readBitbrains } from './bitbrains.js';
import { readCsvTrace } from './csv.js';
import { type Entries, type TraceEntry, type Warn } from './entry.js';
import { isEucalyptusLine, readEucalyptus } from './eucalyptus.js';
import { wordsOf } from './lines.js';
import { percentageIn, readPlanetLab } from './planetlab.js';
import { isSwfLine, readSwf } from './swf.js';

/** What desktops and authors leave among the files of a folder. */
const NOT_A_TRACE = /^(\.|readme|licen[cs]e|thumbs\.db$|desktop\.ini$)/i;

export interface Trace {
  format: TraceFormat;
  /** The file, or those of the folder. */
  files: string[];
  /** A guess at how many entries there are, for a progress bar. */
  expectedEntries: number;
  /** Reads it from the start. Memory follows one batch, and the VMs that have not stopped. */
  entries(warn: Warn): AsyncGenerator<TraceEntry[]>;
}

/** Opens a trace: a file, plain or gzipped, or a folder with a file for each VM. Its content tells its format. */
export async function openTrace(path: string, given?: TraceFormat): Promise<Trace> {
  if (given && !TRACE_FORMATS.includes(given)) {
    throw new InputError(`there is no trace format "${given}"${didYouMean(given, TRACE_FORMATS)}`);
  }
  const files = await filesAt(path);
  const top = await readTop(files[0]!);
  const format = given ?? formatOf(files[0]!, top);
  const isFileAVm = format === 'planetlab' || format === 'bitbrains';
  if (files[0] !== path && !isFileAVm) {
    throw new InputError({
      file: path,
      message: 'only a PlanetLab or Bitbrains trace is a folder; name one of its files',
    });
  }
  const read = (warn: Warn): Entries => {
    if (format === 'planetlab') return readPlanetLab(files);
    if (format === 'bitbrains') return readBitbrains(files);
    if (format === 'eucalyptus') return readEucalyptus(path, warn);
    return format === 'csv' || (format === 'gwf' && hasHeader(top))
      ? readCsvTrace(path, warn)
      : readSwf(path, warn, format);
  };
  async function* entries(warn: Warn): AsyncGenerator<TraceEntry[]> {
    let count = 0;
    for await (const batch of read(warn)) {
      count += batch.length;
      if (batch.length) yield batch;
    }
    if (count === 0) throw new InputError({ file: path, message: `read as ${format}, the trace has no jobs or VMs` });
  }
  const lineBytes = top.slice(-20).join('\n').length / Math.min(top.length, 20);
  return { format, files, entries, expectedEntries: isFileAVm ? files.length : (await bytesIn(path)) / lineBytes };
}

async function filesAt(path: string): Promise<string[]> {
  try {
    const stats = await stat(path);
    if (stats.isFile()) return [path];
    if (!stats.isDirectory())
      throw new InputError({ file: path, message: 'a trace must be a file or a folder, not a pipe' });
    const all = await readdir(path, { withFileTypes: true });
    const names = all.filter((entry) => !entry.isDirectory() && !NOT_A_TRACE.test(entry.name)).map(({ name }) => name);
    if (names.length === 0) throw new InputError({ file: path, message: 'the folder has no trace files of its own' });
    return names.sort().map((name) => join(path, name));
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** Whether the columns are named in a row that is no comment, and are not those of the archives' full formats. */
function hasHeader(top: string[]): boolean {
  const isArchives = top.some((text) => isSwfLine(text) && wordsOf(text).length >= 18 && !/[,;]/.test(text));
  return (
    !isArchives &&
    top.some((text) => /^[^;#]/.test(text) && /[,;\t|]/.test(text) && /time|submit|start|dur/i.test(text))
  );
}

function formatOf(file: string, top: string[]): TraceFormat {
  const named = /\.(swf|gwf)(\.txt)?(\.gz)?$/i.exec(file)?.[1]?.toLowerCase();
  const filled = top.filter((text) => /^\s*[^\s;#]/.test(text));
  if (top.some(isEucalyptusLine)) return 'eucalyptus';
  if (top.some(isBitbrainsHeader)) return 'bitbrains';
  if (named) return named as TraceFormat;
  // The header comes first: a row of two columns, such as `0,10`, would pass for a percentage.
  if (hasHeader(top)) return 'csv';
  if (filled.filter((text) => percentageIn(text) >= 0).length > filled.length / 2) return 'planetlab';
  const job = top.find(isSwfLine);
  if (job && wordsOf(job).length >= 29) return 'gwf';
  return (job && !/[,;]/.test(job)) || top.some((text) => /^;\s*Version:/.test(text)) ? 'swf' : 'csv';
}

/** The size of a file's text. A gzip archive ends with it. */
async function bytesIn(file: string): Promise<number> {
  const { size } = await stat(file);
  if (!/\.gz$/i.test(file)) return size;
  const handle = await open(file);
  const { buffer } = await handle.read(Buffer.alloc(4), 0, 4, Math.max(0, size - 4)).finally(() => handle.close());
  return Math.max(size, buffer.readUInt32LE());
}
