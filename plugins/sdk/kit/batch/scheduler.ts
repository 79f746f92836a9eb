import { NoCapacityError, QuotaError, RefusedError } from 'mapek/plugin';
import type { Capacity, Finding, Order, Resource } from 'mapek/plugin';
import type { SchedulerState } from '../../../readers/index.js';
import { describeFailure, type Host, type Result } from '../host.js';
import type { LaunchHints } from '../wrapper.js';

/** A scheduler's record of one job, or of one task of an array. */
export interface SchedulerJob {
  /** For a task, the id of its array. */
  id: string;
  /** Which of several clusters has the job. */
  cluster?: string;
  name?: string;
  /** From 1; missing outside arrays. */
  task?: number;
  state: SchedulerState;
  /** The job can never run, but stays in the queue until it is removed. */
  isStuck?: boolean;
  reason?: string;
  exitCode?: number;
  submittedAtS?: number;
  startedAtS?: number;
  runtimeS?: number;
  /** Allocated, on all nodes together. */
  cpus?: number;
  cpuS?: number;
  peakMemoryGib?: number;
  peakIsLowerBound?: boolean;
}

/** One job to submit. It is an array if it has several tasks. */
export interface Submission {
  order: Order;
  /** Holds only letters, digits and `_.%-`. */
  name: string;
  tasks: number;
  /** Where the job is submitted from and starts, on the cluster. */
  folder: string;
  /** A script for `/bin/sh`. */
  script: string;
  /** The file for the scheduler's own messages, relative to the folder, given its placeholder for a task's number. */
  logFile(task: string): string;
}

/**
 * Builds a batch system's commands and reads their output. A method throws if it has no complete answer. `resources`
 * are those that the jobs were submitted to.
 */
export interface Scheduler {
  /** The variable that holds the number of an array's task. */
  task: string;
  launchHints(order: Order): LaunchHints;
  /** The largest array that the site takes for this order. */
  maxArraySize?(order: Order): Promise<number>;
  /** Returns the job's id. Throws as `Backend.start` does. */
  submit(submission: Submission): Promise<string>;
  /** Lists the live jobs with these names. The result may include other jobs. */
  queue(names: ReadonlySet<string>, resources: readonly Resource[]): Promise<SchedulerJob[]>;
  /** The accounting records that exist for these jobs, and possibly others. Nothing if the site has no accounting. */
  accounts(
    ids: readonly string[],
    sinceS: number | undefined,
    resources: readonly Resource[],
  ): Promise<SchedulerJob[] | undefined>;
  /** Whether the scheduler's log says that it killed the job for its memory. */
  blamesMemory?(log: string): boolean;
  /** Cancels jobs, and ignores those that have already ended. */
  remove(ids: readonly string[], cluster?: string): Promise<void>;
  capacity(resource: Resource): Promise<Capacity>;
  doctor(resources: readonly Resource[]): Promise<Finding[]>;
}

export const isLive = ({ state }: SchedulerJob): boolean =>
  state === 'queued' || state === 'running' || state === 'unknown';

export type SchedulerRequest = Pick<Order, 'nodes' | 'vcpus' | 'memoryGib' | 'gpus' | 'timeLimitS' | 'launch'>;

/** For `doctor`: the smallest size that the resource offers, with the time limit that a first run asks for. */
export function smallestRequest(
  { parameters = {}, maxRuntimeS = Infinity }: Resource,
  capacity: Capacity,
): SchedulerRequest {
  const smallest = (name: string): number | undefined => {
    const given = parameters[name];
    const values =
      typeof given !== 'object' ? [given] : 'values' in given ? given.values : 'min' in given ? [given.min] : [];
    const numbers = values.filter((value) => typeof value === 'number');
    return numbers.length ? Math.min(...numbers) : undefined;
  };
  const timeLimitS = Math.min(maxRuntimeS, capacity.maxRuntimeS ?? Infinity);
  const nodes =
    parameters.nodes && typeof parameters.nodes === 'object' && 'max' in parameters.nodes
      ? Math.min(parameters.nodes.max, Math.max(parameters.nodes.min, capacity.minNodes ?? 1))
      : (smallest('nodes') ?? 1);
  const size = { vcpus: smallest('vcpus'), memoryGib: smallest('memoryGib'), gpus: smallest('gpus') };
  return { nodes, ...size, launch: 'single', ...(timeLimitS < Infinity && { timeLimitS }) };
}

/**
 * The error for a failed submission, by the first pattern that the program's message matches: the job may have
 * been accepted (`unclear`), must wait (`quota`) or needs another size (`noCapacity`). Any other message is a refusal.
 */
export function submitError(
  client: Host,
  program: string,
  result: Result,
  patterns: Record<'unclear' | 'quota' | 'noCapacity', RegExp>,
): Error {
  const [message, output] = [describeFailure(client, program, result), result.stderr.trim() || result.stdout];
  if (patterns.unclear.test(output) || /prepare line \d+ failed/.test(output)) return new Error(message);
  if (patterns.quota.test(output)) return new QuotaError(message);
  return patterns.noCapacity.test(output) ? new NoCapacityError(message) : new RefusedError(message);
}
