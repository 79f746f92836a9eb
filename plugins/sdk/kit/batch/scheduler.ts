import type { Capacity, Finding, Order, Resource } from 'mapek/plugin';
import type { SchedulerState } from '../../../readers/index.js';
import type { Placing } from '../wrapper.js';

/** What a scheduler says of one job, or of one element of an array. */
export interface Sighting {
  /** For an element, the id of its array. */
  id: string;
  name?: string;
  /** From 1; missing outside arrays. */
  task?: number;
  state: SchedulerState;
  /** The job has ended for good, but stays in the queue until it is removed. */
  isStuck?: boolean;
  reason?: string;
  exitCode?: number;
  submittedAtS?: number;
  startedAtS?: number;
  runtimeS?: number;
  cpuS?: number;
  peakMemoryGib?: number;
}

/** One job to submit. It is an array if it has several tasks. */
export interface Submission {
  order: Order;
  name: string;
  tasks: number;
  /** Where it is submitted from and starts, on the cluster. */
  folder: string;
  /** A script for `/bin/sh`. */
  script: string;
  /** The file for the scheduler's own messages, relative to the folder, given its way to write a task's number. */
  logOf(task: string): string;
}

/** Builds a batch system's commands and reads their output. A method throws if it has no complete answer. */
export interface Scheduler {
  /** A shell word for the number of an array's task. */
  task: string;
  placing(order: Order): Placing;
  /** Returns the job's id. Throws as `Backend.start` does. */
  submit(submission: Submission): Promise<string>;
  /** At least all of our jobs that have one of these names and have not ended. */
  queue(names: ReadonlySet<string>): Promise<Sighting[]>;
  /** At least the records of these jobs, as far as they are written. Nothing if the site keeps no accounts. */
  accounts(ids: readonly string[], sinceS: number | undefined): Promise<Sighting[] | undefined>;
  /** Whether the scheduler's own messages say that it killed the job for its memory. */
  blamesMemory?(log: string): boolean;
  /** Jobs that have ended are no error. */
  remove(ids: readonly string[]): Promise<void>;
  capacity(resource: Resource): Promise<Capacity>;
  doctor(resources: readonly Resource[]): Promise<Finding[]>;
}

export const isLive = ({ state }: Sighting): boolean =>
  state === 'queued' || state === 'running' || state === 'unknown';
