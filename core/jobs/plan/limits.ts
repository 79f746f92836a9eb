import type { Distribution } from '../../distributions.js';
import type { Estimate } from '../learn/model.js';

/** The limits that a run reserves, and is killed at. Missing means the site's default. */
export interface Limits {
  /** For each part. */
  timeS?: number;
  /** For each node. */
  memoryGib?: number;
}

export interface LimitOptions {
  /** The highest chance that a learnt limit kills a run. */
  killShare?: number;
}

const MIB = 1 / 1024;
const roundUp = (value: number, unit: number): number => Math.ceil(value / unit) * unit;

/** An estimate that is not calibrated needs this many runs, and is trusted only with this chance of a kill. */
const UNCALIBRATED = { minRuns: 5, killShare: 0.002 };
/**
 * Unused time is only reserved, while a kill loses the whole run, so the least waste lies far out in the tail.
 * A limit over `maxHeadroom` times the median frees nothing, and is left out.
 */
const TIME = { killShare: 0.006, margin: 2, slackS: 60, maxHeadroom: 100 };
/** The delay of a kill costs as much as this many of the owner's mean runs. So jobs with little to save are seldom killed. */
const DELAY_COST = 5;
/** After two kills a job is taken to get its request, or this many times its median peak if that is more. */
const LAST_ATTEMPT = 8;
/** The headrooms over the median that are tried: from 0.4%, each 1.3 times the last. */
const HEADROOMS = Array.from({ length: 40 }, (_, i) => 0.004 * 1.3 ** i);

/**
 * The limits of a first attempt, in whole seconds and MiB. `request` is what was requested, or else declared, and
 * stands where the runs give no reason to depart from it.
 */
export function learntLimits(estimate: Estimate, request: Limits, { killShare = 1 }: LimitOptions = {}): Limits {
  const { runtimeS, memoryGib, runs, isCalibrated, meanGibS = 0 } = estimate;
  if (runs < (isCalibrated ? 1 : UNCALIBRATED.minRuns) || killShare <= 0) return { ...request };
  const share = isCalibrated ? killShare : Math.min(killShare, UNCALIBRATED.killShare);
  const delayGib = (DELAY_COST * meanGibS) / runtimeS.quantile(0.5);
  return {
    timeS: timeLimit(runtimeS, request.timeS, share),
    memoryGib: memoryGib
      ? memoryLimit(memoryGib, ceilingOf(memoryGib, request.memoryGib, MIB), share, delayGib)
      : request.memoryGib,
  };
}

/** The request, unless three runs in four are expected to need more. Then it is twice the median. */
function ceilingOf(need: Distribution, requested: number | undefined, unit: number): number | undefined {
  const isTooLow = requested !== undefined && need.cdf(requested * 1.02) < 0.25;
  return isTooLow ? roundUp(2 * need.quantile(0.5), unit) : requested;
}

function timeLimit(runtimeS: Distribution, requestedS: number | undefined, killShare: number): number | undefined {
  const tailS = runtimeS.quantile(1 - Math.min(killShare, TIME.killShare));
  if (tailS > TIME.maxHeadroom * runtimeS.quantile(0.5) && requestedS === undefined) return undefined;
  // The margin never takes a limit past the request: only the expected need does.
  const limitS = Math.min(tailS * TIME.margin + TIME.slackS, Math.max(tailS, requestedS ?? Infinity));
  return Math.min(Math.ceil(limitS), ceilingOf(runtimeS, requestedS, 1) ?? Infinity);
}

/**
 * The first allocation with the least expected cost for each second of the run (after Tovar et al., 2018). A kill loses
 * the allocation; the job then gets twice as much.
 */
function memoryLimit(
  peak: Distribution,
  ceiling: number | undefined,
  killShare: number,
  delayGib: number,
): number | undefined {
  const median = peak.quantile(0.5);
  const killChance = (gib: number): number => 1 - peak.cdf(gib);
  const firstKillCost = (gib: number, chance: number): number => gib + chance * (2 * gib + delayGib);
  const secondKillCost = (gib: number): number => killChance(2 * gib) * Math.max(ceiling ?? 0, LAST_ATTEMPT * median);
  let best = {
    gib: ceiling,
    cost: ceiling ? firstKillCost(ceiling, killChance(ceiling)) + secondKillCost(ceiling) : Infinity,
  };
  for (const headroom of HEADROOMS) {
    const gib = roundUp(median * (1 + headroom), MIB);
    if (gib >= Math.min(ceiling ?? Infinity, best.cost)) break;
    const chance = killChance(gib);
    const cost = chance <= killShare ? firstKillCost(gib, chance) + secondKillCost(gib) : Infinity;
    if (cost < best.cost) best = { gib, cost };
  }
  return best.gib;
}
