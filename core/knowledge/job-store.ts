import type { ClaimUsage, Demand } from './claim.js';
import type { Attempt, JobState, JobStatus } from './job-state.js';
import type { Run } from './run.js';
import type { UsageFilter, UsageGroup, UsageReport } from './usage.js';

/** A controller's right to write its jobs. Each is greater than all before it. */
export type Lease = number;

/** Another controller has taken over this one's jobs. */
export class LeaseLostError extends Error {
  override readonly name = 'LeaseLostError';

  constructor() {
    super("this controller's lease ran out, and another has taken over its jobs");
  }
}

export interface JobUpdate {
  job: JobState;
  /** As last committed; missing for a new job. A field that is the same object in both need not be written. */
  before?: JobState;
}

export interface CommitResult {
  /** New jobs that were not stored, because their owner already has their key. */
  duplicates: string[];
  /** Jobs that were stored without their new attempt, because its claims no longer fit. */
  claimConflicts: string[];
}

/** The result of polling the store for other processes' changes. */
export interface StoreChanges {
  /** Its jobs that someone asked to cancel. */
  cancelled: string[];
  /** The amounts of claims that are spent, or held by other controllers. */
  usage: ClaimUsage;
  /** Those of other controllers. */
  demands?: Demand[];
  /** Whether there are jobs for it to adopt. */
  hasOrphans: boolean;
}

export interface JobFilter {
  owner?: string;
  key?: string;
  /** Text that the job's name contains, in any letter case. */
  name?: string;
  application?: string;
  /** Submitted at or after this, and before that. */
  sinceS?: number;
  untilS?: number;
  status?: JobStatus;
  /** Only those that have not ended. */
  live?: boolean;
  /** Default 100. The newest come first. */
  limit?: number;
  /** The id of the last job of the page before. */
  after?: string;
}

/** The sums over all jobs that match a filter. Hours, cost and bytes are those of closed attempts. */
export interface JobTotals {
  jobs: number;
  byStatus: Record<JobStatus, number>;
  coreHours: number;
  cost: number;
  diskBytes: number;
}

/** A job's new status. It is stored in the job's own commit, so none is lost. */
export interface JobChange {
  /** Rises with each change, across controllers and restarts. */
  cursor: number;
  jobId: string;
  owner: string;
  status: JobStatus;
  reason?: string;
  atS: number;
}

export interface ChangePage {
  changes: JobChange[];
  /** Pass it as `after` to go on. */
  cursor: number;
}

export interface RemovalFilter {
  id?: string;
  owner?: string;
  endedBeforeS?: number;
  /** The ids of jobs and pipelines that must stay. */
  keep?: readonly string[];
}

/** A store's queries and deletions of past jobs. None of them needs a lease. */
export interface JobRecords {
  totals(filter?: JobFilter): Promise<JobTotals>;
  usage(filter: UsageFilter, by: readonly UsageGroup[]): Promise<UsageReport>;
  changes(query: { after: number; owner?: string; limit: number }): Promise<ChangePage>;
  /** The ids of the jobs and pipelines that live jobs come `after`. */
  dependencies(): Promise<string[]>;
  /** Deletes a batch of the ended jobs that match and that no live job comes after. Their runs, usage and changes stay. */
  remove(filter: RemovalFilter): Promise<string[]>;
  /** The removed jobs whose files are not known to be gone, until `finishRemovals` is called for them. */
  pendingRemovals(): Promise<string[]>;
  finishRemovals(ids: readonly string[]): Promise<void>;
  /** Deletes an owner's usage and changes. */
  erase(owner: string): Promise<void>;
}

/** The jobs, their attempts and their claims. Several controllers may share one. */
export interface JobStore extends JobRecords {
  /** A lease runs out after `ttlS` on the database's clock, unless it is renewed. */
  acquireLease(ttlS: number): Promise<Lease>;
  /** Throws a `LeaseLostError` if it is too late. */
  renewLease(lease: Lease, ttlS: number): Promise<void>;
  /** Releases the lease, so that another controller can adopt its jobs. */
  releaseLease(lease: Lease): Promise<void>;
  /** `backends` are those that the controller has. Spending expires by `nowS`, the controller's clock. */
  pollChanges(lease: Lease | undefined, backends: readonly string[], nowS?: number): Promise<StoreChanges>;
  /**
   * Takes over, oldest first, the live jobs whose controller has left, died or lost its lease: all, or `only` these. A job
   * that needs another backend is taken only to cancel it: at once if it is waiting, and otherwise an hour after the request.
   */
  adopt(lease: Lease, backends: readonly string[], only?: readonly string[], nowS?: number): Promise<JobState[]>;
  /** Replaces the lease's demands. They end with the lease. */
  setDemands(lease: Lease, demands: readonly Demand[]): Promise<void>;
  /** Writes jobs, claims, usage, changes and runs in one durable transaction, which throws a `LeaseLostError` if it must. */
  commit(lease: Lease, changes: readonly JobUpdate[], runs: readonly Run[], nowS?: number): Promise<CommitResult>;
  /** Needs no lease: the job's controller sees it in `pollChanges`. */
  requestCancel(id: string, nowS?: number): Promise<void>;
  get(id: string): Promise<JobState | undefined>;
  list(filter?: JobFilter): Promise<JobState[]>;
  /** Leaves out ids that are unknown. */
  statuses(ids: readonly string[]): Promise<Map<string, JobStatus>>;
  /** The phases of attempts, by token. Leaves out tokens that are unknown. */
  phases(tokens: readonly string[]): Promise<Map<string, Attempt['phase']>>;
}
