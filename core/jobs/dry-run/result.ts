import type { Assignment, JobState } from '../../knowledge/job-state.js';
import type { Configuration } from '../../knowledge/configuration.js';
import type { Interval } from '../../distribution.js';
import type { Predictor } from '../learn/model.js';
import type { Candidate, Plan } from '../plan/plan.js';
import type { Appraisal } from '../plan/plan-phase.js';

export interface DryRunOptions {
  /** How many of the leading candidates to try. Default 5. */
  top?: number;
  /** How many times to run each. Default 500. */
  draws?: number;
  owner?: string;
}

export type Spread = Interval & { mean: number };

/** What became of a job that started on one candidate, retries included. */
export interface DryRunCandidate {
  configuration: Configuration;
  utility: number;
  /** These two are over the draws that succeeded, unless none did. */
  runtimeS: Spread;
  timeS: Spread;
  cost?: Spread;
  energyKwh?: Spread;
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
  /** How many real runs stand behind it. With none, it only repeats a guess. */
  runs: number;
  guess: boolean;
}

/** The real loop's decisions about one job, for a simulator to act on. None of them stores or starts anything. */
export interface DryRunContext {
  plan: Plan;
  appraisal: Appraisal;
  predict: Predictor;
  /** The job as just submitted. */
  job: JobState;
  seed: number;
  firstAttempt(candidate: Candidate): Assignment;
  /** Nothing where the job cannot go on. */
  nextAttempt(job: JobState, nowS: number): Promise<Assignment | undefined>;
}

export type Rehearse = (stage: DryRunContext, draws: number) => Promise<DryRun>;
