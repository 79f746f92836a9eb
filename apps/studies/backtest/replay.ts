import FlatQueue from 'flatqueue';
import { TimeSlice, intervalOf, type Interval, type Model, type Run } from '../../../core/index.js';
import type { InferredJobs } from './inferred-jobs.js';

/** The prediction for a run, made before the run was learnt, and its measurements. */
export interface BacktestPrediction {
  endedAtS: number;
  /** How many runs of the application the model had learnt. */
  known: number;
  runtimeS: number;
  predictedS: Interval;
  /** The baseline's prediction: the runtime of the application's latest successful run. */
  previousS: number;
  peakMemoryGib?: number;
  predictedGib?: Interval;
}

/** How many runs are read ahead. If more end during one job, the model has learnt the excess when it predicts that job. */
const LOOKAHEAD = 20_000;

/** A failed run's duration is not a runtime, and a relative error is undefined for 0 s. */
export const isScorable = ({ status, runtimeS }: Run): boolean => status === 'succeeded' && runtimeS > 0;

/** When the run was submitted, if its wait is known. Runs that ended later must not inform its prediction. */
const submittedAtS = ({ endedAtS, runtimeS, waitS }: Run): number =>
  waitS === undefined ? Infinity : endedAtS - runtimeS - waitS;

/** Feeds a history to a fresh model in order of end time, and predicts chosen runs before they are learnt. */
export class HistoryReplay {
  readonly predictions = new Map<string, BacktestPrediction[]>();
  private readonly learnt = new Map<string, { runs: number; lastS: number }>();
  private readonly unpredicted = new Set<Run>();
  private readonly bySubmission = new FlatQueue<Run>();
  private readonly unlearnt: Run[] = [];

  constructor(
    private readonly model: Model,
    private readonly jobs: InferredJobs,
  ) {}

  add(run: Run, isPredicted: boolean): void {
    this.unlearnt.push(run);
    if (!isPredicted) return;
    this.unpredicted.add(run);
    this.bySubmission.push(run, submittedAtS(run));
  }

  /** Predicts and learns the added runs: all of them if `isEnd`, otherwise all but the latest `LOOKAHEAD`. */
  async advance(isEnd: boolean): Promise<void> {
    const slice = new TimeSlice();
    for (const run of this.unlearnt.splice(0, this.unlearnt.length - (isEnd ? 0 : LOOKAHEAD))) {
      while ((this.bySubmission.peekValue() ?? Infinity) < run.endedAtS) {
        await this.predict(this.bySubmission.pop()!);
        if (slice.isDue) await slice.yield();
      }
      if (this.unpredicted.has(run)) await this.predict(run);
      this.learn(run);
      if (slice.isDue) await slice.yield();
    }
  }

  private async predict(run: Run): Promise<void> {
    const { application, owner = '', resource, endedAtS, runtimeS, peakMemoryGib } = run;
    const before = this.learnt.get(application);
    if (!this.unpredicted.delete(run) || !before) return;
    const { job, grids } = await this.jobs.infer(run);
    const configuration = { resource, parameters: { nodes: 1, ...run.parameters } };
    const predictor = await this.model.forJob(job, grids, { owner, configuration, running: () => [] });
    if (!predictor) return;
    const estimate = predictor(configuration);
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
