import { normalCdf } from 'mapek/plugin';
import type { Normal } from './priors.js';

/** A parameter of the model with a standard normal prior. Its methods transform it to other distributions. */
export class LatentVariable {
  z = 0;
  /** The normal CDF of `z`, which is uniform on (0, 1) under the prior. */
  share = 0.5;

  set(z: number): void {
    this.z = z;
    this.share = normalCdf(z);
  }

  as({ mean, sd }: Normal): number {
    return mean + sd * this.z;
  }

  happens(chance: number): boolean {
    return this.share < chance;
  }

  /** An index below `count`, or -1 if `count` is 0. A `bias` above 1 favours the first indices. */
  pick(count: number, bias = 1): number {
    return Math.min(count - 1, Math.floor(this.share ** bias * count));
  }
}

/** The variables that one MCMC step updates together. */
export type Proposal = readonly LatentVariable[];

export const latentVariables = (count: number): LatentVariable[] =>
  Array.from({ length: count }, () => new LatentVariable());

export function namedVariables<Name extends string>(...names: Name[]): Record<Name, LatentVariable> {
  return Object.fromEntries(names.map((name) => [name, new LatentVariable()])) as Record<Name, LatentVariable>;
}

/** One single-variable move for each variable. */
export const singly = (...all: LatentVariable[]): Proposal[] => all.map((variable) => [variable]);
