import type { Interval } from '../../distributions.js';
import type { Configuration } from '../../knowledge/configuration.js';
import type { Plan } from '../plan/plan.js';

export interface DryRunOptions {
  /** How many of the leading candidates to try. Default 5. */
  top?: number;
  /** How many times to run each. Default 500. */
  draws?: number;
  owner?: string;
  signal?: AbortSignal;
}

export type IntervalWithMean = Interval & { mean: number };

/** The simulated outcomes of a job that starts on one candidate, retries included. */
export interface DryRunCandidate {
  configuration: Configuration;
  utility: number;
  /** `runtimeS` and `timeS` are over the draws that succeeded, unless none did. */
  runtimeS: IntervalWithMean;
  timeS: IntervalWithMean;
  cost?: IntervalWithMean;
  energyKwh?: IntervalWithMean;
  /** The shares of draws that succeeded, did so within the job's deadline, and kept to its budget. */
  success: number;
  withinDeadline?: number;
  withinBudget?: number;
  meanAttempts: number;
  /** The draws behind `timeS` and `cost`, each sorted. */
  samples: { timeS: number[]; cost: number[] };
}

export interface DryRun extends Pick<Plan, 'goal' | 'costUnit' | 'tunable' | 'warnings'> {
  /** In the plan's order. */
  candidates: DryRunCandidate[];
  draws: number;
  /** How many real runs the estimates are based on. With none, the dry run only repeats a guess. */
  runs: number;
  guess: boolean;
}

/** The simulated behaviour of one part, if no limit or cancel stops it. */
export interface Behaviour {
  runtimeS: number;
  memoryGib?: number;
  /** Whether it exits with an error, after `runtimeS`. */
  fails?: boolean;
  /** The wait behind other people's jobs, before it queues for our cores. */
  waitS?: number;
  bootS?: number;
}
