import { mean, type Configuration } from 'mapek/plugin';
import { Design, type Term } from './design.js';
import type { SearchSpace } from './search-space.js';

/** Another application, fitted on the target job's search space. */
export interface SourceTask {
  /** One curve for each of the application's common inputs: the log runtime of a configuration. */
  sourceCurves: ((configuration: Configuration) => number)[];
  /** The names of the factors that its runs varied. */
  varied: ReadonlySet<string>;
}

const MAX_CACHED = 20_000;

/** The source tasks' log runtimes over a search space. */
export class TransferPrior {
  private readonly all: SourceTask['sourceCurves'];
  private readonly cache = new Map<number, number[]>();
  /** Tells configurations apart, whatever their inputs. */
  private readonly keys: Design;

  constructor(
    private readonly sourceTasks: readonly SourceTask[],
    space: SearchSpace,
  ) {
    this.keys = new Design([], space);
    this.all = sourceTasks.flatMap(({ sourceCurves }) => sourceCurves);
  }

  get count(): number {
    return this.all.length;
  }

  areFrom(sourceTasks: readonly SourceTask[]): boolean {
    return (
      sourceTasks.length === this.sourceTasks.length &&
      sourceTasks.every((sourceTask) => this.sourceTasks.includes(sourceTask))
    );
  }

  /** Whether most source tasks varied all the factors of a term. */
  covers({ factors }: Term): boolean {
    const measuring = this.sourceTasks.filter(({ varied }) =>
      factors.every(({ name, role }) => role !== 'input' && varied.has(name)),
    );
    return factors.length > 0 && 2 * measuring.length > this.sourceTasks.length;
  }

  /** The log runtime on each source curve, followed by their mean. */
  at(configuration: Configuration): number[] {
    const key = this.keys.keyOf(configuration);
    let values = this.cache.get(key);
    if (!values) {
      values = this.all.map((sourceCurve) => sourceCurve(configuration));
      values.push(mean(values));
      if (this.cache.size >= MAX_CACHED) this.cache.clear();
      this.cache.set(key, values);
    }
    return values;
  }
}
