import type { VmSpec } from './model/index.js';

/** One thing to do to a site. Hosts and VMs go by name, so that a plan can be stored. */
export type Action =
  | { type: 'place'; vm: string; host: string; spec: VmSpec }
  | { type: 'migrate'; vm: string; from: string; host: string }
  | { type: 'power-on' | 'power-off'; host: string };

export type StepStatus = 'pending' | 'running' | 'done' | 'skipped' | 'failed';

export type Step = Action & {
  reason: string;
  /** The power that it should save. Moves that empty a host together share that host's. */
  gainWatts: number;
  status: StepStatus;
  /** Why it was skipped, or failed. */
  note?: string;
};

/** A site in a few figures. */
export interface Standing {
  hostsInUse: number;
  overloadedHosts: number;
  /** By the hosts' power curves, with an empty host counted as off. */
  watts: number;
  /** The standard deviation of the working hosts' shares of CPU given out. */
  imbalance: number;
}

/** `abandoned` ended with a step that was skipped or failed; `expired` was not applied in time. */
export type SitePlanStatus = 'recommended' | 'applying' | 'applied' | 'abandoned' | 'expired';

/** Steps in an order in which none overfills a host. With none, the site is best left alone. */
export interface SitePlan {
  id: string;
  status: SitePlanStatus;
  policy: string;
  madeAtS: number;
  /** No step begins after this. */
  expiresAtS: number;
  endedAtS?: number;
  steps: Step[];
  /** Waiting VMs that fit nowhere. */
  unplaced: string[];
  before: Standing;
  expected: Standing;
  /** As measured when the plan had ended. */
  after?: Standing;
  /** What the plan is judged by. */
  objective: string;
  /** Each in [0, 1]. That of the plan includes the cost of its moves. */
  utility: { before: number; expected: number };
}
