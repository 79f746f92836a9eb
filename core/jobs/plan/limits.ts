import type { Estimate } from '../learn/model.js';

/** What a run asks for, and is stopped at. Missing means the site's default. */
export interface Limits {
  /** For each part. */
  timeS?: number;
  /** For each node. */
  memoryGib?: number;
}

/** With fewer runs than this, a run gets the resource's own limits. */
const ENOUGH_RUNS = 5;
const KILL_SHARE = 0.001;
const MARGIN = 1.5;
const SLACK = { timeS: 60, memoryGib: 0.25 };

export interface LimitOptions {
  /** The share of runs that a learnt limit may kill. */
  killShare?: number;
}

/** The limits of a first attempt. `request` is what was requested, or else declared; a missing limit means the request. */
export function learntLimits(estimate: Estimate, request: Limits, options: LimitOptions = {}): Limits {
  const { runs, runtimeS, memoryGib } = estimate;
  if (runs < ENOUGH_RUNS) return { ...request };
  const quantile = 1 - (options.killShare ?? KILL_SHARE);
  return {
    timeS: runtimeS.quantile(quantile) * MARGIN + SLACK.timeS,
    memoryGib: memoryGib && memoryGib.quantile(quantile) * MARGIN + SLACK.memoryGib,
  };
}

/** The learnt limits, raised to `least` and held to `most`, in whole seconds and MiB. */
export function limitsWithin(learnt: Limits, least: Limits, most: Limits): Limits {
  const settle = (key: keyof Limits, grain: number): Limits => {
    const wanted = learnt[key] === undefined ? (most[key] ?? least[key]) : Math.max(learnt[key], least[key] ?? 0);
    if (wanted === undefined) return {};
    const limit = Math.ceil(Math.min(wanted, most[key] ?? Infinity) / grain) * grain;
    return Number.isFinite(limit) ? { [key]: Math.max(limit, grain) } : {};
  };
  return { ...settle('timeS', 1), ...settle('memoryGib', 1 / 1024) };
}
