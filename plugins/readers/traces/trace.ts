import { open, readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { InputError, sizeOf, unreadable } from 'mapek/plugin';
import type { Arrival, LoggedJob, Reader, ReadOptions, TraceEntry, Warn } from 'mapek/plugin';
import { readHead } from '../lines.js';
import { findReader, readJobs, type ReaderOptions } from '../registry.js';

/** Files that desktops and authors leave in a folder. */
const NOT_A_TRACE = /^(\.|readme|licen[cs]e|thumbs\.db$|desktop\.ini$)/i;
const BATCH = 2000;

export interface Trace {
  /** The name of its reader. */
  format: string;
  /** The file, or those of the folder. */
  files: string[];
  /** An estimate, for a progress bar. */
  expectedEntries: number;
  /** Reads the trace from its start. */
  entries(warn: Warn): AsyncGenerator<TraceEntry[]>;
}

/** Opens a trace: a file, plain or gzipped, or a folder with a file for each VM. */
export async function openTrace(path: string, format?: string, options: ReaderOptions = {}): Promise<Trace> {
  const files = await listFiles(path);
  const reader = await findReader(files[0]!, { ...options, format });
  if (files[0] !== path && !reader.readsFolders) {
    throw new InputError({ file: path, message: `a trace in the format ${reader.name} is one file, not a folder` });
  }
  async function* entries(warn: Warn): AsyncGenerator<TraceEntry[]> {
    let count = 0;
    for await (const batch of reader.arrivals?.(files, warn) ?? arrivalsFromJobs(reader, path, options, warn)) {
      count += batch.length;
      if (batch.length) yield batch;
    }
    if (count === 0)
      throw new InputError({ file: path, message: `read as ${reader.name}, the trace has no jobs or VMs` });
  }
  const lines = (await readHead(files[0]!)).slice(-20);
  const lineBytes = lines.join('\n').length / lines.length;
  const expectedEntries = reader.readsFolders ? files.length : (await textBytes(path)) / lineBytes;
  return { format: reader.name, files, entries, expectedEntries };
}

/** A log lists jobs as they end, so it is read whole and sorted by submission. */
async function* arrivalsFromJobs(
  reader: Reader,
  file: string,
  options: ReadOptions,
  warn: Warn,
): AsyncGenerator<Arrival[]> {
  const arrivals: Arrival[] = [];
  const skipped = new Map<string, number>();
  for await (const records of readJobs(reader, file, options)) {
    for (const record of records) {
      if ('message' in record) throw new InputError({ file, ...record });
      if ('status' in record) arrivals.push(toArrival(record, file));
      else skipped.set(record.leftOut, (skipped.get(record.leftOut) ?? 0) + 1);
    }
  }
  for (const [reason, count] of skipped) warn(`${file}: left out ${count} of the rows: ${reason}`);
  arrivals.sort((a, b) => a.atS - b.atS);
  for (let first = 0; first < arrivals.length; first += BATCH) yield arrivals.slice(first, first + BATCH);
}

function toArrival(job: LoggedJob, file: string): Arrival {
  const { line, runtimeS, waitS = 0, parameters = {} } = job;
  const atS = job.submittedAtS ?? (job.endedAtS ?? job.fallbackEndS ?? NaN) - runtimeS - waitS;
  if (Number.isNaN(atS))
    throw new InputError({ file, line, message: 'the job has no time of submission, start or end' });
  const { nodes = 1, vcpus = 1, memoryGib = job.peakMemoryGib } = sizeOf({ resource: '', parameters });
  const nodeGib = job.requestedMemoryGib ?? memoryGib;
  const [name, cores] = [job.id ?? `line-${line}`, Math.round(nodes * vcpus) || 1];
  return {
    type: 'job',
    name,
    atS,
    durationS: runtimeS,
    estimateS: job.requestedTimeS,
    cores,
    memoryGib: nodeGib && nodes * nodeGib,
    file,
    line,
  };
}

async function listFiles(path: string): Promise<string[]> {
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

/** The size of a file's text. A gzip archive ends with it. */
async function textBytes(file: string): Promise<number> {
  const { size } = await stat(file);
  if (!/\.gz$/i.test(file)) return size;
  const handle = await open(file);
  const { buffer } = await handle.read(Buffer.alloc(4), 0, 4, Math.max(0, size - 4)).finally(() => handle.close());
  return Math.max(size, buffer.readUInt32LE());
}
