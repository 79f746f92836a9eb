// Summaries of samples, seeded random numbers and distributions.
import { createHash } from 'node:crypto';
import jStat from 'jstat';
import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { xoroshiro128plusFromState } from 'pure-rand/generator/xoroshiro128plus';
import { quantileSorted as interpolate, sumSimple } from 'simple-statistics';

// Unlike simple-statistics, these take typed arrays, and return NaN for no values instead of throwing.

export const sum = (values: ArrayLike<number>): number => sumSimple(values as number[]);

export function mean(values: ArrayLike<number>): number {
  // Summing the differences from the first value keeps the mean of equal values exact.
  let total = 0;
  for (let i = 1; i < values.length; i++) total += values[i]! - values[0]!;
  return values[0]! + total / values.length;
}

/** Interpolates linearly between ranks, as NumPy and R do by default. */
export const quantileSorted = (sorted: ArrayLike<number>, p: number): number =>
  sorted.length ? interpolate(sorted as number[], p) : NaN;

export const quantile = (values: ArrayLike<number>, p: number): number =>
  quantileSorted(Float64Array.from(values).sort(), p);

export const median = (values: ArrayLike<number>): number => quantile(values, 0.5);

/** Draws from [0, 1). */
export type Random = () => number;

/** An independent random stream for each list of labels, such as `(seed, draw)`. Hashing keeps near seeds apart. */
export function seededRandom(...labels: (number | string)[]): Random {
  const hash = createHash('sha256').update(labels.join('\0')).digest();
  const generator = xoroshiro128plusFromState([0, 4, 8, 12].map((offset) => hash.readInt32LE(offset)));
  return () => uniformFloat64(generator);
}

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

export function intervalOf(distribution: Distribution): Interval {
  return { p05: distribution.quantile(0.05), p50: distribution.quantile(0.5), p95: distribution.quantile(0.95) };
}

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
