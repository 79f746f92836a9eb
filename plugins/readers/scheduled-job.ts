import { InputError, type Problem } from 'mapek/plugin';

/** `lost` went down with its node or was pushed off it. `unknown` is a state that we have never seen. */
export type SchedulerState =
  'queued' | 'running' | 'succeeded' | 'failed' | 'timeout' | 'out-of-memory' | 'cancelled' | 'lost' | 'unknown';

/** One job, or one element of an array, in a scheduler's accounts. What the scheduler did not say is missing. */
export interface ScheduledJob {
  line: number;
  /** For an element, the id of its array. */
  id: string;
  /** The element's index. */
  task?: number;
  /** The time of its end as written. With the id it tells the job from one that had that id before. */
  stamp: string;
  name?: string;
  owner?: string;
  /** The partition or queue. */
  queue?: string;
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
  /** A field as it was written, by the scheduler's name for it in any letter case. */
  field(name: string): string | undefined;
}

/** Reads accounts line by line, so that they need not fit in memory. */
export interface AccountsReader {
  /** Returns the jobs that these lines complete, and a problem for each that cannot be read. */
  read(lines: readonly string[]): (ScheduledJob | Problem)[];
  /** Returns the last job. */
  end(): (ScheduledJob | Problem)[];
}

export interface Accounts {
  jobs: ScheduledJob[];
  problems: Problem[];
}

export function readAccounts(reader: AccountsReader, text: string): Accounts {
  const all = [...reader.read(text.split(/\r\n?|\n/)), ...reader.end()];
  return { jobs: all.filter((one) => 'state' in one), problems: all.filter((one) => 'message' in one) };
}

/** What `read` returns, or the problem that it found on this line. */
export function orProblem<T>(line: number, read: () => T): T | Problem {
  try {
    return read();
  } catch (error) {
    if (error instanceof InputError) return { line, message: error.message };
    throw error;
  }
}
