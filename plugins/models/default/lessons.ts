import { mean, type Configuration } from 'mapek/plugin';
import { Design, type Term } from './design.js';
import type { Scope } from './scope.js';

/** Another application, fitted on this job's space. */
export interface Donor {
  /** Its log runtime on a configuration, for each of its inputs that is to serve as a lesson. */
  lessons: ((configuration: Configuration) => number)[];
  /** The names of the factors that its runs varied. */
  varied: ReadonlySet<string>;
}

const MAX_REMEMBERED = 20_000;

/** What other applications take on each configuration of a space. */
export class Lessons {
  private readonly all: Donor['lessons'];
  private readonly remembered = new Map<number, number[]>();
  /** Tells configurations apart, whatever their inputs. */
  private readonly keys: Design;

  constructor(
    private readonly donors: readonly Donor[],
    scope: Scope,
  ) {
    this.keys = new Design([], scope);
    this.all = donors.flatMap(({ lessons }) => lessons);
  }

  get count(): number {
    return this.all.length;
  }

  areFrom(donors: readonly Donor[]): boolean {
    return donors.length === this.donors.length && donors.every((donor) => this.donors.includes(donor));
  }

  /** Whether most of the donors have measured what a term stands for. */
  covers({ factors }: Term): boolean {
    const measuring = this.donors.filter(({ varied }) =>
      factors.every(({ name, role }) => role !== 'input' && varied.has(name)),
    );
    return factors.length > 0 && 2 * measuring.length > this.donors.length;
  }

  /** A log runtime for each lesson, and last their mean. */
  at(configuration: Configuration): number[] {
    const key = this.keys.keyOf(configuration);
    let values = this.remembered.get(key);
    if (!values) {
      values = this.all.map((lesson) => lesson(configuration));
      values.push(mean(values));
      if (this.remembered.size >= MAX_REMEMBERED) this.remembered.clear();
      this.remembered.set(key, values);
    }
    return values;
  }
}
