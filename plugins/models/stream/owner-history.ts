import type { Run } from 'mapek/plugin';
import type { Calibration } from './calibration.js';
import { Features, type StreamQuery } from './features.js';
import { MEMORY, RUNTIME } from './priors.js';
import { Series, type Forecast } from './series.js';
import type { Observation } from './similarity.js';

export type Quantity = 'runtimeS' | 'memoryGib';

/** An attempt that has not ended. */
export type RunningQuery = StreamQuery & { elapsedS: number };

const MIN_RUNTIME_S = 1e-3;
/** The chance of failure starts at `prior`, which counts as one run, and is a mean over about `runs` runs. */
const FAILURE = { prior: 0.02, runs: 50 };

/** What one owner's runs of one application have taught. */
export class OwnerHistory {
  readonly series: Record<Quantity, Series>;
  runs = 0;
  successes = 0;
  failure = FAILURE.prior;
  private readonly features = new Features();

  constructor(site: Record<Quantity, Calibration>) {
    this.series = {
      runtimeS: new Series(RUNTIME, this.features.list, site.runtimeS),
      memoryGib: new Series(MEMORY, this.features.list, site.memoryGib),
    };
  }

  learn(run: Run): void {
    const { status, runtimeS, peakMemoryGib, peakIsLowerBound = false, waitS = 0, endedAtS } = run;
    const hasSucceeded = status === 'succeeded';
    this.runs++;
    if (hasSucceeded) this.successes++;
    this.failure += (Number(!hasSucceeded) - this.failure) / Math.min(this.runs + 1, FAILURE.runs);
    if (status === 'failed') return;

    const features = this.features.learn(run);
    const submittedAtS = endedAtS - runtimeS - waitS;
    if (status !== 'out-of-memory') {
      this.series.runtimeS.learn(observe(features, runtimeS, !hasSucceeded, run), submittedAtS);
    }
    if (peakMemoryGib) {
      this.series.memoryGib.learn(
        observe(features, peakMemoryGib, !hasSucceeded || peakIsLowerBound, run),
        submittedAtS,
      );
    }
  }

  forecast(query: StreamQuery, running: readonly RunningQuery[]): Record<Quantity, Forecast | undefined> {
    const features = this.features.encode(query);
    const bounds = running.map((attempt) =>
      observe(this.features.encode(attempt), attempt.elapsedS, true, {
        runtimeS: attempt.elapsedS,
        endedAtS: Infinity,
      }),
    );
    return {
      runtimeS: this.series.runtimeS.forecast(features, bounds),
      memoryGib: this.series.memoryGib.forecast(features),
    };
  }
}

function observe(
  features: number[],
  value: number,
  isCensored: boolean,
  { runtimeS, endedAtS }: Pick<Run, 'runtimeS' | 'endedAtS'>,
): Observation {
  const logRuntime = Math.log(Math.max(runtimeS, MIN_RUNTIME_S));
  return { features, logValue: Math.log(value || MIN_RUNTIME_S), isCensored, logRuntime, endedAtS, previous: NaN };
}
