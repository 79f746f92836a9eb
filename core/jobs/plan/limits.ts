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
const QUANTILE = 0.999;
const MARGIN = 1.5;
const SLACK = { timeS: 60, memoryGib: 0.25 };

/** The limits that hardly any sound run would hit; nothing where the history does not suffice. */
export function learntLimits({ runs, runtimeS, memoryGib }: Estimate): Limits {
  if (runs < ENOUGH_RUNS) return {};
  return {
    timeS: runtimeS.quantile(QUANTILE) * MARGIN + SLACK.timeS,
    memoryGib: memoryGib && memoryGib.quantile(QUANTILE) * MARGIN + SLACK.memoryGib,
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
