import { randomExponential, randomLogNormal, randomPareto, randomPoisson } from 'd3-random';
import { LATEST_S, type DistributionEntry, type Random } from 'mapek/plugin';

/** Draws seconds from a descriptor's distribution. A heavy tail is cut at the longest time that a run can have. */
export function createSampler(entry: DistributionEntry, random: Random): () => number {
  const draw = unboundedSampler(entry, random);
  return () => Math.min(draw(), LATEST_S);
}

function unboundedSampler(entry: DistributionEntry, random: Random): () => number {
  if (typeof entry === 'number') return () => entry;
  if ('exponential' in entry) return randomExponential.source(random)(1 / entry.exponential.mean);
  if ('poisson' in entry) return randomPoisson.source(random)(entry.poisson.mean);
  if ('uniform' in entry) return () => entry.uniform.min + random() * (entry.uniform.max - entry.uniform.min);
  if ('pareto' in entry) {
    const draw = randomPareto.source(random)(entry.pareto.shape);
    return () => entry.pareto.min * draw();
  }
  const { mu, sigma, zeroShare } = entry.lognormal;
  const draw = randomLogNormal.source(random)(mu, sigma);
  return zeroShare ? () => (random() < zeroShare ? 0 : draw()) : draw;
}
