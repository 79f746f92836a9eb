// Soft targets: a utility that is 1 up to one figure, 0 from another, and falls along a sigmoid between them.
import type { Job } from '../../../descriptors/index.js';
import { formatDuration, formatNumber } from '../../format.js';

export type Targets = NonNullable<Job['targets']>;
type Target = NonNullable<Targets['cost']>;

/** The logistic curve is used from 1% to 99%, and stretched to reach 0 and 1. */
const EDGE = 0.01;
const STEEPNESS = 2 * Math.log(1 / EDGE - 1);

function sigmoid(value: number, target: Target | undefined): number {
  if (!target || value <= target.content) return 1;
  if (value >= target.worthless) return 0;
  const position = (value - target.content) / (target.worthless - target.content);
  return (1 / (1 + Math.exp(STEEPNESS * (position - 0.5))) - EDGE) / (1 - 2 * EDGE);
}

/** How well a time and a cost meet the targets, in [0, 1]. */
export const satisfactionWith = (targets: Targets, { timeS, cost }: { timeS: number; cost: number }): number =>
  sigmoid(timeS, targets.timeS) * sigmoid(cost, targets.cost);

export function describeTargets({ timeS, cost }: Targets): string {
  const describe = (target: Target | undefined, format: (value: number) => string): string[] =>
    target ? [`content at ${format(target.content)}, worthless at ${format(target.worthless)}`] : [];
  return [...describe(timeS, formatDuration), ...describe(cost, (x) => `a cost of ${formatNumber(x)}`)].join('; ');
}
