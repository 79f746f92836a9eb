import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { Configuration, Grid, Job, Model, Predictor, Run } from 'mapek/plugin';
import { RunHistory, type CachedFit } from './run-history.js';
import { selectSourceTasks, fitSourceTask } from './source-tasks.js';
import type { Effort, Fit } from './fit.js';
import { TransferPrior, type SourceTask } from './transfer-prior.js';
import { summariseSpace, type SearchSpace } from './search-space.js';
import type { ModelInput } from './observation.js';
import { runToCompletion, type Resumable } from './resumable.js';

/** Transfer learning is skipped for an application with more runs than this. */
const MAX_RUNS_FOR_TRANSFER = 100;
const MAX_FITS = 200;

/** A long history gives a narrow posterior, which needs fewer draws. */
function effortFor(runs: number): Effort {
  const curves = Math.max(8, Math.min(64, Math.floor(3200 / runs)));
  return { sampled: 40, curves, steps: 2400 + 150 * curves };
}

/** A Bayesian performance model that needs no formula. See docs/model.md. */
export class DefaultModel implements Model {
  private readonly applications = new Map<string, RunHistory>();
  private readonly fits = new LRUCache<string, CachedFit>({ max: MAX_FITS });
  private readonly serial = pLimit(1);

  learn(run: Run): void {
    const application = this.applications.get(run.application) ?? new RunHistory(run.application);
    this.applications.set(run.application, application);
    application.learn(run);
  }

  async forJob(job: Job, grids: readonly Grid[]): Promise<Predictor> {
    const { name, version } = job.application;
    const fit = await this.serial(() => runToCompletion(this.fitFor(name, summariseSpace(job, grids))));
    const toInput = ({ resource, parameters }: Configuration): ModelInput => ({ resource, parameters, version });
    return Object.assign((configuration: Configuration) => fit.estimate(toInput(configuration)), {
      quickEstimate: (configuration: Configuration) => fit.quickEstimate(toInput(configuration)),
      tried: () => fit.tried(),
    });
  }

  private *fitFor(name: string, space: SearchSpace): Resumable<Fit> {
    const application = this.applications.get(name) ?? new RunHistory(name);
    const wantsTransfer = application.runs.length <= MAX_RUNS_FOR_TRANSFER && space.corners.length > 1;
    const sourceTasks = wantsTransfer ? yield* this.sourceTasksFor(name, space) : [];
    const key = `own\0${name}\0${space.key}`;
    const fitted = this.fits.get(key);
    let transfer = fitted?.fit.transfer;
    if (sourceTasks.length ? !transfer?.areFrom(sourceTasks) : transfer) {
      transfer = sourceTasks.length ? new TransferPrior(sourceTasks, space) : undefined;
    } else if (fitted && application.refresh(fitted)) return this.keep(key, fitted).fit;
    return this.keep(key, yield* application.fit(space, effortFor(application.runs.length), { transfer })).fit;
  }

  private *sourceTasksFor(name: string, space: SearchSpace): Resumable<SourceTask[]> {
    const others = [...this.applications.values()].filter((other) => other.name !== name);
    const chosen = yield* selectSourceTasks(others, space);
    const sourceTasks: SourceTask[] = [];
    for (const other of chosen) {
      const key = `sourceTask\0${other.name}\0${space.key}`;
      const known = this.fits.get(key);
      const fitted = known && other.refresh(known) ? known : yield* fitSourceTask(other, space, chosen.length);
      sourceTasks.push(this.keep(key, fitted).sourceTask!);
    }
    return sourceTasks;
  }

  private keep(key: string, fitted: CachedFit): CachedFit {
    this.fits.set(key, fitted);
    return fitted;
  }
}
