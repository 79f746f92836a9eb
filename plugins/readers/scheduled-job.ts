import { quoted, readLines } from 'mapek/plugin';
import type { LoggedJob, LogRecord, Problem, ReadOptions, Value } from 'mapek/plugin';
import { LENIENT } from './lines.js';
import { isRunStatus, LEFT_OUT, type SchedulerState } from './states.js';
import { extraColumns } from './tables/columns.js';

/** One job, or one element of an array, in a scheduler's accounting. Fields that it does not give are missing. */
export interface ScheduledJob {
  line?: number;
  /** For an element, the id of its array. */
  id: string;
  /** The element's index. */
  task?: number;
  /** The time of its end as written, or else of its start or submission. */
  stamp: string;
  name?: string;
  owner?: string;
  /** The partition or queue. */
  queue?: string;
  cluster?: string;
  state: SchedulerState;
  /** The scheduler's own words for the state. */
  reason?: string;
  exitCode?: number;
  submittedAtS?: number;
  startedAtS?: number;
  endedAtS?: number;
  runtimeS?: number;
  limitS?: number;
  cpuS?: number;
  nodes?: number;
  /** Over all nodes. */
  cpus?: number;
  gpus?: number;
  /** Requested, for each node. */
  memoryGib?: number;
  /** On the node that needed most. */
  peakMemoryGib?: number;
  peakIsLowerBound?: boolean;
  /** Why the record does not describe one whole job. */
  leftOut?: string;
  /** A field as it was written, by the scheduler's name for it in any letter case. */
  field: (name: string) => string | undefined;
}

/** Looks up a record's field by its lower-case name. A missing field is blank. */
export type FieldLookup = (name: string) => string;

export type ScheduledRecord = ScheduledJob | Problem;

/** Parses a log in batches of lines, so that it need not fit in memory. */
export interface LogParser {
  /** Returns the jobs that these lines complete, and a problem for each that cannot be read. */
  read(lines: readonly string[]): ScheduledRecord[];
  /** Returns the last job. */
  end(): ScheduledRecord[];
}

export interface ParsedLog {
  jobs: ScheduledJob[];
  problems: Problem[];
}

export function parseLog(parser: LogParser, text: string): ParsedLog {
  const all = [...parser.read(text.split(/\r\n?|\n/)), ...parser.end()];
  return { jobs: all.filter((one) => 'state' in one), problems: all.filter((one) => 'message' in one) };
}

export async function* parseFile(parser: LogParser, file: string): AsyncGenerator<ScheduledRecord[]> {
  for await (const lines of readLines(file, LENIENT)) yield parser.read(lines);
  yield parser.end();
}

/** Converts a scheduler's records to those of the `Reader` contract. */
export async function* toLogRecords(
  scheduler: string,
  batches: AsyncIterable<ScheduledRecord[]>,
  options: ReadOptions,
): AsyncGenerator<LogRecord[]> {
  const addColumns = extraColumns(options);
  const convert = (job: ScheduledRecord): LogRecord => {
    if ('message' in job) return job;
    const record = toLogRecord(scheduler, job);
    return 'status' in record ? addColumns(record, job.field) : record;
  };
  for await (const batch of batches) yield batch.map(convert);
}

function toLogRecord(scheduler: string, job: ScheduledJob): LogRecord {
  const { line, state, startedAtS, submittedAtS, endedAtS, limitS, memoryGib, nodes = 1 } = job;
  if (state === 'unknown') return { line, message: `the state ${quoted(job.reason ?? '')} is unknown` };
  const leftOut = isRunStatus(state) ? job.leftOut : LEFT_OUT[state];
  const runtimeS = job.runtimeS ?? (endedAtS ?? NaN) - (startedAtS ?? NaN);
  if (leftOut && (!(runtimeS > 0) || state === 'queued' || state === 'running')) return { leftOut };
  if (!(runtimeS >= 0)) return { line, message: "the job has no runtime; add Elapsed to sacct's --format" };
  if (runtimeS === 0 && state !== 'succeeded' && (startedAtS === undefined || state === 'timeout')) {
    return { leftOut: 'never started' };
  }

  const parameters: Record<string, Value> = { nodes };
  if (job.cpus) parameters.vcpus = job.cpus / nodes;
  if (memoryGib) parameters.memoryGib = memoryGib;
  if (job.gpus) parameters.gpus = job.gpus / nodes;
  const waitS = (startedAtS ?? NaN) - (submittedAtS ?? NaN);
  const { key, aliases } = identify(scheduler, job, runtimeS);
  return {
    line,
    key,
    aliases,
    id: job.task === undefined ? job.id : `${job.id}_${job.task}`,
    application: job.name,
    resource: job.queue ?? job.cluster ?? scheduler,
    parameters,
    requestedMemoryGib: memoryGib,
    requestedTimeS: limitS === Infinity ? undefined : limitS,
    status: isRunStatus(state) ? state : 'failed',
    runtimeS,
    submittedAtS,
    endedAtS: endedAtS ?? (startedAtS === undefined ? undefined : startedAtS + runtimeS),
    peakMemoryGib: job.peakMemoryGib,
    peakIsLowerBound: job.peakIsLowerBound,
    cpuS: job.cpuS,
    waitS: waitS >= 0 ? waitS : undefined,
    owner: job.owner,
    leftOut,
  };
}

/** Time zones differ by multiples of the first, and by no more than the second. */
const [ZONE_STEP_S, MAX_ZONE_GAP_S] = [900, 26 * 3600];
const PERIOD_S = 30 * 86_400;

/**
 * Schedulers reuse ids, so a key includes the job's time. One format writes local time and another Unix time, so the
 * key takes only what a wrong time zone leaves alone: the second within the quarter-hour, and the 30-day period. Near
 * a period's edge, the key of the neighbouring period is an alias.
 */
function identify(scheduler: string, job: ScheduledJob, runtimeS: number): Pick<LoggedJob, 'key' | 'aliases'> {
  const { id, task, stamp, cluster } = job;
  const name = `${scheduler}:${id}${task === undefined ? '' : `_${task}`}`;
  // Histories hold keys of this form too, with the time as the log wrote it.
  const literalKey = `${name}:${stamp}:${Math.floor(runtimeS)}`;
  const atS = job.endedAtS ?? job.startedAtS ?? job.submittedAtS;
  if (atS === undefined) return { key: cluster ? `${literalKey}:${cluster}` : literalKey, aliases: [literalKey] };

  const keyAt = (nearS: number): string =>
    `${name}:${Math.floor(nearS / PERIOD_S)}.${Math.floor(atS) % ZONE_STEP_S}:${Math.floor(runtimeS)}`;
  const aliases = [literalKey];
  if (atS % PERIOD_S < MAX_ZONE_GAP_S) aliases.push(keyAt(atS - PERIOD_S));
  if (atS % PERIOD_S > PERIOD_S - MAX_ZONE_GAP_S) aliases.push(keyAt(atS + PERIOD_S));
  return { key: keyAt(atS), aliases };
}
