import type { Configuration } from '../../../core/index.js';
import { Design, type Term } from './design.js';
import type { Fit } from './fit.js';
import type { Scope } from './scope.js';
import type { Trial } from './trial.js';

/** Another application, fitted on this job's space. */
export interface Donor {
  fit: Fit;
  /** A run for each of its inputs that is to serve as a lesson. */
  settings: Trial[];
  /** The factors that its runs varied. */
  varied: ReadonlySet<string>;
}

const MOST_REMEMBERED = 20_000;

/** What other applications take on each configuration of a space, each against its own average. */
export class Lessons {
  private readonly sources: { fit: Fit; setting: Trial; average: number }[];
  private readonly remembered = new Map<number, number[]>();
  /** Tells configurations apart, whatever their inputs. */
  private readonly keys: Design;

  constructor(
    readonly donors: readonly Donor[],
    scope: Scope,
  ) {
    this.keys = new Design([], scope);
    this.sources = donors.flatMap(({ fit, settings }) =>
      settings.map((setting) => {
        const sum = scope.corners.reduce((total, corner) => total + fit.lesson(corner, setting), 0);
        return { fit, setting, average: sum / scope.corners.length };
      }),
    );
  }

  get count(): number {
    return this.sources.length;
  }

  /** Whether most of the donors have measured what a term stands for. */
  covers({ factors }: Term): boolean {
    const measuring = this.donors.filter(({ varied }) =>
      factors.every(({ name, role }) => role !== 'input' && varied.has(name)),
    );
    return factors.length > 0 && 2 * measuring.length > this.donors.length;
  }

  /** A log runtime for each source, and last their mean. */
  at(configuration: Configuration): number[] {
    const { key } = this.keys.locate(configuration);
    let values = this.remembered.get(key);
    if (!values) {
      values = this.sources.map(({ fit, setting, average }) => fit.lesson(configuration, setting) - average);
      values.push(values.reduce((sum, value) => sum + value) / values.length);
      if (this.remembered.size >= MOST_REMEMBERED) this.remembered.clear();
      this.remembered.set(key, values);
    }
    return values;
  }
}
