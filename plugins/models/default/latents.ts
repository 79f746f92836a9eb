import { normalCdf } from '../../../core/index.js';
import type { Normal } from './priors.js';

/** The unknowns of a model, each standard normal before any run is seen. */
export class Latents {
  readonly normal: number[] = [];
  /** The same unknowns as shares in (0, 1). */
  readonly uniform: number[] = [];

  /** Makes an unknown and gives its index. */
  add(start = 0): number {
    this.set(this.normal.length, start);
    return this.normal.length - 1;
  }

  addMany(count: number): number[] {
    return Array.from({ length: count }, () => this.add());
  }

  set(index: number, z: number): void {
    this.normal[index] = z;
    this.uniform[index] = normalCdf(z);
  }

  value(index: number, { mean, sd }: Normal): number {
    return mean + sd * this.normal[index]!;
  }

  happens(index: number, chance: number): boolean {
    return this.uniform[index]! < chance;
  }

  /** One of 0 to `count - 1`; -1 if `count` is 0. */
  pick(index: number, count: number): number {
    return Math.min(count - 1, Math.floor(this.uniform[index]! * count));
  }
}
