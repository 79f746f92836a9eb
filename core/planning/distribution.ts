import jStat from 'jstat';

/** What a model believes about a positive quantity, such as a runtime. */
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
export const normalQuantile = (p: number): number => jStat.normal.inv(p, 0, 1);

/** Every candidate is asked for the same few quantiles. */
const COMMON = new Map([0.05, 0.5, 0.9, 0.95, 0.999].map((p) => [p, p === 0.5 ? 0 : normalQuantile(p)]));

// Gauss-Hermite quadrature for the standard normal.
const NODES = [-2.85697001387, -1.35562617997, 0, 1.35562617997, 2.85697001387];
const WEIGHTS = [0.01125741133, 0.22207592201, 0.53333333332, 0.22207592201, 0.01125741133];
/** The tail begins at the 96th percentile. */
const TAIL_FROM = 1.75;

/**
 * A quantity whose logarithm is normal, with standard deviation `sigma`. In its slowest 4% the deviation is greater by
 * `tail`, for the runs that go wrong in ways that no model foresees.
 */
export function logNormal(median: number, sigma: number, tail = 0): Distribution {
  return sigma + tail > 0 ? new LogNormal(median, sigma, tail) : exactly(median);
}

class LogNormal implements Distribution {
  constructor(
    private readonly median: number,
    private readonly sigma: number,
    private readonly tail: number,
  ) {}

  quantile(p: number): number {
    return this.at(COMMON.get(p) ?? normalQuantile(p));
  }

  cdf(x: number): number {
    if (!(x > 0)) return 0;
    const { median, sigma, tail } = this;
    const gap = Math.log(x / median);
    return normalCdf(gap < sigma * TAIL_FROM ? gap / sigma : (gap + tail * TAIL_FROM) / (sigma + tail));
  }

  expect(f: (x: number) => number): number {
    let sum = 0;
    for (let i = 0; i < NODES.length; i++) sum += WEIGHTS[i]! * f(this.at(NODES[i]!));
    return sum;
  }

  private at(z: number): number {
    return this.median * Math.exp(this.sigma * z + this.tail * Math.max(0, z - TAIL_FROM));
  }
}
