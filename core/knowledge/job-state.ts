import type { Job } from '../../descriptors/index.js';
import type { Interval } from '../distributions.js';
import type { Claim } from './claim.js';
import type { Configuration } from './configuration.js';
import type { Inputs, Order, Output } from './order.js';
import type { Measures, RunStatus } from './run.js';

export const JOB_STATUSES = ['waiting', 'queued', 'running', 'unknown', 'succeeded', 'failed', 'cancelled'] as const;
/** A `waiting` job is held by the controller, a `queued` one by its backend. */
export type JobStatus = (typeof JOB_STATUSES)[number];

export const hasEnded = (status: JobStatus): boolean =>
  status === 'succeeded' || status === 'failed' || status === 'cancelled';

/** A backend's reference to an attempt, such as a scheduler's job id. Stored as JSON: no credentials. */
export type Handle = Readonly<Record<string, unknown>>;

/** `lost` is positive evidence that the part went down with its machine, or never got one. It is tried again. */
export type PartEnd = RunStatus | 'cancelled' | 'lost';
export type PartStatus = 'queued' | 'running' | 'unknown' | PartEnd;

export interface PartReport extends Partial<Measures> {
  index: number;
  status: PartStatus;
  exitCode?: number;
  /** On all of its nodes, where a scheduler says so. It may allocate more than was asked for, such as whole nodes. */
  allocatedCores?: number;
  /** Why it ended as it did or, while it is queued, why it waits, in the scheduler's words. */
  reason?: string;
}

/** The worst comes first. */
export const PART_ENDS: readonly PartEnd[] = ['cancelled', 'failed', 'out-of-memory', 'timeout', 'lost', 'succeeded'];

export const partHasEnded = (status: string | undefined): status is PartEnd => PART_ENDS.includes(status as PartEnd);

/** A job's descriptor, with the hash under which it is stored once for all jobs that share it. */
export interface StoredDescriptor {
  hash: string;
  job: Job;
}

/** The state of a submitted job. It is immutable: `advance` makes the next one. */
export interface JobState {
  id: string;
  owner: string;
  key?: string;
  /** A hash of the submission, which distinguishes a repeat from a different job under the same key. */
  fingerprint: string;
  descriptor: StoredDescriptor;
  /** Jobs that must succeed first. */
  after: string[];
  /** The values that the job is pinned to. */
  configuration?: Configuration;
  /** The values that its pipeline's plan chose. The first attempt runs with them, unless they have become infeasible. */
  preferred?: Configuration;
  /** Higher goes first among one owner's waiting jobs. Default 0. */
  priority?: number;
  /** The input files as they were first found. Every attempt runs on these. */
  inputs?: Inputs;
  status: JobStatus;
  /** Why it waits, failed or was cancelled. */
  reason?: string;
  isCancelling?: boolean;
  cancelledAtS?: number;
  submittedAtS: number;
  endedAtS?: number;
  attempts: readonly Attempt[];
}

export const LIMIT_KINDS = ['memoryGib', 'timeS'] as const;
export type LimitKind = (typeof LIMIT_KINDS)[number];

/** The result of planning one attempt. */
export interface Assignment {
  kind: 'work' | 'merge';
  backend: string;
  rents: boolean;
  configuration: Configuration;
  order: Order;
  claims: Claim[];
  /** Missing for a merge. `leastLoss` is the plan's reference for utilities, and `waves` how many rounds its parts take. */
  estimate?: {
    runtimeS: Interval;
    utility: number;
    runs: number;
    experiment?: string;
    leastLoss: number;
    waves?: number;
  };
  /** For an experiment: the configuration that it runs in place of, if there was one. */
  safest?: Configuration;
  /** The limits that are below what the job could have had. A kill at one does not count towards `retry.attempts`. */
  loweredLimits?: LimitKind[];
  /** Whether the plan had a candidate on another resource, or with fewer cores. */
  isMovable: boolean;
}

export type AttemptEnd = PartEnd | 'no-capacity' | 'waited-too-long' | 'refused';

