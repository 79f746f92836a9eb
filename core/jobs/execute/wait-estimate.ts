// How long a job would wait for a claim, by the estimates of the jobs that hold it and of those queued for it.
import type { Interval } from '../../distributions.js';
import type { Assignment, Attempt } from '../../knowledge/job-state.js';
import { fitsWithin } from '../cost.js';
import type { Backlog } from './wait-queue.js';

/** An assignment that has reserved its claims, or the open attempt that it became. */
export type ClaimHolder = Assignment & Partial<Attempt>;

interface ClaimState {
  name: string;
  limit: number;
  /** By all controllers. `holders` has only this one's jobs. */
  held: number;
  holders: () => Iterable<ClaimHolder>;
  backlog?: Backlog;
  nowS: number;
}

interface RunningJob {
  amount: number;
  elapsedS: number;
  leftS: Interval;
  /** Missing where there is only a guess. */
  runtimeS?: Interval;
}

/** The wait for an amount of the claim. It is undefined if other controllers hold the missing amount. */
export function waitEstimator(state: ClaimState): (amount: number) => Interval | undefined {
  const { limit, backlog: { amount: queued = 0, work = 0, guessed = 0 } = {} } = state;
  let running: RunningJob[] | undefined;
  return (own) => {
    // The queued jobs and this one start in waves that fill the limit. The last wave starts once it fits.
    const fullWaves = Math.max(0, Math.ceil((queued + own) / limit - 1e-9) - 1);
    const wavesS = (totalWork: number): number => queued && (fullWaves * totalWork) / queued;
    const lastWave = { amount: Math.max(own, queued + own - fullWaves * limit), limit };
    let { held } = state;
    if (fitsWithin(held, lastWave)) return intervalFrom(() => wavesS(work));
    const last = (running ??= runningJobs(state)).find(({ amount }) => fitsWithin((held -= amount), lastWave));
    if (!last) return undefined;
    // Queued jobs are taken to be as uncertain as this running one, and those with no estimate to be as long.
    const { elapsedS, leftS, runtimeS } = last;
    const overMedian = (p: keyof Interval): number => (runtimeS?.p50 ? runtimeS[p] / runtimeS.p50 : 1);
    return intervalFrom((p) => leftS[p] + wavesS(work * overMedian(p) + guessed * (elapsedS + leftS[p])));
  };
}

/**
 * The holders, in the order in which they should end. One with no estimate, or past it, is taken to be at a random point
 * of its overrun: half done at the median, and a twentieth done at the 95th percentile. A guess only widens the interval.
 */
function runningJobs({ name, holders, nowS }: ClaimState): RunningJob[] {
  const jobs = [...holders()].flatMap(({ claims, estimate, createdAtS = nowS }) => {
    const amount = claims.find((claim) => claim.name === name)?.amount;
    if (amount === undefined) return [];
    const [elapsedS, runtimeS] = [nowS - createdAtS, estimate?.runs ? estimate.runtimeS : undefined];
    const overrunS = elapsedS - (runtimeS?.p50 ?? 0);
    const leftS = {
      p05: Math.max(0, (runtimeS?.p05 ?? 0) - elapsedS),
      p50: Math.abs(overrunS),
      p95: Math.max((estimate?.runtimeS.p95 ?? 0) - elapsedS, 19 * overrunS),
    };
    return { amount, elapsedS, leftS, runtimeS };
  });
  return jobs.sort((a, b) => a.leftS.p50 - b.leftS.p50);
}

const intervalFrom = (at: (p: keyof Interval) => number): Interval => ({
  p05: at('p05'),
  p50: at('p50'),
  p95: at('p95'),
});
