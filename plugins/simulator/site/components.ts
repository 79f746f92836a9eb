import type { Lifecycle } from './lifecycle.js';
import type { VmScheduler } from './scheduler.js';
import type { SimulationState } from './state.js';

/** The parts of a run on which ticks, failures and control actions work. */
export interface RunComponents {
  state: SimulationState;
  scheduler: VmScheduler;
  lifecycle: Lifecycle;
}
