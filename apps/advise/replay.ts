import { coresOf, learntLimits, seededRandom, TimeSlice, type Limits, type Run, type Size } from '../../core/index.js';
import type { StreamModel } from '../../plugins/models/index.js';
import type { JobLog } from './job-log.js';

/** The smallest memory request. */
const MIN_GIB = 1 / 128;
/** Up to this many of an application's first jobs are always replayed, so that a rare one's saving is exact. */
const MAX_ALWAYS_REPLAYED = 100;

/** Sums over one application's jobs. Memory and cores are multiplied by seconds. */
export class ReplayTotals {
  jobs = 0;
  runtimeS = 0;
  killed = 0;
  killedForMemory = 0;
  killedForTime = 0;
  requestedGib = 0;
  /** The part of `requestedGib` that is from jobs with no measured peak. */
  unmeasuredGib = 0;
  usedGib = 0;
  /** The part of `usedGib` that is from jobs with no memory request. */
  unrequestedGib = 0;
  savedGib = 0;
  /** The requests of the jobs that could be sized, and the sample's estimate of that. */
  sizableGib = 0;
  sampledGib = 0;
  requestedCores = 0;
  usedCores = 0;
  reservedCores = 0;
  savedReservedCores = 0;
}

/** A job's request. If the log has none for memory, the allocated memory is used. */
export function requestedLimits({ parameters }: Run): Limits {
  const positive = (value: unknown): number | undefined => (typeof value === 'number' && value > 0 ? value : undefined);
  return {
    memoryGib: positive(parameters.requestedMemoryGib ?? parameters.memoryGib),
    timeS: positive(parameters.requestedTimeS),
  };
}

export function jobSize({ parameters }: Run): Size {
  return { nodes: Number(parameters.nodes) || 1, vcpus: Number(parameters.vcpus) || undefined };
}

/** The limits that the controller would give this job, from what the model has learnt so far. */
export function limitsFor(model: StreamModel, run: Run): Limits {
  const request = requestedLimits(run);
  const estimate = model.estimate(run);
  return estimate ? learntLimits(estimate, request) : request;
}

export interface ReplayInput {
  log: JobLog;
  model: StreamModel;
  /** The job as a run of its application. */
  runOf: (job: number) => Run;
  applications: number;
  /** In a longer log, about this many jobs are learnt, and about this many sized. */
  sample: number;
  sumsOf: (job: number) => ReplayTotals;
  /** Whether the job's application gets advice. Other jobs keep their requests. */
  isAdvised: (job: number) => boolean;
  onProgress: (share: number) => void;
}

/**
 * Sizes each job at its submission, from the jobs that had ended by then, and adds the outcome to its sums. When it
 * returns, the model has learnt the whole log.
 */
export async function replay({
  log,
  model,
  applications,
  sample,
  runOf,
  sumsOf,
  isAdvised,
  onProgress,
}: ReplayInput): Promise<void> {
  const { jobs: bySubmission, timesS: submittedAtS } = log.sorted('submittedAtS');
  const { jobs: byEnd, timesS: endedAtS } = log.sorted('endedAtS');
  const slice = new TimeSlice();
  const random = seededRandom(1);
  const share = sample / log.length;
  const always = Math.min(MAX_ALWAYS_REPLAYED, sample / applications);
  const isSampling = ({ jobs }: ReplayTotals): boolean => share < 1 && jobs > always;
  let [sized, learnt] = [0, 0];
  while (learnt < log.length) {
    const [next, ended] = [bySubmission[sized], byEnd[learnt]!];
    if (next === undefined || endedAtS[ended]! < submittedAtS[next]!) {
      if (!isSampling(sumsOf(ended)) || random() < share) model.learn(runOf(ended));
      learnt++;
    } else {
      const run = runOf(next);
      const sums = sumsOf(next);
      countRequest(sums, run);
      const chance = isSampling(sums) ? chanceOfSizing(sums, run, share) : 1;
      if (run.status === 'succeeded' && isAdvised(next)) {
        const weight = random() < chance ? 1 / chance : 0;
        const gib = jobSize(run).nodes * (requestedLimits(run).memoryGib ?? 0) * run.runtimeS;
        sums.sizableGib += gib;
        sums.sampledGib += weight * gib;
        if (weight) countAttempts(sums, run, limitsFor(model, run), weight);
      }
      sized++;
    }
    if ((sized + learnt) % 64) continue;
    onProgress((sized + learnt) / (2 * log.length));
    if (slice.isDue) await slice.yield();
  }
}

/** Longer jobs weigh more in the saving, so they are sampled more often. Each sized job then stands for 1 / chance. */
function chanceOfSizing({ jobs, runtimeS }: ReplayTotals, run: Run, share: number): number {
  return Math.min(1, (share / 2) * (1 + (run.runtimeS * jobs) / (runtimeS || 1)));
}

function countRequest(sums: ReplayTotals, run: Run): void {
  const { runtimeS, peakMemoryGib = 0, cpuS = 0 } = run;
  const size = jobSize(run);
  const { memoryGib = 0, timeS = 0 } = requestedLimits(run);
  sums.jobs++;
  sums.runtimeS += runtimeS;
  sums.requestedGib += size.nodes * memoryGib * runtimeS;
  if (!peakMemoryGib) sums.unmeasuredGib += size.nodes * memoryGib * runtimeS;
  sums.usedGib += size.nodes * peakMemoryGib * runtimeS;
  if (!memoryGib) sums.unrequestedGib += size.nodes * peakMemoryGib * runtimeS;
  sums.requestedCores += size.nodes * (size.vcpus ?? 0) * runtimeS;
  sums.usedCores += cpuS;
  sums.reservedCores += coresOf(size) * timeS;
}

/**
 * Adds the memory and time that the job would have held under these limits. A killed attempt is lost whole, and the job
 * is tried again with twice as much, then with its request. The log shows that it survives its request.
 */
function countAttempts(sums: ReplayTotals, run: Run, limits: Limits, weight: number): void {
  const { runtimeS, peakMemoryGib, peakIsLowerBound } = run;
  const size = jobSize(run);
  const { memoryGib: requestedGib = 0, timeS: requestedS = 0 } = requestedLimits(run);
  // Without a reliable peak, the log cannot show that the job would have survived with less memory.
  const isMeasured = requestedGib > 0 && peakMemoryGib !== undefined && !peakIsLowerBound;
  let gib =
    isMeasured && limits.memoryGib !== requestedGib
      ? Math.max(limits.memoryGib ?? requestedGib, MIN_GIB)
      : requestedGib;
  let limitS = requestedS && (limits.timeS ?? requestedS);
  let [heldGib, reservedS, memoryKills, timeKills] = [0, 0, 0, 0];
  for (;;) {
    const isLate = limitS < Math.min(runtimeS, requestedS);
    heldGib += gib * (isLate ? limitS : runtimeS);
    reservedS += limitS;
    if (isMeasured && gib < Math.min(peakMemoryGib, requestedGib))
      gib = Math.max(2 * gib, memoryKills++ ? requestedGib : 0);
    else if (isLate) limitS = timeKills++ ? requestedS : Math.min(2 * limitS, requestedS);
    else break;
  }

  sums.killed += weight * Math.sign(memoryKills + timeKills);
  sums.killedForMemory += weight * Math.sign(memoryKills);
  sums.killedForTime += weight * Math.sign(timeKills);
  sums.savedGib += weight * size.nodes * (requestedGib * runtimeS - heldGib);
  sums.savedReservedCores += weight * coresOf(size) * (requestedS - reservedS);
}
