import type { Job } from '../../../descriptors/index.js';
import type { Distribution } from '../../distributions.js';
import type { Configuration } from '../../knowledge/configuration.js';
import type { Run } from '../../knowledge/run.js';
import type { Grid } from '../analyze/grid.js';

export interface Estimate {
  /** The runtime if the run succeeds; for a parameter study, that of its slowest part plus its merge. */
  runtimeS: Distribution;
  /** The peak memory of one node. Missing while nothing is known of it. */
  memoryGib?: Distribution;
  /** The chance that the run fails. Missing counts as 0. */
  failure?: number;
  /** How many runs of this application stand behind the estimate. With none it is labelled a guess. */
  runs: number;
  /**
   * The share of the variance of log runtime that is ignorance, which runs would remove, and not scatter between runs.
   * The planner experiments only where a model gives it.
   */
  learnable?: number;
  /** Set where the distributions' tails are checked against runs. Limits are then learnt from the first run on, and tighter. */
  isCalibrated?: boolean;
  /** The mean of peak memory times runtime over the owner's runs of any application. The limit rule prices a kill's delay by it. */
  meanGibS?: number;
}

/** A rough median and chance of failure. */
export interface QuickEstimate {
  runtimeS: number;
  failure: number;
}

/** A function will do. The methods only make large spaces faster to plan. */
export interface Predictor {
  (configuration: Configuration): Estimate;
  /** Much quicker than an estimate. */
  quickEstimate?(configuration: Configuration): QuickEstimate;
  /** Configurations that ran well, for a search to start from. */
  tried?(): Configuration[];
}

/** An attempt that has not ended. Its runtime is at least `elapsedS`. */
export type RunningAttempt = Configuration & { elapsedS: number };

export interface ModelContext {
  /** Whose job is planned. */
  owner: string;
  /** The owner's running attempts of this application, from an even sample of 64 of this controller's. */
  running(): RunningAttempt[];
  /** Set where only this configuration will be asked about. It need not be in the job's space. */
  configuration?: Configuration;
}

/**
 * A performance model. Its state is a cache: the controller makes a new model and replays the history whenever
 * runs are forgotten.
 */
export interface Model {
  /** Called once for each run, mostly an application's oldest first. Must be quick: leave the fitting to `forJob`. */
  learn(run: Run): void;
  /**
   * Called once a plan, with the job's space before any analyzer narrows it. Returns nothing to leave this job to the
   * model registered before it. A long fit must yield to the event loop, and `learn` may be called meanwhile.
   */
  forJob(
    job: Job,
    grids: readonly Grid[],
    context?: ModelContext,
  ): Predictor | undefined | Promise<Predictor | undefined>;
}
