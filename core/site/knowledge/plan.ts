import type { VmSpec } from '../model/index.js';

/** One thing to do to a site. Hosts and VMs are named, so that a plan can be stored. */
export type Action =
  | { type: 'place'; vm: string; host: string; spec: VmSpec }
  | { type: 'migrate'; vm: string; from: string; host: string }
  | { type: 'power-on' | 'power-off'; host: string };

export type StepStatus = 'pending' | 'running' | 'done' | 'skipped' | 'failed';

export type Step = Action & {
  reason: string;
  /** The power that it should save. The moves that empty a host share the saving of switching it off. */
  gainWatts: number;
  status: StepStatus;
  /** Why it was skipped or failed, or that it was done by hand. */
  note?: string;
};

/** The summary figures of a site. */
export interface SiteMetrics {
  hostsInUse: number;
  overloadedHosts: number;
  /** What all hosts draw, including empty ones that are on: measured, or else by their power curves. */
  watts: number;
  /** The part of `watts` that switching off every empty host would save. */
  savableWatts: number;
  /** The standard deviation of the available hosts' shares of allocated CPU. */
  imbalance: number;
}

/** `abandoned` ended with a step that was skipped or failed; `expired` was not applied in time. */
export type SitePlanStatus = 'recommended' | 'applying' | 'applied' | 'abandoned' | 'expired';

/** Steps in an order in which none overfills a host. With none, the policies see no useful action. */
export interface SitePlan {
  id: string;
  status: SitePlanStatus;
  policy: string;
  madeAtS: number;
  /** No step begins after this. */
  expiresAtS: number;
  endedAtS?: number;
  steps: Step[];
  /** The host that it empties for maintenance. */
  drains?: string;
  /** Waiting VMs that fit nowhere, or VMs that cannot leave the drained host. */
  unplaced: string[];
  /** Sentences about the problems that the plan leaves unsolved, such as overloaded hosts. */
  warnings: string[];
  before: SiteMetrics;
  expected: SiteMetrics;
  /** As measured when the plan had ended. */
  after?: SiteMetrics;
  /** The name of the objective that `utility` measures. */
  objective: string;
  /** Each in [0, 1]. The expected one includes the cost of the moves. */
  utility: { before: number; expected: number };
}
