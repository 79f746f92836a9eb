import { normalCdf, normalQuantile, quantileSorted, sum, type Distribution } from 'mapek/plugin';
import { PRIORS } from './priors.js';

/** The predictive distribution of a log quantity. */
export interface Predictive {
  centre: number;
  /** The epistemic variance, which runs would remove, and the aleatoric variance between runs. */
  learnable: number;
  scatter: number;
  /** The part of `learnable` that the draws of the mean function show, with their deviations at each normal score. */
  draws?: { variance: number; deviations: number[] };
}

/** The normal scores at which a distribution is tabulated, and their weights in an expectation. */
const SCORE_STEP = 0.6;
const SCORES = Array.from({ length: 11 }, (_, i) => (i - 5) * SCORE_STEP);
const DENSITIES = SCORES.map((z) => Math.exp(-0.5 * z * z));
const WEIGHTS = DENSITIES.map((density) => density / sum(DENSITIES));
const PROBABILITIES = SCORES.map(normalCdf);
/** The heavier upper tail begins at this score, the 96th percentile. */
const TAIL_SCORE = 1.8;

/** The variance and the quantiles of sorted draws about `centre`. The outermost quantiles are extrapolated. */
export function summariseDraws(sorted: Float64Array, centre: number): NonNullable<Predictive['draws']> {
  const edge = Math.min(0.25, 2 / sorted.length);
  const edgeScore = -normalQuantile(edge);
  const deviations = SCORES.map((z, i) => {
    const deviation = quantileSorted(sorted, Math.max(edge, Math.min(1 - edge, PROBABILITIES[i]!))) - centre;
    return Math.max(0, Math.sign(z) * deviation) * Math.max(1, Math.abs(z) / edgeScore);
  });
  return { variance: sorted.reduce((total, value) => total + (value - centre) ** 2, 0) / sorted.length, deviations };
}

/**
 * Adds the normal part of the variance to the draws' quantiles, in quadrature. Unlike a log-normal, the result keeps
 * the shape of a posterior such as "probably a little slower, but with a 10% chance three times as fast".
 */
export function toDistribution({ centre, learnable, scatter, draws }: Predictive): Distribution {
  const normalVariance = learnable + scatter - (draws?.variance ?? 0);
  const logQuantiles = SCORES.map((z, i) => {
    const deviation = Math.sqrt(z * z * normalVariance + (draws?.deviations[i] ?? 0) ** 2);
    return centre + Math.sign(z) * deviation + PRIORS.tail * Math.max(0, z - TAIL_SCORE);
  });
  return new TabulatedDistribution(logQuantiles);
}

/** A distribution whose logarithm is piecewise linear in the normal score. */
class TabulatedDistribution implements Distribution {
  constructor(private readonly logQuantiles: readonly number[]) {}

  quantile(p: number): number {
    const position = (normalQuantile(p) - SCORES[0]!) / SCORE_STEP;
    const i = Math.max(0, Math.min(SCORES.length - 2, Math.floor(position)));
    const [low, high] = [this.logQuantiles[i]!, this.logQuantiles[i + 1]!];
    return Math.exp(low + (position - i) * (high - low));
  }

  cdf(x: number): number {
    if (!(x > 0 && x < Infinity)) return Number(x > 0);
    const logX = Math.log(x);
    let i = 0;
    while (i < SCORES.length - 2 && this.logQuantiles[i + 1]! < logX) i++;
    const [low, high] = [this.logQuantiles[i]!, this.logQuantiles[i + 1]!];
    return normalCdf(SCORES[i]! + (SCORE_STEP * (logX - low)) / (high - low));
  }

  expect(f: (x: number) => number): number {
    return this.logQuantiles.reduce((total, value, i) => total + WEIGHTS[i]! * f(Math.exp(value)), 0);
  }
}
