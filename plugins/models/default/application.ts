import type { Run } from 'mapek/plugin';
import { Fit, type Effort } from './fit.js';
import type { Donor, Lessons } from './lessons.js';
import type { Scope } from './scope.js';
import type { Sample } from './trial.js';
import type { Work } from './work.js';

const RUNS_KEPT = 1000;
const SHORTEST_S = 1e-3;

/** A fit, and how many of its application's runs it has met. */
export interface Fitted {
  fit: Fit;
  learnt: number;
  /** Set where it was fitted to teach another application. */
  donor?: Donor;
}

/** The latest runs of one application, oldest first. */
export class Application {
  readonly runs: Sample[] = [];
  private learnt = 0;
  /** A fit that has met fewer runs than this missed one that was learnt out of order. */
  private inOrderSince = 0;

  constructor(readonly name: string) {}

  learn({ resource, parameters, version, status, runtimeS, peakMemoryGib, endedAtS }: Run): void {
    const logRuntime = Math.log(Math.max(runtimeS, SHORTEST_S));
    const at = this.runs.findLastIndex((run) => run.endedAtS <= endedAtS) + 1;
    this.learnt++;
    if (at < this.runs.length) this.inOrderSince = this.learnt;
    const isWhole = Number.isInteger(runtimeS);
    this.runs.splice(at, 0, { resource, parameters, version, status, logRuntime, isWhole, peakMemoryGib, endedAtS });
    if (this.runs.length > RUNS_KEPT) this.runs.shift();
  }

  /** Teaches a fit the runs that it has not met, or says with false that it is time for a new one. */
  refresh(fitted: Fitted): boolean {
    const news = this.learnt - fitted.learnt;
    if (fitted.learnt < this.inOrderSince || news > this.runs.length) return false;
    fitted.learnt = this.learnt;
    return this.runs.slice(this.runs.length - news).every((run) => fitted.fit.absorb(run));
  }

  *fit(
    scope: Scope,
    effort: Effort,
    { latest = RUNS_KEPT, lessons }: { latest?: number; lessons?: Lessons },
  ): Work<Fitted> {
    const { learnt } = this;
    return { learnt, fit: yield* Fit.of(this.runs.slice(-latest), scope, effort, lessons) };
  }
}
