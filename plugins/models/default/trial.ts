import type { Configuration, RunStatus } from 'mapek/plugin';

/** All that is known of a run before it starts. */
export interface Trial extends Configuration {
  version?: string | undefined;
  /** Whether it came before the latest change in the application or its machines. */
  isOld?: boolean;
}

/** What the model keeps of a run. */
export interface Sample extends Trial {
  status: RunStatus;
  logRuntime: number;
  /** Whether the runtime is in whole seconds, as schedulers give it. */
  isWhole: boolean;
  peakMemoryGib: number | undefined;
  endedAtS: number;
}
