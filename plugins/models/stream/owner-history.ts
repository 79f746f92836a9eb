import type { Run } from 'mapek/plugin';
import type { Calibration } from './calibration.js';
import { Features, type StreamQuery } from './features.js';
import { MEMORY, RUNTIME } from './priors.js';
import { RunSeries, type DensityForecast } from './series.js';
import type { Measurement } from './similarity.js';

export type Quantity = 'runtimeS' | 'memoryGib';

/** An attempt that has not ended. */
export type RunningQuery = StreamQuery & { elapsedS: number };

const MIN_RUNTIME_S = 1e-3;
/** The chance of failure starts at `prior`, which counts as one run, and is a mean over about `runs` runs. */
const FAILURE = { prior: 0.02, runs: 50 };

/** The state that is learnt from one owner's runs of one application. */
export class OwnerHistory {
  readonly series: Record<Quantity, RunSeries>;
  runs = 0;
  successes = 0;
  failure = FAILURE.prior;
  /** Whether every runtime so far was in whole seconds, as schedulers record them. */
  hasWholeSeconds = true;
  private readonly features = new Features();
  private lastSuccessS = 0;

  constructor(
    readonly owner: string,
    site: Record<Quantity, Calibration>,
  ) {
    this.series = {
      runtimeS: new RunSeries(RUNTIME, this.features.list, site.runtimeS),
      memoryGib: new RunSeries(MEMORY, this.features.list, site.memoryGib),
    };
  }

  learn(run: Run): void {
    const { status, runtimeS, peakMemoryGib, peakIsLowerBound = false, waitS = 0, endedAtS } = run;
    const isStopped = status !== 'succeeded';
    this.runs++;
    this.failure += (Number(isStopped) - this.failure) / Math.min(this.runs + 1, FAILURE.runs);
    if (status === 'failed') return;
    if (!isStopped) [this.successes, this.lastSuccessS] = [this.successes + 1, runtimeS];

    this.hasWholeSeconds &&= Number.isInteger(runtimeS);
    const features = this.features.learn(run);
    const submittedAtS = endedAtS - runtimeS - waitS;
    // A run that was stopped early must not be weighted as a short one.
    const logRuntime = logSeconds(Math.max(runtimeS, this.lastSuccessS));
    const observe = (quantity: Quantity, logValue: number, isCensored: boolean): void =>
      this.series[quantity].learn(
        { features, logValue, isCensored, logRuntime, endedAtS, previous: NaN },
        submittedAtS,
      );
    if (status !== 'out-of-memory') observe('runtimeS', logSeconds(runtimeS), isStopped);
    if (peakMemoryGib) observe('memoryGib', Math.log(peakMemoryGib), isStopped || peakIsLowerBound);
  }

  forecast(query: StreamQuery, running: readonly RunningQuery[]): Record<Quantity, DensityForecast | undefined> {
    const features = this.features.encode(query);
    const bounds = running.map((attempt): Measurement => {
      const [features, logValue] = [this.features.encode(attempt), logSeconds(attempt.elapsedS)];
      return { features, logValue, isCensored: true, logRuntime: logValue, endedAtS: Infinity, previous: NaN };
    });
    return {
      runtimeS: this.series.runtimeS.forecast(features, bounds),
      memoryGib: this.series.memoryGib.forecast(features),
    };
  }
}

const logSeconds = (seconds: number): number => Math.log(Math.max(seconds, MIN_RUNTIME_S));
