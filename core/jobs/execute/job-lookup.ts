import type { JobStatus } from '../../knowledge/job-state.js';
import type { Output } from '../../knowledge/order.js';

/** An output, with the job whose folder holds it. */
export type JobOutput = Output & { jobId: string };

/** Looks up the ids that `after` and `from` name. Each may be a job's or a pipeline's. */
export interface JobLookup {
  /** Leaves out ids that are unknown. */
  statuses(ids: readonly string[]): Promise<Map<string, JobStatus>>;
  result(id: string): Promise<{ owner: string; status: JobStatus; outputs: JobOutput[] } | undefined>;
}
