import FlatQueue from 'flatqueue';
import { TimeSlice, intervalOf, type Interval, type Model, type Run } from '../../../core/index.js';
import type { Jobs } from './jobs.js';

/** What the model said of a run before it had seen it, and what was then measured. */
export interface BacktestPrediction {
  endedAtS: number;
  /** How many runs of the application the model had learnt. */
  known: number;
  runtimeS: number;
  predictedS: Interval;
  /** The runtime of the application's latest successful run: what one would expect with no model. */
  previousS: number;
  peakMemoryGib?: number;
  predictedGib?: Interval;
}

/** How many runs are read before they are learnt. A job that outlasts more is predicted knowing the surplus. */
const LOOKAHEAD = 20_000;

/** A failed run's time is no runtime, and no error can be a share of 0 s. */
export const isScorable = ({ status, runtimeS }: Run): boolean => status === 'succeeded' && runtimeS > 0;

/** Where a run tells when it was submitted, runs that ended after that must not help: its plan could not know them. */
const plannedAtS = ({ endedAtS, runtimeS, waitS }: Run): number =>
  waitS === undefined ? Infinity : endedAtS - runtimeS - waitS;

/** Teaches a fresh model a history in the order in which its runs ended, and asks about runs before they are learnt. */
export class Replay {
  readonly predictions = new Map<string, BacktestPrediction[]>();
  private readonly learnt = new Map<string, { runs: number; lastS: number }>();
  private readonly asked = new Set<Run>();
  private readonly byPlanning = new FlatQueue<Run>();
  private readonly unlearnt: Run[] = [];

  constructor(
    private readonly model: Model,
    private readonly jobs: Jobs,
  ) {}

  add(run: Run, isAsked: boolean): void {
    this.unlearnt.push(run);
    if (!isAsked) return;
    this.asked.add(run);
    this.byPlanning.push(run, plannedAtS(run));
  }

  /** Works through what was added: all of it at the end, and until then all but the latest. */
  async advance(isEnd: boolean): Promise<void> {
    const slice = new TimeSlice();
    for (const run of this.unlearnt.splice(0, this.unlearnt.length - (isEnd ? 0 : LOOKAHEAD))) {
      while ((this.byPlanning.peekValue() ?? Infinity) < run.endedAtS) {
        await this.ask(this.byPlanning.pop()!);
        if (slice.isDue) await slice.yield();
      }
      if (this.asked.has(run)) await this.ask(run);
      this.learn(run);
      if (slice.isDue) await slice.yield();
    }
  }

  private async ask(run: Run): Promise<void> {
    const { application, resource, endedAtS, runtimeS, peakMemoryGib } = run;
    const before = this.learnt.get(application);
    if (!this.asked.delete(run) || !before) return;
    const { job, grids } = await this.jobs.of(run);
    const predictor = await this.model.forJob(job, grids);
    if (!predictor) return;
    const estimate = predictor({ resource, parameters: { nodes: 1, ...run.parameters } });
    if (!this.predictions.has(application)) this.predictions.set(application, []);
    this.predictions.get(application)!.push({
      endedAtS,
      known: before.runs,
      runtimeS,
      predictedS: intervalOf(estimate.runtimeS),
      previousS: before.lastS,
      peakMemoryGib,
      predictedGib: estimate.memoryGib && intervalOf(estimate.memoryGib),
    });
  }

  private learn(run: Run): void {
    this.model.learn(run);
    if (!isScorable(run)) return;
    const runs = (this.learnt.get(run.application)?.runs ?? 0) + 1;
    this.learnt.set(run.application, { runs, lastS: run.runtimeS });
  }
}
