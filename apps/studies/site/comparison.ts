import jStat from 'jstat';
import type { Totals } from '../../../plugins/simulator/site/totals.js';
import { summarise } from '../summary.js';

/** The totals for which a winner is named. Less is better in each. */
const RANKED = ['energyKwh', 'cost', 'meanWaitS', 'downVmHours', 'droppedRequests', 'rejected'] as const;

/** The mean of the differences between paired runs. With several runs, `low` and `high` are its 95% confidence interval. */
export interface Difference {
  mean: number;
  low?: number;
  high?: number;
}

/** An outcome minus its baseline. Both are indices into `outcomes`. */
export interface Comparison {
  outcome: number;
  baseline: number;
  differences: Record<keyof Totals, Difference>;
}

/** The outcome of a group with the lowest mean of a total, and its difference from the next lowest. */
export interface Winner {
  measure: keyof Totals;
  outcome: number;
  runnerUp: number;
  difference: Difference;
}

/**
 * Compares the outcomes in each consecutive group of `groupSize` with the group's first. Run `i` of every outcome had
 * the same arrivals and failures, so the runs are paired, and the intervals are Student's for paired samples.
 */
export function compare(
  outcomes: readonly { totals: Totals; runs: readonly Totals[] }[],
  groupSize: number,
): { comparisons: Comparison[]; winners: Winner[] } {
  const comparisons: Comparison[] = [];
  const winners: Winner[] = [];
  if (groupSize < 2) return { comparisons, winners };
  const { length } = outcomes[0]!.runs;
  const t = length > 1 ? jStat.studentt.inv(0.975, length - 1) : undefined;
  const subtract = (a: number, b: number, key: keyof Totals): Difference => {
    const { mean, sd } = summarise(outcomes[a]!.runs.map((run, i) => run[key] - outcomes[b]!.runs[i]![key]));
    if (t === undefined) return { mean };
    const margin = (t * sd) / Math.sqrt(length);
    return { mean, low: mean - margin, high: mean + margin };
  };

  const keys = Object.keys(outcomes[0]!.totals) as (keyof Totals)[];
  for (let baseline = 0; baseline < outcomes.length; baseline += groupSize) {
    const group = Array.from({ length: groupSize }, (_, i) => baseline + i);
    for (const outcome of group.slice(1)) {
      const differences = Object.fromEntries(keys.map((key) => [key, subtract(outcome, baseline, key)]));
      comparisons.push({ outcome, baseline, differences: differences as Comparison['differences'] });
    }
    for (const measure of RANKED) {
      const value = (outcome: number): number => outcomes[outcome]!.totals[measure];
      const [outcome, runnerUp] = group.toSorted((a, b) => value(a) - value(b)) as [number, number];
      if (group.every((each) => isNegligible(value(each) - value(outcome), value(each)))) continue;
      winners.push({ measure, outcome, runnerUp, difference: subtract(outcome, runnerUp, measure) });
    }
  }
  return { comparisons, winners };
}

/** Whether a difference is only the rounding error of sums of about this size. */
export const isNegligible = (difference: number, size: number): boolean =>
  Math.abs(difference) <= 1e-9 * Math.max(1, Math.abs(size));