export interface Attempt extends Assignment {
  /** From 1. */
  number: number;
  /** Each but `active` and `closed` stands for one call to the backend that has not yet succeeded. */
  phase: 'starting' | 'active' | 'collecting' | 'releasing' | 'closed';
  createdAtS: number;
  /** When its first part started, to within the interval between polls. */
  startedAtS?: number;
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
  /** Set where a quota or submit limit, which will free up, was why there was no capacity. */
  isOverQuota?: boolean;
  /** Set where the controller gave up waiting for a cancel or for the outputs. */
  isAbandoned?: boolean;
  /** Set where an experiment failed in this attempt. The job starts over, without the work of this or any earlier one. */
  failsExperiment?: boolean;
  closedAtS?: number;
  /** The size of its folder when it closed. */
  diskBytes?: number;
  /** The price paid; missing on a resource with no price. */
  cost?: number;
}

export interface PartState extends PartReport {
  /** When a poll first saw it running. */
  startedAtS?: number;
  outputs?: Output[];
}

/** The attempt that is not yet closed. There is never more than one. */
export function openAttempt({ attempts }: JobState): Attempt | undefined {
  const last = attempts.at(-1);
  return last?.phase === 'closed' ? undefined : last;
}

/** The attempts whose work and kills count: all of them, or those after a failed experiment. */
export const keptAttempts = ({ attempts }: JobState): Attempt[] =>
  attempts.slice(attempts.findIndex(({ failsExperiment }) => failsExperiment) + 1);

/** The parts that have succeeded in any kept attempt, by index. */
export const finishedParts = (job: JobState): PartState[] => succeededParts(keptAttempts(job));

export function succeededParts(attempts: readonly Attempt[]): PartState[] {
  const parts = attempts.flatMap(({ kind, parts }) => (kind === 'work' ? parts : []));
  return parts.filter(({ status }) => status === 'succeeded').sort((a, b) => a.index - b.index);
}

/** The parts' outputs. Where two have one name, every name starts with its part. */
export function partOutputs(job: JobState): Output[] {
  const named = finishedParts(job).flatMap(({ index, outputs = [] }) => outputs.map((output) => ({ index, output })));
  const isUnique = new Set(named.map(({ output }) => output.name)).size === named.length;
  return named.map(({ index, output }) => (isUnique ? output : { ...output, name: `part-${index}/${output.name}` }));
}

/** The job as it was before its last attempt was planned, for when another controller took the claims first. */
export function withoutLastAttempt(job: JobState): JobState {
  return { ...job, status: 'waiting', attempts: job.attempts.slice(0, -1) };
}

/** A study's attempt in which the last of its parts succeeded. Only the merge is then left. */
export const finishedWork = (job: JobState): Attempt | undefined =>
  keptAttempts(job).find(({ kind, end }) => kind === 'work' && end === 'succeeded');

export const nextKind = (job: JobState): Attempt['kind'] => (finishedWork(job) ? 'merge' : 'work');

/** The backends that a controller needs in order to take charge of a job. */
export const requiredBackends = ({ resources }: Job): string[] =>
  [...new Set(resources.flatMap(({ backend }) => backend ?? []))].sort();

/** The measures of several parts as one run's. */
export function combinedMeasures(parts: readonly PartState[]): Partial<Measures> {
  const measures: Partial<Measures> = {};
  const combine = (key: Exclude<keyof Measures, 'peakIsLowerBound'>, join: (a: number, b: number) => number): void => {
    for (const { [key]: value } of parts) {
      if (value !== undefined) measures[key] = measures[key] === undefined ? value : join(measures[key], value);
    }
  };
  for (const key of ['runtimeS', 'peakMemoryGib', 'bootS', 'transferS'] as const) combine(key, Math.max);
  combine('waitS', Math.min);
  combine('cpuS', (a, b) => a + b);
  if (parts.some((part) => part.peakIsLowerBound)) measures.peakIsLowerBound = true;
  return measures;
}

/** Calls that take a job's id also take a pipeline's, which has this prefix. */
export type PipelineId = `pipeline-${string}`;

export const isPipelineId = (id: unknown): id is PipelineId => /^pipeline-[0-9a-z]{1,40}$/.test(String(id));
