import type { Job } from '../../descriptors/index.js';
import type { Claim } from '../jobs/analyze/analyzer.js';
import type { Configuration } from './configuration.js';
import type { Interval } from '../distribution.js';
import type { Handle, PartEnd, PartReport } from '../jobs/execute/backend.js';
import type { Order } from './order.js';
import type { Inputs, Output } from '../jobs/execute/workspace.js';

export const JOB_STATUSES = ['waiting', 'queued', 'running', 'unknown', 'succeeded', 'failed', 'cancelled'] as const;
/** A `waiting` job is held by the controller, a `queued` one by its backend. */
export type JobStatus = (typeof JOB_STATUSES)[number];

export const hasEnded = (status: JobStatus): boolean =>
  status === 'succeeded' || status === 'failed' || status === 'cancelled';

/** The worst comes first. */
export const PART_ENDS: readonly PartEnd[] = ['cancelled', 'failed', 'out-of-memory', 'timeout', 'lost', 'succeeded'];

export const partHasEnded = (status: string | undefined): status is PartEnd => PART_ENDS.includes(status as PartEnd);

/** A job's descriptor, with the hash under which it is stored once for all jobs that share it. */
export interface Descriptor {
  hash: string;
  job: Job;
}

/** All that is known of a submitted job. It is never changed: `advance` makes the next one. */
export interface JobState {
  id: string;
  owner: string;
  key?: string;
  /** Of all that was submitted, to tell a repeat from a different job under the same key. */
  fingerprint: string;
  descriptor: Descriptor;
  /** Jobs that must succeed first. */
  after: string[];
  /** A binding quote. */
  configuration?: Configuration;
  status: JobStatus;
  /** Why it waits, failed or was cancelled. */
  reason?: string;
  isCancelling?: boolean;
  submittedAtS: number;
  endedAtS?: number;
  attempts: readonly Attempt[];
}

/** What a plan decides about an attempt. */
export interface Assignment {
  kind: 'work' | 'merge';
  backend: string;
  rents: boolean;
  configuration: Configuration;
  order: Order;
  /** For a parameter study, its files as first found, so that every attempt deals them alike. */
  inputs?: Inputs;
  claims: Claim[];
  /** Missing for a merge. `leastLoss` is the plan's reference for utilities. */
  estimate?: { runtimeS: Interval; utility: number; leastLoss: number; runs: number; experiment?: string };
  /** Whether the plan had somewhere else to go. */
  isMovable: boolean;
}

export type AttemptEnd = PartEnd | 'no-capacity' | 'waited-too-long' | 'refused';

export interface Attempt extends Assignment {
  /** From 1. */
  number: number;
  /** Each but `active` and `closed` stands for one call to the backend that has not yet succeeded. */
  phase: 'starting' | 'active' | 'collecting' | 'releasing' | 'closed';
  createdAtS: number;
  handle?: Handle;
  parts: readonly PartState[];
  /** Why we asked the backend to stop it. */
  stopping?: 'cancelled' | 'waited-too-long';
  /** How many calls to `start` left no trace. */
  misses?: number;
  /** Set while the backend cannot be reached, when `parts` is the last that was known. */
  stale?: { reason: string; sinceS: number };
  end?: AttemptEnd;
  reason?: string;
  closedAtS?: number;
  /** The price paid; missing on a resource with no price. */
  cost?: number;
}

export interface PartState extends PartReport {
  outputs?: Output[];
}

/** The attempt that is not yet closed. There is never more than one. */
export function openAttempt({ attempts }: JobState): Attempt | undefined {
  const last = attempts.at(-1);
  return last?.phase === 'closed' ? undefined : last;
}

/** The parts that have succeeded in any attempt, by index. */
export function finishedParts({ attempts }: JobState): PartState[] {
  const parts = attempts.flatMap(({ kind, parts }) => (kind === 'work' ? parts : []));
  return parts.filter(({ status }) => status === 'succeeded').sort((a, b) => a.index - b.index);
}

/** What the parts made. Where two made a file of one name, every name starts with its part. */
export function partOutputs(job: JobState): Output[] {
  const named = finishedParts(job).flatMap(({ index, outputs = [] }) => outputs.map((output) => ({ index, output })));
  const isUnique = new Set(named.map(({ output }) => output.name)).size === named.length;
  return named.map(({ index, output }) => (isUnique ? output : { ...output, name: `part-${index}/${output.name}` }));
}

/** The job as it was before its last attempt was planned, for when another controller took the claims first. */
export function withoutLastAttempt(job: JobState): JobState {
  return { ...job, status: 'waiting', attempts: job.attempts.slice(0, -1) };
}
