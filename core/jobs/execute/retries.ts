// The retry policy: which attempts count towards `retry.attempts`, and when learnt limits stop applying.
import type { Job } from '../../../descriptors/index.js';
import { pluralize } from '../../format.js';
import { LIMIT_KINDS, nextKind, partHasEnded } from '../../knowledge/job-state.js';
import type { Attempt, JobState, JobStatus, LimitKind } from '../../knowledge/job-state.js';

/** A start that finds no capacity costs nothing, so it has this bound in place of `retry.attempts`. */
const MAX_REFUSALS = 10;

export const maxAttempts = ({ retry }: Job): number => retry?.attempts ?? 3;

/** The status of a job whose `attempt` has just closed. A `waiting` or `running` job is planned again. */
export function statusAfter(job: JobState, attempt: Attempt): { status: JobStatus; reason?: string } {
  const { end, reason, kind, parts, isOverQuota, isAbandoned } = attempt;
  const { application, retry = {} } = job.descriptor.job;
  if (end === 'succeeded' && (kind === 'merge' || !application.split?.merge)) return { status: 'succeeded' };
  if (job.isCancelling) return { status: 'cancelled', reason: isAbandoned ? reason : undefined };
  if (end === 'cancelled') return { status: 'cancelled', reason };
  if (end === 'succeeded') return { status: 'running' };
  if (end === 'waited-too-long' || isOverQuota) return { status: 'waiting', reason };
  const isPlainFailure = parts.some(({ status }) => status === 'failed') && !mayHaveLackedMemory(attempt);
  if (end === 'refused' || (isPlainFailure && !retry.onFailure)) return { status: 'failed', reason };

  const [made, max] =
    end === 'no-capacity'
      ? [job.attempts.filter((other) => other.end === end && !other.isOverQuota), MAX_REFUSALS]
      : [attemptsThatRan(job, kind), maxAttempts(job.descriptor.job)];
  if (made.filter((other) => !hitLoweredLimit(other)).length < max) return { status: 'waiting', reason };
  return {
    status: 'failed',
    reason: made.length > 1 ? `${reason}, after ${pluralize(made.length, 'attempt')}` : reason,
  };
}

/**
 * Whether the next attempt gets all that was declared. From number `retry.attempts` on, every attempt does, which bounds
 * the kills at lowered limits, although those do not count.
 */
export function getsDeclaredLimits(job: JobState): boolean {
  const made = attemptsThatRan(job, nextKind(job));
  return made.length + 1 >= maxAttempts(job.descriptor.job) || made.some(mayHaveLackedMemory);
}

/** The limits that may have stopped an earlier attempt of the kind that comes next. */
export function suspectedLimits(job: JobState): LimitKind[] {
  const made = attemptsThatRan(job, nextKind(job));
  return LIMIT_KINDS.filter((kind) => made.some((attempt) => mayHaveHit(attempt, kind)));
}

/** The limits for which the next attempt takes the largest configuration on offer. */
export const maximizedLimits = (job: JobState): LimitKind[] => (getsDeclaredLimits(job) ? suspectedLimits(job) : []);

const attemptsThatRan = ({ attempts }: JobState, kind: Attempt['kind']): Attempt[] =>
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
