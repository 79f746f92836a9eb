import { normalCdf } from 'mapek/plugin';
import type { Term } from './design.js';

/** The mean of a standard normal truncated below at `bound`, and the share of its variance that truncation removes. */
export function truncation(bound: number): { mean: number; loss: number } {
  const mean =
    bound > 5 ? bound + 1 / bound : Math.exp(-0.5 * bound * bound) / Math.sqrt(2 * Math.PI) / normalCdf(-bound);
  return { mean, loss: Math.min(1, mean * (mean - bound)) };
}

/**
 * The normal posterior of a linear model's weights, updated one row at a time. It keeps one mean vector for each of
 * several targets, which share their features, noise and covariance.
 */
export class KalmanFilter {
  private readonly means: Float64Array[];
  private readonly covariance: Float64Array;
  private readonly gain: Float64Array;
  /** Scratch space for the indices of a row's non-zero columns. */
  private readonly nonZero: Int32Array;

  constructor(terms: readonly Term[], variances: ArrayLike<number>, sets: number) {
    const width = terms.at(-1)!.at + terms.at(-1)!.width;
    this.means = Array.from({ length: sets }, () => new Float64Array(width));
    this.covariance = new Float64Array(width * width);
    this.gain = new Float64Array(width);
    this.nonZero = new Int32Array(width);
    terms.forEach((term, i) => {
      for (let k = term.at; k < term.at + term.width; k++) this.covariance[k * width + k] = variances[i]!;
    });
  }

  mean(features: Float64Array, set = 0): number {
    const weights = this.means[set]!;
    let sum = 0;
    for (let k = 0; k < features.length; k++) sum += weights[k]! * features[k]!;
    return sum;
  }

  variance(features: Float64Array): number {
    const { covariance, nonZero } = this;
    let count = 0;
    let sum = 0;
    for (let i = 0; i < features.length; i++) {
      if (features[i] === 0) continue;
      const row = i * features.length;
      let across = 0;
      for (let k = 0; k < count; k++) across += covariance[row + nonZero[k]!]! * features[nonZero[k]!]!;
      sum += features[i]! * (2 * across + covariance[row + i]! * features[i]!);
      nonZero[count++] = i;
    }
    return Math.max(0, sum);
  }

  /** Conditions on a row. A `side` of 1 or -1 marks the targets as lower or upper bounds. */
  observe(features: Float64Array, targets: ArrayLike<number>, noise: number, side = 0): void {
    const { covariance, gain, means } = this;
    const width = features.length;
    gain.fill(0);
    for (let i = 0; i < width; i++) {
      const x = features[i]!;
      if (x !== 0) for (let k = 0; k < width; k++) gain[k]! += x * covariance[i * width + k]!;
    }
    let variance = noise;
    for (let k = 0; k < width; k++) variance += gain[k]! * features[k]!;
    const sd = Math.sqrt(variance);
    let lost = 0;
    for (let set = 0; set < means.length; set++) {
      const surprise = (targets[set]! - this.mean(features, set)) / sd;
      const { mean, loss } = side ? truncation(side * surprise) : { mean: surprise, loss: 1 };
      const [weights, step] = [means[set]!, ((side || 1) * mean) / sd];
      for (let k = 0; k < width; k++) weights[k]! += step * gain[k]!;
      lost += loss / means.length / variance;
    }
    for (let i = 0; i < width; i++) {
      const x = gain[i]! * lost;
      if (x !== 0) for (let k = 0; k < width; k++) covariance[i * width + k]! -= x * gain[k]!;
    }
  }
}
