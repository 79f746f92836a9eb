import jStat from 'jstat';
import { mean } from '../../../core/index.js';
import type { DistributionEntry } from '../../../descriptors/index.js';

/** Beyond this mean, Wilson and Hilferty's approximation of Poisson's distribution is good to four places. */
const LARGE_POISSON = 100;

export type Family = 'exponential' | 'lognormal' | 'pareto' | 'poisson';

export interface FittedFamily {
  family: Family;
  /** As a scenario's synthetic source takes it. */
  distribution: DistributionEntry;
  cdf: (x: number) => number;
}

/** The maximum-likelihood fit of each family, for a sorted sample with a value above zero. */
export function fitFamilies(sorted: Float64Array): FittedFamily[] {
  const average = mean(sorted);
  // Zeros have no logarithm, and are common since VMs are ordered in groups, so they get a point mass.
  const positive = sorted.subarray(sorted.findIndex((value) => value > 0));
  const zeroShare = 1 - positive.length / sorted.length;
  const logs = positive.map(Math.log);
  const mu = mean(logs);
  const sigma = Math.sqrt(mean(logs.map((log) => (log - mu) ** 2)));
  const min = positive[0]!;
  const shape = 1 / Math.max(mu - logs[0]!, 1e-9);
  const logNormal = (x: number): number => (sigma ? jStat.normal.cdf(Math.log(x), mu, sigma) : +(x >= min));
  return [
    { family: 'exponential', distribution: { exponential: { mean: average } }, cdf: (x) => 1 - Math.exp(-x / average) },
    {
      family: 'lognormal',
      distribution: { lognormal: { mu, sigma, zeroShare } },
      cdf: (x) => zeroShare + (x > 0 ? (1 - zeroShare) * logNormal(x) : 0),
    },
    { family: 'pareto', distribution: { pareto: { min, shape } }, cdf: (x) => (x < min ? 0 : 1 - (min / x) ** shape) },
    { family: 'poisson', distribution: { poisson: { mean: average } }, cdf: poissonCdf(average) },
  ];
}

function poissonCdf(mean: number): (x: number) => number {
  if (mean > LARGE_POISSON) {
    return (x) => {
      const k = Math.floor(x) + 1;
      return 1 - jStat.normal.cdf(Math.cbrt(mean / k), 1 - 1 / (9 * k), 1 / (3 * Math.sqrt(k)));
    };
  }
  const sums = [Math.exp(-mean)];
  for (let k = 1, mass = sums[0]!; k < 3 * LARGE_POISSON; k++) sums.push(sums[k - 1]! + (mass *= mean / k));
  return (x) => sums[Math.floor(x)] ?? 1;
}

/** Kolmogorov and Smirnov's distance. Either side may have steps, so both are compared at and just below each value. */
export function ksDistance(sorted: Float64Array, cdf: FittedFamily['cdf']): number {
  let max = 0;
  for (let below = 0, upTo = 0; below < sorted.length; below = upTo) {
    const value = sorted[below]!;
    while (sorted[upTo] === value) upTo++;
    const before = value > 0 ? cdf(value * (1 - Number.EPSILON)) : 0;
    max = Math.max(max, Math.abs(cdf(value) - upTo / sorted.length), Math.abs(before - below / sorted.length));
  }
  return max;
}
