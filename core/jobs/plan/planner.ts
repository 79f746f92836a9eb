import type { Job } from '../../../descriptors/index.js';
import type { Configuration } from '../../knowledge/configuration.js';
import type { Random } from '../../random.js';
import type { Grid } from '../analyze/grid.js';
import type { Estimate, Predictor } from '../learn/model.js';
import type { RunOutcome } from './utility.js';

export interface Choice {
  configuration: Configuration;
  estimate: Estimate;
  /** The expected loss of getting the job done this way, failures included. Lower is better. */
  loss: number;
  /** Set by a planner that puts a choice first in order to learn from it: the explanation for the user. */
  experiment?: string;
}

/** Everything that a planner may ask about one job. */
export interface PlanningProblem {
  job: Job;
  /** One for each resource that the analyzers left. */
  grids: readonly Grid[];
  /** How many more times such a job will run, this one included. */
  expectedRuns: number;
  /** How many choices are wanted. */
  top: number;
  /**
   * Whether a choice may be put first in order to learn from it. False for a retry, for a job with one attempt, and
   * where the operator has switched experiments off.
   */
  experiments: boolean;
  random: Random;
  /** Asks the analyzers. Rejections are counted for the plan's reasons, so ask once for each configuration. */
  admit(configuration: Configuration): boolean;
  predict: Predictor;
  /** A rough loss, much quicker than `weigh`; undefined if the configuration needs `weigh`. */
  quickLoss(configuration: Configuration): number | undefined;
  /** The loss of one run as a function of its runtime. */
  lossOf(configuration: Configuration): (runtimeS: number) => number;
  /** The time, cost and energy of one run as a function of its runtime. */
  outcomes(configuration: Configuration): (runtimeS: number) => RunOutcome;
  /** Set if the job has a deadline. */
  deadline?: {
    /** The required probability of meeting the deadline. */
    probability: number;
    chanceInTime(configuration: Configuration, estimate: Estimate): number;
    /** Like `weigh`, but ignores the deadline and counts no rejection. */
    weighAnyway(configuration: Configuration, estimate: Estimate): Choice | undefined;
  };
  /** The expected loss. If the deadline, budget or a limit would not hold, counts a rejection and returns undefined. */
  weigh(configuration: Configuration, estimate: Estimate): Choice | undefined;
}

/** Enumerates or searches the space. It bounds its work by a count of evaluations, so that a seed reproduces. */
export interface Planner {
  /** The leading admitted choices, in order of decision. Long work must yield to the event loop between batches. */
  rank(problem: PlanningProblem): Promise<Choice[]>;
}
