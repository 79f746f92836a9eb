import { normalCdf } from 'mapek/plugin';
import type { Term } from './design.js';

/** What it does to a standard normal to learn that it exceeds `bound`: its mean, and the share of variance lost. */
export function truncation(bound: number): { mean: number; loss: number } {
  const mean =
    bound > 5 ? bound + 1 / bound : Math.exp(-0.5 * bound * bound) / Math.sqrt(2 * Math.PI) / normalCdf(-bound);
  return { mean, loss: Math.min(1, mean * (mean - bound)) };
}

/**
 * The normal posterior of a linear model's weights, updated a row at a time as in a Kalman filter. It keeps several
 * sets of weights, for targets that share their features and their noise, and so one covariance.
 */
export class Weights {
  private readonly means: Float64Array[];
  private readonly covariance: Float64Array;
  private readonly gain: Float64Array;
  /** The columns of the last row that were not 0. */
  private readonly lit: Int32Array;

  constructor(terms: readonly Term[], variances: ArrayLike<number>, sets: number) {
    const width = terms.at(-1)!.at + terms.at(-1)!.width;
    this.means = Array.from({ length: sets }, () => new Float64Array(width));
    this.covariance = new Float64Array(width * width);
    this.gain = new Float64Array(width);
    this.lit = new Int32Array(width);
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
    const { covariance, lit } = this;
    let count = 0;
    let sum = 0;
    for (let i = 0; i < features.length; i++) {
      if (features[i] === 0) continue;
      const row = i * features.length;
      let across = 0;
      for (let k = 0; k < count; k++) across += covariance[row + lit[k]!]! * features[lit[k]!]!;
      sum += features[i]! * (2 * across + covariance[row + i]! * features[i]!);
      lit[count++] = i;
    }
    return Math.max(0, sum);
  }

  /** Learns a row. Each set's truth is its target or, with a `side` of 1 or -1, lies above or below it. */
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
