import jStat from 'jstat';
import { quantileSorted } from './statistics.js';

/** The probability distribution of a positive quantity, such as a runtime. */
export interface Distribution {
  quantile(p: number): number;
  cdf(x: number): number;
  /** The mean of `f(X)`. */
  expect(f: (x: number) => number): number;
}

export interface Interval {
  p05: number;
  p50: number;
  p95: number;
}

export function intervalOf(distribution: Pick<Distribution, 'quantile'>): Interval {
  return { p05: distribution.quantile(0.05), p50: distribution.quantile(0.5), p95: distribution.quantile(0.95) };
}

export const intervalOfSorted = (sorted: ArrayLike<number>): Interval =>
  intervalOf({ quantile: (p) => quantileSorted(sorted, p) });

/** A quantity that is known. */
export function exactly(value: number): Distribution {
  return { quantile: () => value, cdf: (x) => (x >= value ? 1 : 0), expect: (f) => f(value) };
}

export const normalCdf = (z: number): number => jStat.normal.cdf(z, 0, 1);

/** Every candidate needs the same few quantiles, so the first ones requested are cached. */
const quantiles = new Map([[0.5, 0]]);

export function normalQuantile(p: number): number {
  let z = quantiles.get(p);
  if (z === undefined) {
    z = jStat.normal.inv(p, 0, 1);
    if (quantiles.size < 1000) quantiles.set(p, z);
  }
  return z;
}

// Gauss-Hermite quadrature for the standard normal.
const NODES = [-2.85697001387, -1.35562617997, 0, 1.35562617997, 2.85697001387];
const WEIGHTS = [0.01125741133, 0.22207592201, 0.53333333332, 0.22207592201, 0.01125741133];
/** The tail begins at the 96th percentile. */
const TAIL_FROM = 1.75;

/** Standard deviations of a logarithm, on each side of its median. */
export interface LogSpread {
  below: number;
  above: number;
  /** Added to `above` in the highest 4%, for the runs that go wrong in ways that no model foresees. */
  tail: number;
}

/** A quantity whose logarithm is normal, with one standard deviation or one for each side. */
export function logNormal(median: number, sigma: number | LogSpread): Distribution {
  if (sigma === 0) return exactly(median);
  return new LogNormal(median, typeof sigma === 'number' ? { below: sigma, above: sigma, tail: 0 } : sigma);
}

class LogNormal implements Distribution {
  constructor(
    private readonly median: number,
    private readonly spread: LogSpread,
  ) {}

  quantile(p: number): number {
    return this.at(normalQuantile(p));
  }

  cdf(x: number): number {
    if (!(x > 0)) return 0;
    const { below, above, tail } = this.spread;
    const gap = Math.log(x / this.median);
    if (gap < 0) return normalCdf(gap / below);
    return normalCdf(gap < above * TAIL_FROM ? gap / above : (gap + tail * TAIL_FROM) / (above + tail));
  }

  expect(f: (x: number) => number): number {
    let sum = 0;
    for (let i = 0; i < NODES.length; i++) sum += WEIGHTS[i]! * f(this.at(NODES[i]!));
    return sum;
  }

  private at(z: number): number {
    const { below, above, tail } = this.spread;
    return this.median * Math.exp(z < 0 ? below * z : above * z + tail * Math.max(0, z - TAIL_FROM));
  }
}
