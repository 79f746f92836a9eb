import type { Configuration, RunStatus } from 'mapek/plugin';

/** The predictors of a run: all that is known before it starts. */
export interface ModelInput extends Configuration {
  version?: string | undefined;
  /** Whether the run precedes the latest change point. */
  isOld?: boolean;
}

/** The predictors and the measured outcome of a run. */
export interface Observation extends ModelInput {
  status: RunStatus;
  logRuntime: number;
  /** Whether the runtime is in whole seconds, as schedulers give it. */
  isWhole: boolean;
  peakMemoryGib: number | undefined;
  endedAtS: number;
}
