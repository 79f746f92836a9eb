import { RUN_STATUSES, type Measures, type Run, type RunStatus } from '../../knowledge/run.js';
import { priceOf, sizeOf } from '../../knowledge/configuration.js';
import { RENT_ALLOWANCE_S } from '../plan/venue.js';
import { pluralize, formatDuration, formatNumber } from '../../format.js';
import type { Effect } from './job-event.js';
import { PART_ENDS, partHasEnded } from '../../knowledge/job-state.js';
import type { Attempt, AttemptEnd, JobState, JobStatus, PartState } from '../../knowledge/job-state.js';

const DEFAULT_ATTEMPTS = 3;
/** Being turned away costs nothing, so it has a cap of its own. */
const MAX_REFUSALS = 10;

/** How an attempt ended, from how its parts did. */
export function verdictOn(attempt: Attempt, parts: readonly PartState[]): { end: AttemptEnd; reason?: string } {
  const end = PART_ENDS.find((worst) => parts.some(({ status }) => status === worst))!;
  if (end === 'succeeded') return { end, reason: undefined };
  if (attempt.stopping) return { end: attempt.stopping };
  const { index, reason, exitCode } = parts.find(({ status }) => status === end)!;
  const { timeLimitS, memoryGib } = attempt.order;
  const causes = {
    cancelled: 'cancelled from outside',
    failed: exitCode ? `exit code ${exitCode}` : 'failed',
    'out-of-memory': `ran out of memory${memoryGib ? ` at ${formatNumber(memoryGib)} GiB` : ''}`,
    timeout: `ran out of time${timeLimitS ? ` at ${formatDuration(timeLimitS)}` : ''}`,
    lost: 'lost with its machine',
  };
  const isStudy = (sizeOf(attempt.configuration).splits ?? 1) > 1;
  const subject = attempt.kind === 'merge' ? 'merge: ' : isStudy ? `part ${index}: ` : '';
  return { end, reason: subject + (reason ?? causes[end]) };
}

/** Settles an attempt whose machines are gone, and decides what becomes of the job. */
export function close(before: JobState, open: Attempt, nowS: number): { job: JobState; effects: Effect[] } {
  const attempt: Attempt = { ...open, phase: 'closed', closedAtS: nowS, stale: undefined, cost: costOf(open, nowS) };
  const job = { ...before, attempts: before.attempts.with(-1, attempt) };
  const run = runOf(job, attempt, nowS);
  const effects: Effect[] = run ? [{ type: 'learn', run }] : [];
  const { status, reason } = fateOf(job, attempt);
  return status === 'waiting'
    ? { job: { ...job, status, reason }, effects: [...effects, { type: 'plan' }] }
    : { job: { ...job, status, reason, endedAtS: nowS }, effects };
}

function fateOf(job: JobState, { end, reason, kind, parts }: Attempt): { status: JobStatus; reason?: string } {
  const { application, retry = {} } = job.descriptor.job;
  if (end === 'succeeded' && (kind === 'merge' || !application.split?.merge)) return { status: 'succeeded' };
  if (job.isCancelling) return { status: 'cancelled' };
  if (end === 'cancelled') return { status: 'cancelled', reason };
  if (end === 'succeeded' || end === 'waited-too-long') return { status: 'waiting', reason };
  const isPlainFailure = parts.some(({ status }) => status === 'failed');
  if (end === 'refused' || (isPlainFailure && !retry.onFailure)) return { status: 'failed', reason };

  const [tries, most] =
    end === 'no-capacity'
      ? [job.attempts.filter((other) => other.end === end).length, MAX_REFUSALS]
      : [triesOf(job, kind), mostTriesOf(job)];
  if (tries < most) return { status: 'waiting', reason };
  return { status: 'failed', reason: tries > 1 ? `${reason}, after ${pluralize(tries, 'attempt')}` : reason };
}

function triesOf({ attempts }: JobState, kind: Attempt['kind']): number {
  return attempts.filter((attempt) => attempt.kind === kind && partHasEnded(attempt.end)).length;
}

const mostTriesOf = ({ descriptor }: JobState): number => descriptor.job.retry?.attempts ?? DEFAULT_ATTEMPTS;

export const isLastTry = (job: JobState): boolean => triesOf(job, 'work') + 1 >= mostTriesOf(job);

function costOf(
  { configuration, order, parts, rents, handle, stale, createdAtS }: Attempt,
  nowS: number,
): number | undefined {
  const size = { ...sizeOf(configuration), nodes: order.nodes };
  if (size.pricePerHour === undefined) return undefined;
  // A start that failed may have left machines, which count once they could not be ended at the first try.
  if (!handle && !(rents && stale)) return 0;
  // Rented machines are paid until they are gone, and shut themselves down should nobody come for them.
  const rentedS = Math.min(Math.max(nowS - createdAtS, 1), (order.timeLimitS ?? Infinity) + RENT_ALLOWANCE_S);
  return parts.reduce((sum, { runtimeS = 0 }) => sum + priceOf(size, Math.max(runtimeS, rents ? rentedS : 0))!, 0);
}

/** What an attempt teaches. One that was stopped, lost or not measured teaches nothing. */
function runOf(job: JobState, attempt: Attempt, nowS: number): Run | undefined {
  const { kind, end, configuration, estimate, cost } = attempt;
  if (kind === 'merge' || !RUN_STATUSES.includes(end as RunStatus)) return undefined;
  const measures = measuresOf(attempt.parts);
  const earlierS = earlierRuntimeS(job, attempt);
  if (measures.runtimeS === undefined || Number.isNaN(earlierS)) return undefined;
  // It needed more than it had, whatever was last measured.
  const hadGib = end === 'out-of-memory' && attempt.order.memoryGib;
  if (hadGib) measures.peakMemoryGib = Math.max(measures.peakMemoryGib ?? 0, hadGib);
  const { name, version } = job.descriptor.job.application;
  return {
    key: attempt.order.token,
    application: name,
    version,
    ...configuration,
    status: end as RunStatus,
    ...measures,
    runtimeS: measures.runtimeS + earlierS,
    endedAtS: nowS,
    cost,
    owner: job.owner,
    jobId: job.id,
    descriptor: job.descriptor.hash,
    estimate: estimate && { runtimeS: estimate.runtimeS, utility: estimate.utility },
  };
}

/** What a resumed attempt had behind it. NaN where that ran on another configuration, so that no sum is a runtime. */
function earlierRuntimeS(job: JobState, { order, configuration }: Attempt): number {
  const earlier = order.resumes && job.attempts.find((other) => other.order.token === order.resumes!.token);
  if (!earlier) return 0;
  if (JSON.stringify(earlier.configuration) !== JSON.stringify(configuration)) return NaN;
  return (measuresOf(earlier.parts).runtimeS ?? NaN) + earlierRuntimeS(job, earlier);
}

export function measuresOf(parts: readonly PartState[]): Partial<Measures> {
  const measures: Partial<Measures> = {};
  const gather = (key: Exclude<keyof Measures, 'peakIsLowerBound'>, join: (a: number, b: number) => number): void => {
    const values = parts.flatMap((part) => part[key] ?? []);
    if (values.length) measures[key] = values.reduce((a, b) => join(a, b));
  };
  for (const key of ['runtimeS', 'peakMemoryGib', 'bootS', 'transferS'] as const) gather(key, Math.max);
  gather('waitS', Math.min);
  gather('cpuS', (a, b) => a + b);
  if (parts.some((part) => part.peakIsLowerBound)) measures.peakIsLowerBound = true;
  return measures;
}
