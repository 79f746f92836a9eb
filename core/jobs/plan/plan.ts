import type { Interval } from '../../distributions.js';
import type { Claim } from '../../knowledge/claim.js';
import type { Configuration } from '../../knowledge/configuration.js';
import type { Rejection } from '../analyze/rejections.js';
import type { ReadingStatus } from '../monitor/monitor.js';
import type { Limits } from './limits.js';

/** The predicted time, cost and memory of one configuration. */
export interface Prediction {
  configuration: Configuration;
  runtimeS: Interval;
  /** From submission to result: wait, boot, transfer and runtime. */
  timeS: Interval;
  waitS: number;
  /** Missing on a resource with no price, where others have one. */
  cost?: Interval;
  energyKwh?: Interval;
  memoryGib?: Interval;
  /** The chance that a run fails. */
  failure: number;
  /** How many runs of this application the estimate is based on. */
  runs: number;
  /** True where there are none. */
  guess: boolean;
  /** The limits that a run would get. */
  limits: Limits;
}

export interface Candidate extends Prediction {
  /** The expected loss, in the utility's own terms. Lower is better. */
  loss: number;
  /** In [0, 1]. Higher is better. */
  utility: number;
  claims: Claim[];
  /** Why it cannot start now. */
  deferred?: string;
  /** Set for an experiment: why the planner puts it first. */
  experiment?: string;
}

export interface Plan {
  best: Candidate;
  /** The leading candidates, in order of decision. */
  ranked: Candidate[];
  rejected: Rejection[];
  /** The candidates that no other beats on both time and cost, fastest first. */
  frontier: Candidate[];
  /** Why the winner won. */
  reasons: string[];
  warnings: string[];
  /** The utility's name or formula. */
  goal: string;
  costUnit: 'price' | 'core-hours';
  /** The parameters that there was a choice of. */
  tunable: string[];
  /** How many configurations the analyzers' shaping left. */
  size: number;
  readings: ReadingStatus[];
}
