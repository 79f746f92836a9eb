import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { Configuration, Grid, Job, Model, ModelContext, Predictor, Run } from 'mapek/plugin';
import { Fit, type Effort } from './fit.js';
import { toObservation, type ModelInput, type Observation } from './observation.js';
import { runToCompletion, type Resumable } from './resumable.js';
import { dissimilarOwners, withoutInputFailures } from './run-selection.js';
import { summariseSpace, type SearchSpace } from './search-space.js';
import { fitSourceTask, selectSourceTasks } from './source-tasks.js';
import { TransferPrior, type SourceTask } from './transfer-prior.js';

const MAX_RUNS = 1000;
/** Transfer learning is skipped for an application with more runs than this. */
const MAX_RUNS_FOR_TRANSFER = 100;
const MAX_FITS = 200;

/**
 * The first experiments depend on the posterior's tails, which need as many draws as the size of the space allows. A
 * long history gives a narrow posterior, which needs few.
 */
function effortFor(runs: number, { isSmall }: SearchSpace): Effort {
  const curves = Math.max(8, Math.min(isSmall ? 384 : 128, Math.floor(3200 / runs)));
  return { sampled: 40, curves, steps: 2400 + 150 * Math.min(64, curves) };
}

/** A Bayesian performance model that needs no formula. See docs/model.md. */
export class DefaultModel implements Model {
  /** Each application's latest runs, oldest first. */
  private readonly histories = new Map<string, Observation[]>();
  private readonly fits = new LRUCache<string, Fit>({ max: MAX_FITS });
  private readonly sourceTasks = new LRUCache<string, SourceTask>({ max: MAX_FITS });
  private readonly serial = pLimit(1);

  learn(run: Run): void {
    const runs = this.histories.get(run.application) ?? [];
    this.histories.set(run.application, runs);
    runs.splice(runs.findLastIndex(({ endedAtS }) => endedAtS <= run.endedAtS) + 1, 0, toObservation(run));
    if (runs.length > MAX_RUNS) runs.shift();
  }

  async forJob(job: Job, grids: readonly Grid[], { owner }: ModelContext): Promise<Predictor> {
    const { name, version } = job.application;
    const fit = await this.serial(() => runToCompletion(this.fitFor(name, summariseSpace(job, grids), owner)));
    const toInput = ({ resource, parameters }: Configuration): ModelInput => ({ resource, parameters, version });
    return Object.assign((configuration: Configuration) => fit.estimate(toInput(configuration)), {
      quickEstimate: (configuration: Configuration) => fit.quickEstimate(toInput(configuration)),
      tried: () => fit.tried(),
    });
  }

  private *fitFor(name: string, space: SearchSpace, owner: string | undefined): Resumable<Fit> {
    // A copy, since `learn` may be called while the fit yields.
    const runs = withoutInputFailures([...(this.histories.get(name) ?? [])], space);
    const pooled = yield* this.cachedFit(name, [], runs, space);
    const excluded = dissimilarOwners(owner, runs, pooled, space);
    if (!excluded.length) return pooled;
    const similar = runs.filter((run) => !excluded.includes(run.owner));
    return yield* this.cachedFit(name, excluded, similar, space);
  }

  private *cachedFit(
    name: string,
    excluded: unknown[],
    runs: readonly Observation[],
    space: SearchSpace,
  ): Resumable<Fit> {
    const wantsTransfer = runs.length <= MAX_RUNS_FOR_TRANSFER && space.corners.length > 1;
    const sources = wantsTransfer ? yield* this.sourceTasksFor(name, space) : [];
    const key = JSON.stringify([name, excluded]) + space.key;
    const cached = this.fits.get(key);
    const hasSameSources = cached?.transfer ? cached.transfer.isFrom(sources) : !sources.length;
    if (hasSameSources && cached?.extendTo(runs)) return cached;
    const transfer = hasSameSources ? cached?.transfer : sources.length ? new TransferPrior(sources, space) : undefined;
    this.fits.delete(key);
    const fit = yield* Fit.of(runs, space, effortFor(runs.length, space), transfer);
    this.fits.set(key, fit);
    return fit;
  }

  private *sourceTasksFor(name: string, space: SearchSpace): Resumable<SourceTask[]> {
    const others = [...this.histories].filter(([other]) => other !== name);
    const chosen = yield* selectSourceTasks(others, space);
    const sources: SourceTask[] = [];
    for (const [other, runs] of chosen) {
      const key = JSON.stringify(other) + space.key;
      const cached = this.sourceTasks.get(key);
      const source = cached?.fit.extendTo(runs) ? cached : yield* fitSourceTask(runs, space, chosen.length);
      this.sourceTasks.set(key, source);
      sources.push(source);
    }
    return sources;
  }
}
