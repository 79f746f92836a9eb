import {
  combinedMeasures,
  finishedParts,
  succeededParts,
  type Attempt,
  type JobState,
} from '../../knowledge/job-state.js';
import { RUN_STATUSES, type Run, type RunStatus } from '../../knowledge/run.js';

/**
 * The history row for a job's latest attempt, which has just closed. An attempt that was stopped, lost or not measured
 * gives none. A study that succeeds gives one row for all its parts and its merge, whichever attempts ran them.
 * So does an experiment whose merge fails: it is a failed run, or the planner would try it again.
 */
export function runOfLastAttempt(job: JobState): Run | undefined {
  const last = job.attempts.at(-1)!;
  const { name, version, split } = job.descriptor.job.application;
  const isWhole = job.status === 'succeeded';
  const isFailedMerge = last.kind === 'merge' && !isWhole;
  if (isFailedMerge ? !last.failsExperiment : !isWhole && last.end === 'succeeded') return undefined;
  if (!RUN_STATUSES.includes(last.end as RunStatus)) return undefined;

  const status = isFailedMerge ? 'failed' : (last.end as RunStatus);
  const parts = isFailedMerge ? succeededParts(job.attempts) : isWhole && split ? finishedParts(job) : last.parts;
  const measures = combinedMeasures(parts);
  const slowest = parts.find(({ runtimeS }) => runtimeS === measures.runtimeS);
  const attempt = job.attempts.find((other) => other.parts.includes(slowest!));
  const resumedS = attempt ? resumedRuntimeS(job, attempt) : NaN;
  if (!attempt || measures.runtimeS === undefined || Number.isNaN(resumedS)) return undefined;

  // A run that was killed needed more than its limit, whatever was last sampled.
  const limitGib = status === 'out-of-memory' && last.order.memoryGib;
  if (limitGib) measures.peakMemoryGib = Math.max(measures.peakMemoryGib ?? 0, limitGib);
  const mergeS = last.kind === 'merge' ? last.parts[0]!.runtimeS : undefined;
  const useful = job.attempts.filter((other) => other === last || other.parts.some((part) => parts.includes(part)));
  const { configuration, estimate } = attempt;
  return {
    key: last.order.token,
    application: name,
    version,
    ...configuration,
    status,
    ...measures,
    runtimeS: resumedS + measures.runtimeS + (mergeS ?? 0),
    mergeS,
    maxRuntimeS: attempt.order.resource.maxRuntimeS,
    endedAtS: last.closedAtS!,
    cost: last.cost === undefined ? undefined : useful.reduce((total, { cost = 0 }) => total + cost, 0),
    owner: job.owner,
    jobId: job.id,
    descriptor: job.descriptor.hash,
    estimate: estimate && { runtimeS: estimate.runtimeS, utility: estimate.utility },
  };
}

/** How long the attempts that this one resumes had run. NaN if any had another configuration, as no sum is then valid. */
function resumedRuntimeS(job: JobState, { order, configuration }: Attempt): number {
  const earlier = order.resumes && job.attempts.find((other) => other.order.token === order.resumes!.token);
  if (!earlier) return 0;
  if (JSON.stringify(earlier.configuration) !== JSON.stringify(configuration)) return NaN;
  return (combinedMeasures(earlier.parts).runtimeS ?? NaN) + resumedRuntimeS(job, earlier);
}
