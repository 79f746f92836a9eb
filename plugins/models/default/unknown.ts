import { normalCdf } from 'mapek/plugin';
import type { Normal } from './priors.js';

/** Something that the runs must tell. It is standard normal before any is seen, and can be read in several ways. */
export class Unknown {
  z = 0;
  /** The same as a share in (0, 1). */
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

  /** One of 0 to `count - 1`; -1 if `count` is 0. With a `bias` above 1 the first are likelier. */
  pick(count: number, bias = 1): number {
    return Math.min(count - 1, Math.floor(this.share ** bias * count));
  }
}

/** Unknowns that one step of sampling changes together. */
export type Move = readonly Unknown[];

export const unknowns = (count: number): Unknown[] => Array.from({ length: count }, () => new Unknown());

export function unknownsNamed<Name extends string>(...names: Name[]): Record<Name, Unknown> {
  return Object.fromEntries(names.map((name) => [name, new Unknown()])) as Record<Name, Unknown>;
}

/** A move for each by itself. */
export const singly = (...all: Unknown[]): Move[] => all.map((unknown) => [unknown]);
