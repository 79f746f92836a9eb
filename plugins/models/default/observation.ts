import type { Configuration, Run, RunStatus } from 'mapek/plugin';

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
  cpuS: number | undefined;
  owner: string | undefined;
  endedAtS: number;
}

const MIN_RUNTIME_S = 1e-3;

export function toObservation(run: Run): Observation {
  const { resource, parameters, version, status, runtimeS, peakMemoryGib, cpuS, owner, endedAtS } = run;
  const [logRuntime, isWhole] = [Math.log(Math.max(runtimeS, MIN_RUNTIME_S)), Number.isInteger(runtimeS)];
  return { resource, parameters, version, status, logRuntime, isWhole, peakMemoryGib, cpuS, owner, endedAtS };
}
