import type { Distribution } from 'mapek/plugin';
import { dot, normalize } from './vectors.js';

/** Student-t kernels with two degrees of freedom, over the logarithm of a quantity. The weights add up to 1. */
export interface Kernels {
  centres: number[];
  bandwidths: number[];
  weights: number[];
  /** The quantity's highest value, which takes all the probability beyond it. */
  max: number;
}

export function mixture(parts: { kernels: Kernels; weight: number }[]): Kernels {
  if (parts.length === 1) return parts[0]!.kernels;
  return {
    centres: parts.flatMap(({ kernels }) => kernels.centres),
    bandwidths: parts.flatMap(({ kernels }) => kernels.bandwidths),
    weights: normalize(parts.flatMap(({ kernels, weight }) => kernels.weights.map((share) => share * weight))),
    max: Math.max(...parts.map(({ kernels }) => kernels.max)),
  };
}

/** Quantiles are held within this of the kernels' mean, in logs: the tails are too heavy to have a mean themselves. */
const MAX_DEVIATION = 20;
const EXPECTATION_POINTS = 16;

/** A kernel density estimate. `tailFactor` multiplies the probability of both tails, and leaves the median in place. */
export class KernelDensity implements Distribution {
  private readonly logMean: number;
  private readonly quantiles = new Map<number, number>();

  constructor(
    private readonly kernels: Kernels,
    private readonly tailFactor = 1,
  ) {
    this.logMean = dot(kernels.centres, kernels.weights);
  }

  cdf(x: number): number {
    if (!(x > 0 && x < this.kernels.max)) return x > 0 ? 1 : 0;
    const { centres, bandwidths, weights } = this.kernels;
    const y = Math.log(x);
    let total = 0;
    for (let i = 0; i < centres.length; i++) {
      const gap = y - centres[i]!;
      total += (weights[i]! * gap) / Math.sqrt(2 * bandwidths[i]! * bandwidths[i]! + gap * gap);
    }
    return scaleTails((1 + total) / 2, this.tailFactor);
  }

  quantile(p: number): number {
    if (!this.quantiles.has(p)) {
      this.quantiles.set(p, Math.min(Math.exp(this.solve(scaleTails(p, 1 / this.tailFactor))), this.kernels.max));
    }
    return this.quantiles.get(p)!;
  }

  /** By the midpoint rule over the quantiles. */
  expect(f: (x: number) => number): number {
    let total = 0;
    for (let i = 0.5; i < EXPECTATION_POINTS; i++) total += f(this.quantile(i / EXPECTATION_POINTS));
    return total / EXPECTATION_POINTS;
  }

  /** Newton's method, with bisection wherever a step leaves the bracket. */
  private solve(p: number): number {
    const { centres, bandwidths, weights } = this.kernels;
    const tolerance = Math.min(p, 1 - p) / 1000;
    let [low, y, high] = [this.logMean - MAX_DEVIATION, this.logMean, this.logMean + MAX_DEVIATION];
    for (let step = 0; step < 50; step++) {
      let excess = 0.5 - p;
      let density = 0;
      for (let i = 0; i < centres.length; i++) {
        const gap = y - centres[i]!;
        const variance = bandwidths[i]! * bandwidths[i]!;
        const inverse = 1 / Math.sqrt(2 * variance + gap * gap);
        excess += (weights[i]! * gap * inverse) / 2;
        density += weights[i]! * variance * inverse * inverse * inverse;
      }
      if (Math.abs(excess) < tolerance) break;
      if (excess < 0) low = y;
      else high = y;
      y -= excess / density;
      if (!(y > low && y < high)) y = (low + high) / 2;
    }
    return y;
  }
}

/** For a quantity that is measured in whole units: moves the probability between the median and the nearest one there. */
export function withWholeMedian(distribution: Distribution): Distribution {
  const median = Math.max(1, Math.round(distribution.quantile(0.5)));
  return {
    quantile: (p) => (p === 0.5 ? median : Math[p < 0.5 ? 'min' : 'max'](distribution.quantile(p), median)),
    cdf: (x) => Math[x < median ? 'min' : 'max'](distribution.cdf(x), 0.5),
    expect: (f) => distribution.expect(f),
  };
}

/** Multiplies the odds of lying beyond `p`, within its half of the distribution. `1 / factor` undoes it. */
function scaleTails(p: number, factor: number): number {
  const tail = Math.min(p, 1 - p);
  const scaled = (tail * factor) / (1 + 2 * tail * (factor - 1));
  return p < 0.5 ? scaled : 1 - scaled;
}
