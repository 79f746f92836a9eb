import type { Observable } from 'rxjs';
import type { Job, Pipeline } from '../../descriptors/index.js';
import type { Event } from '../events.js';
import type { History } from '../knowledge/history.js';
import type { PipelineId } from '../knowledge/job-state.js';
import type { ChangePage, JobFilter, JobTotals } from '../knowledge/job-store.js';
import type { Documents } from '../knowledge/knowledge.js';
import type { Measures, RunStatus } from '../knowledge/run.js';
import type { UsageFilter, UsageGroup, UsageReport } from '../knowledge/usage.js';
import type { Reader } from '../readers.js';
import type { GivenConfiguration } from './analyze/pinned-configuration.js';
import type { DryRun, DryRunOptions } from './dry-run/result.js';
import type { Finding } from './execute/backend.js';
import type { JobView, SubmittedJob } from './execute/job-view.js';
import type { LogOptions } from './execute/logs.js';
import type { Model } from './learn/model.js';
import type { PipelineDryRun, PipelinePlan, PipelineView, SubmittedPipeline } from './pipeline/results.js';
import type { Plan, Prediction } from './plan/plan.js';
import type { QuotaStatus } from './quotas.js';

export interface PlanOptions {
  /** How many candidates to rank. Default 50. */
  top?: number;
  owner?: string;
  signal?: AbortSignal;
}

export interface SubmitOptions {
  /** Submitting again with the same key gives the same job. Keys are unique for each owner. */
  key?: string;
  owner?: string;
  /** Higher goes first among this owner's waiting jobs. Default 0. */
  priority?: number;
  /** Pins the configuration: the job runs with these values, or is refused. */
  configuration?: GivenConfiguration;
  /** The ids of jobs or pipelines that must succeed first. */
  after?: string[];
}

export interface PipelineSubmitOptions extends Omit<SubmitOptions, 'configuration'> {
  /** Gives the owner's live pipeline with the same descriptor and input files, if there is one, and starts no other. */
  resume?: boolean;
}

/** A run that was made elsewhere. */
export interface RunRecord extends Measures {
  job: Job;
  configuration: GivenConfiguration;
  /** Default `succeeded`. */
  status?: RunStatus;
  /** Default now. */
  endedAtS?: number;
  owner?: string;
  /** Recording again with the same key adds nothing. */
  key?: string;
}

/** The job loop. Whatever is wrong with a job or an argument is thrown as an `InputError`. */
export interface Controller {
  /** Runs nothing and stores nothing. */
  plan(pipeline: Pipeline, options?: PlanOptions): Promise<PipelinePlan>;
  plan(job: Job, options?: PlanOptions): Promise<Plan>;
  predict(job: Job, configuration: GivenConfiguration, options?: { owner?: string }): Promise<Prediction>;
  /** Takes the leading candidates through the job loop in simulated time. Runs nothing and stores nothing. */
  dryRun(pipeline: Pipeline, options?: DryRunOptions): Promise<PipelineDryRun>;
  dryRun(job: Job, options?: DryRunOptions): Promise<DryRun>;
  /** Stores all or none, and says how many were new. */
  record(records: readonly RunRecord[]): Promise<number>;

  /** Resolves once the job is stored durably. */
  submit(pipeline: Pipeline, options?: PipelineSubmitOptions): Promise<PipelineView>;
  submit(job: Job, options?: SubmitOptions): Promise<JobView>;
  /** Resolves when the job has ended, however it did. */
  wait(id: PipelineId, options?: { signal?: AbortSignal }): Promise<PipelineView>;
  wait(id: string, options?: { signal?: AbortSignal }): Promise<JobView>;
  /** Resolves once the request is stored; `wait` for the job to stop. Does nothing to a job that has ended. */
  cancel(id: PipelineId): Promise<PipelineView>;
  cancel(id: string): Promise<JobView>;
  job(id: PipelineId): Promise<PipelineView | undefined>;
  job(id: string): Promise<JobView | undefined>;
  /** The job or pipeline as it was submitted. */
  descriptor(id: PipelineId): Promise<SubmittedPipeline>;
  descriptor(id: string): Promise<SubmittedJob>;
  jobs(filter?: JobFilter): Promise<JobView[]>;
  /** The newest first; by default 100. `jobs` lists their steps' jobs. */
  pipelines(filter?: { owner?: string; live?: boolean; limit?: number }): Promise<PipelineView[]>;
  logs(id: string, options?: LogOptions): Promise<string>;

  /** Counts and sums over all the jobs that `jobs` would list, on every page. */
  totals(filter?: JobFilter): Promise<JobTotals>;
  /** The changes of jobs' statuses after a cursor, oldest first. With `limit: 0` it gives only the latest cursor. */
  changes(query?: { after?: number; owner?: string; limit?: number }): Promise<ChangePage>;
  /** The usage of closed attempts, in total and by group. */
  usage(query?: UsageFilter & { by?: UsageGroup[] }): Promise<UsageReport>;
  quotas(owner: string): Promise<QuotaStatus[]>;

  /** Deletes an ended job and its files. Its runs and its usage stay. */
  remove(id: string): Promise<void>;
  /** Removes the jobs that ended before a time, and says how many there were. */
  removeEnded(filter: { endedBeforeS: number; owner?: string }): Promise<number>;
  /** Deletes all of one owner's jobs, files, runs, usage and changes. */
  erase(owner: string): Promise<{ jobs: number; runs: number }>;

  readonly history: History;
  readonly documents: Documents;
  /** The readers of other tools' logs that plugins bring. */
  readonly readers: readonly Reader[];
  /** Every phase of every job that this controller plans or runs. Completes on `close`. */
  readonly events$: Observable<Event>;
  /** The controller's models as one, with nothing learnt. */
  newModel(): Model;
  /** Checks every backend and monitor, and these jobs' resources on them. */
  doctor(jobs?: readonly Job[]): Promise<(Finding & { backend: string })[]>;

  /** Performs the pending work, and returns when more is due. Needed only with `timer: false`. */
  tick(): Promise<{ nextAtS?: number }>;
  /** Running jobs go on, and the next controller on the same knowledge base adopts them. */
  close(): Promise<void>;
}
