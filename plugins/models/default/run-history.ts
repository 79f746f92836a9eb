import type { Run } from 'mapek/plugin';
import { Fit, type Effort } from './fit.js';
import type { SourceTask, TransferPrior } from './transfer-prior.js';
import type { SearchSpace } from './search-space.js';
import type { Observation } from './observation.js';
import type { Resumable } from './resumable.js';

const MAX_RUNS = 1000;
const MIN_RUNTIME_S = 1e-3;

/** A cached fit, and the number of the application's runs that it includes. */
export interface CachedFit {
  fit: Fit;
  learnt: number;
  /** Set if the fit serves as a source task for another application. */
  sourceTask?: SourceTask;
}

/** The latest runs of one application, oldest first. */
export class RunHistory {
  readonly runs: Observation[] = [];
  private learnt = 0;
  /** A fit that includes fewer runs than this is stale: a run has since arrived out of order. */
  private inOrderSince = 0;

  constructor(readonly name: string) {}

  learn({ resource, parameters, version, status, runtimeS, peakMemoryGib, endedAtS }: Run): void {
    const logRuntime = Math.log(Math.max(runtimeS, MIN_RUNTIME_S));
    const at = this.runs.findLastIndex((run) => run.endedAtS <= endedAtS) + 1;
    this.learnt++;
    if (at < this.runs.length) this.inOrderSince = this.learnt;
    const isWhole = Number.isInteger(runtimeS);
    this.runs.splice(at, 0, { resource, parameters, version, status, logRuntime, isWhole, peakMemoryGib, endedAtS });
    if (this.runs.length > MAX_RUNS) this.runs.shift();
  }

  /** Adds the new runs to a cached fit. Returns false if a full refit is needed. */
  refresh(fitted: CachedFit): boolean {
    const unseen = this.learnt - fitted.learnt;
    if (fitted.learnt < this.inOrderSince || unseen > this.runs.length) return false;
    fitted.learnt = this.learnt;
    return this.runs.slice(this.runs.length - unseen).every((run) => fitted.fit.add(run));
  }

  *fit(
    space: SearchSpace,
    effort: Effort,
    { latest = MAX_RUNS, transfer }: { latest?: number; transfer?: TransferPrior },
  ): Resumable<CachedFit> {
    const { learnt } = this;
    return { learnt, fit: yield* Fit.of(this.runs.slice(-latest), space, effort, transfer) };
  }
}
