// The retry policy: which attempts count towards `retry.attempts`, when an experiment is given up, and when learnt
// limits stop applying.
import type { Job } from '../../../descriptors/index.js';
import { pluralize } from '../../format.js';
import { keptAttempts, LIMIT_KINDS, nextKind, partHasEnded, succeededParts } from '../../knowledge/job-state.js';
import type { Attempt, AttemptEnd, JobState, JobStatus, LimitKind } from '../../knowledge/job-state.js';

/** A start that finds no capacity costs nothing, so it has this bound in place of `retry.attempts`. */
const MAX_REFUSALS = 10;
/** The ends that an attempt's configuration may have caused. */
const FAILURES: readonly (AttemptEnd | undefined)[] = ['failed', 'timeout', 'out-of-memory', 'refused'];

export const maxAttempts = ({ retry }: Job): number => retry?.attempts ?? 3;

/**
 * Whether the job gives up an experiment and starts over, now that `attempt` closes. It does so at most once. A study's
 * later attempts and its merge build on the parts that an experiment finished, so their failure may be its fault too.
 */
export function failsExperiment(job: JobState, attempt: Attempt): boolean {
  const mayStartOver = maxAttempts(job.descriptor.job) > 1 && !job.isCancelling && !failedExperiment(job);
  if (!mayStartOver || !FAILURES.includes(attempt.end)) return false;
  if (isExperiment(attempt)) return true;
  return !hitLoweredLimit(attempt) && succeededParts(job.attempts.filter(isExperiment)).length > 0;
}

/** The experiment that the job has given up. */
export const failedExperiment = ({ attempts }: JobState): Attempt | undefined =>
  attempts.some((attempt) => attempt.failsExperiment) ? attempts.findLast(isExperiment) : undefined;

const isExperiment = ({ estimate }: Attempt): boolean => !!estimate?.experiment;

/** The status of a job whose `attempt` has just closed. A `waiting` or `running` job is planned again. */
export function statusAfter(job: JobState, attempt: Attempt): { status: JobStatus; reason?: string } {
  const { end, reason, kind, parts, isOverQuota, isAbandoned } = attempt;
  const { application, retry = {} } = job.descriptor.job;
  if (end === 'succeeded' && (kind === 'merge' || !application.split?.merge)) return { status: 'succeeded' };
  if (job.isCancelling) return { status: 'cancelled', reason: isAbandoned ? reason : undefined };
  if (end === 'cancelled') return { status: 'cancelled', reason };
  if (end === 'succeeded') return { status: 'running' };
  if (end === 'waited-too-long' || isOverQuota || attempt.failsExperiment) return { status: 'waiting', reason };
  const isPlainFailure = parts.some(({ status }) => status === 'failed') && !mayHaveLackedMemory(attempt);
  if (end === 'refused' || (isPlainFailure && !retry.onFailure)) return { status: 'failed', reason };

  const [made, max] =
    end === 'no-capacity'
      ? [job.attempts.filter((other) => other.end === end && !other.isOverQuota), MAX_REFUSALS]
      : [attemptsThatRan(job.attempts, kind), maxAttempts(job.descriptor.job)];
  const counted = keptAttempts(job).filter((other) => made.includes(other) && !hitLoweredLimit(other));
  if (counted.length < max) return { status: 'waiting', reason };
  return {
    status: 'failed',
    reason: made.length > 1 ? `${reason}, after ${pluralize(made.length, 'attempt')}` : reason,
  };
}

/**
 * Whether the next attempt gets all that was declared. From number `retry.attempts` on, every attempt does, which bounds
 * the kills at lowered limits, although neither those nor a failed experiment count.
 */
export function getsDeclaredLimits(job: JobState): boolean {
  const made = attemptsThatRan(job.attempts, nextKind(job));
  return made.length + 1 >= maxAttempts(job.descriptor.job) || made.some(mayHaveLackedMemory);
}

/** The limits that may have stopped an earlier attempt of the kind that comes next. */
export function suspectedLimits(job: JobState): LimitKind[] {
  const made = attemptsThatRan(keptAttempts(job), nextKind(job));
  return LIMIT_KINDS.filter((kind) => made.some((attempt) => mayHaveHit(attempt, kind)));
}

/** The limits for which the next attempt takes the largest configuration on offer. */
export const maximizedLimits = (job: JobState): LimitKind[] => (getsDeclaredLimits(job) ? suspectedLimits(job) : []);

const attemptsThatRan = (attempts: readonly Attempt[], kind: Attempt['kind']): Attempt[] =>
  attempts.filter((attempt) => attempt.kind === kind && partHasEnded(attempt.end));

/** Such an attempt might have succeeded under the declared limits, so it does not count towards `retry.attempts`. */
const hitLoweredLimit = (attempt: Attempt): boolean =>
  !!attempt.loweredLimits?.some((kind) => mayHaveHit(attempt, kind));

const mayHaveHit = (attempt: Attempt, kind: LimitKind): boolean =>
  kind === 'timeS' ? timeExceededS(attempt) > 0 : memoryExceededGib(attempt) > 0 || mayHaveLackedMemory(attempt);

/**
 * Whether a program exited with an error under a lowered memory limit. A low peak proves nothing, as one large allocation
 * can fail. A rented machine is used whole, and an error does not justify the price of the largest.
 */
const mayHaveLackedMemory = ({ parts, loweredLimits, rents }: Attempt): boolean =>
  !rents &&
  !!loweredLimits?.includes('memoryGib') &&
  parts.some(({ status, exitCode }) => status === 'failed' && exitCode);

const largest = (values: (number | undefined)[]): number => values.reduce<number>((a, b) => Math.max(a, b ?? 0), 0);

/** The time limit at which an attempt was killed, or 0. Under a site's default limit, it is the measured runtime. */
export const timeExceededS = ({ order, parts }: Attempt): number =>
  parts.some(({ status }) => status === 'timeout') ? (order.timeLimitS ?? largest(parts.map((p) => p.runtimeS))) : 0;

export const memoryExceededGib = ({ order, parts }: Attempt): number =>
  parts.some(({ status }) => status === 'out-of-memory')
    ? (order.memoryGib ?? largest(parts.map((part) => part.peakMemoryGib)))
    : 0;
