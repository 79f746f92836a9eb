import { LRUCache } from 'lru-cache';
import { mean, sum, type Configuration } from 'mapek/plugin';
import { Design, type Term } from './design.js';
import type { ModelInput, Observation } from './observation.js';
import { PRIORS } from './priors.js';
import type { SearchSpace } from './search-space.js';

/** Another application, fitted on the target job's search space. */
export interface SourceTask {
  fit: {
    extendTo(runs: readonly Observation[]): boolean;
    /** The log runtime of a configuration with the inputs of `setting`. */
    sourceCurve(configuration: Configuration, setting: ModelInput): number;
  };
  /** The application's common inputs. Each gives one source curve. */
  settings: ModelInput[];
  /** The names of the factors that its runs varied. */
  varied: ReadonlySet<string>;
}

const MAX_CACHED = 20_000;

/** The source tasks' log runtimes over a search space. */
export class TransferPrior {
  readonly count: number;
  /** The source curves' weight is a uniform draw to this power. The more their shapes differ, the higher it is. */
  readonly distrust: number;
  private readonly cache = new LRUCache<number, number[]>({ maxSize: MAX_CACHED, sizeCalculation: () => 1 });
  /** Tells configurations apart, whatever their inputs. */
  private readonly keys: Design;

  constructor(
    private readonly sources: readonly SourceTask[],
    space: SearchSpace,
  ) {
    this.keys = new Design([], space);
    this.count = sources.flatMap(({ settings }) => settings).length;
    const { perSd, max, sd } = PRIORS.transfer.distrust;
    const corners = space.corners.map((corner) => this.at(corner));
    const variances = Array.from({ length: this.count }, (_, i) => {
      const differences = corners.map((values) => values[i]! - values.at(-1)!);
      return mean(differences.map((difference) => difference ** 2)) - mean(differences) ** 2;
    });
    this.distrust = Math.min(max, perSd * Math.sqrt((sd ** 2 + sum(variances)) / this.count));
  }

  isFrom(sources: readonly SourceTask[]): boolean {
    return sources.length === this.sources.length && sources.every((source) => this.sources.includes(source));
  }

  /** Whether most source tasks varied all the factors of a term. */
  covers({ factors }: Term): boolean {
    const measuring = this.sources.filter(({ varied }) =>
      factors.every(({ name, isSetting }) => !isSetting && varied.has(name)),
    );
    return factors.length > 0 && 2 * measuring.length > this.sources.length;
  }

  /** The log runtime on each source curve, followed by their mean. */
  at(configuration: Configuration): number[] {
    const key = this.keys.keyOf(configuration);
    let values = this.cache.get(key);
    if (!values) {
      values = this.sources.flatMap(({ fit, settings }) =>
        settings.map((each) => fit.sourceCurve(configuration, each)),
      );
      values.push(mean(values));
      this.cache.set(key, values);
    }
    return values;
  }
}
