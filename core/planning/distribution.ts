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

// Gauss-Hermite quadrature for the standard normal.
const NODES = [-2.85697001387, -1.35562617997, 0, 1.35562617997, 2.85697001387];
const WEIGHTS = [0.01125741133, 0.22207592201, 0.53333333332, 0.22207592201, 0.01125741133];

/** A quantity whose logarithm is normal, with standard deviation `sigma`. */
export function logNormal(median: number, sigma: number): Distribution {
  return {
    quantile: (p) => median * Math.exp(sigma * jStat.normal.inv(p, 0, 1)),
    cdf: (x) => (x > 0 ? jStat.normal.cdf(Math.log(x / median), 0, sigma) : 0),
    expect: (f) => NODES.reduce((sum, z, i) => sum + WEIGHTS[i]! * f(median * Math.exp(sigma * z)), 0),
  };
}
