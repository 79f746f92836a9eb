import type { Job } from '../../descriptors/index.js';
import type { Run } from '../knowledge/run.js';
import type { Configuration } from './configuration.js';
import type { Distribution } from './distribution.js';
import type { Grid } from './grid.js';

export interface Estimate {
  /** The runtime if the run succeeds; for a parameter study, that of its slowest part. */
  runtimeS: Distribution;
  /** The peak memory of one node. Missing while nothing is known of it. */
  memoryGib?: Distribution;
  /** The chance that the run fails. Missing counts as 0. */
  failure?: number;
  /** How many runs of this application stand behind the estimate. With none it is labelled a guess. */
  runs: number;
}

export type Predictor = (configuration: Configuration) => Estimate;

/**
 * A performance model. Its state is a cache: the controller makes a new model and replays the history whenever
 * runs are forgotten.
 */
export interface Model {
  /** Called once for each run, an application's oldest first. Must be quick: leave the fitting to `forJob`. */
  learn(run: Run): void;
  /** Called once a plan. Returns nothing to leave this job to the model registered before it. */
  forJob(job: Job, grids: readonly Grid[]): Predictor | undefined;
}
