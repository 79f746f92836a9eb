import type { Pipeline } from '../../../descriptors/index.js';
import type { Interval } from '../../distributions.js';
import type { Configuration } from '../../knowledge/configuration.js';
import type { JobStatus, PipelineId } from '../../knowledge/job-state.js';
import type { JobView, SubmittedJob } from '../execute/job-view.js';
import type { Plan } from '../plan/plan.js';

export interface StepPlan {
  name: string;
  /** The steps that it waits for. */
  needs: string[];
  /** How many jobs it has. It is predicted if the samples come from a step that has not run. */
  jobs: number;
  /** `configuration`, `inputBytes` and `runtimeS` are those of its job with the largest input. */
  configuration: Configuration;
  inputBytes: number;
  runtimeS: Interval;
  /** The parameters that there was a choice of. */
  tunable: string[];
  /** From when its first job is ready until its last one ends. */
  timeS: Interval;
  /** When it ends, from the pipeline's start. */
  endS: Interval;
  /** Of all its jobs. */
  cost: Interval;
  /** Whether it is on the critical path. */
  critical: boolean;
  /** How many runs of its application the estimate is based on. With none, it is a guess. */
  runs: number;
  guess: boolean;
}

export interface PipelinePlan extends Pick<Plan, 'goal' | 'costUnit' | 'warnings'> {
  /** From submission to the end of the last step. */
  timeS: Interval;
  cost: Interval;
  /** The chances of keeping to the deadline and to the budget, if there are any. A guess gives none for the deadline. */
  withinDeadline?: number;
  withinBudget?: number;
  /** The expected sigmoid utility, if there are soft targets. */
  utility?: number;
  /** Each comes after those that it needs. */
  steps: StepPlan[];
}

export interface PipelineDryRun extends PipelinePlan {
  draws: number;
  /** The draws behind `timeS` and `cost`, each sorted. */
  samples: { timeS: number[]; cost: number[] };
}

export interface StepView {
  name: string;
  needs: string[];
  /** A step that the pipeline ended without running is `cancelled`. */
  status: JobStatus;
  /** Those submitted so far. A reused job succeeded in an earlier run of the pipeline. */
  jobs: { id: string; sample?: string; status: JobStatus; isReused?: boolean }[];
}

/** A submitted pipeline. It has no attempts of its own, and its outputs are those of the steps that no other reads. */
export interface PipelineView extends JobView {
  id: PipelineId;
  steps: StepView[];
  /** The plan that was made at submission, for the steps that were not reused. */
  plan: PipelinePlan;
}

export interface SubmittedPipeline {
  pipeline: Pipeline;
  /** For each step, the names of the input files that no step makes. */
  inputs: Record<string, SubmittedJob['inputs']>;
}
