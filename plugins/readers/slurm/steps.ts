import { isUndersampled } from '../sampling.js';
import type { ScheduledJob } from '../scheduled-job.js';

/** The default of `JobAcctGatherFrequency`. */
const SAMPLE_INTERVAL_S = 30;

export interface JobStep {
  isOutOfMemory: boolean;
  /** `MaxRSS`: the peak of the largest task. */
  taskGib?: number;
  tasks?: number;
  nodes?: number;
}

/** Slurm measures memory only on steps, and marks only the step when the kernel kills one of its tasks. */
export function addStep(job: ScheduledJob, { isOutOfMemory, taskGib, tasks, nodes }: JobStep): void {
  if (isOutOfMemory && job.state === 'failed') job.state = 'out-of-memory';
  if (!taskGib) return;
  const tasksPerNode = Math.ceil((tasks || 1) / (nodes || job.nodes || 1));
  // The tasks may be unequal, so the product is only an upper bound, as is the request.
  const nodeGib = Math.max(taskGib, Math.min(taskGib * tasksPerNode, job.memoryGib ?? Infinity));
  job.peakMemoryGib = Math.max(job.peakMemoryGib ?? 0, nodeGib);
  const runtimeS = job.runtimeS ?? (job.endedAtS ?? NaN) - (job.startedAtS ?? NaN);
  if (isOutOfMemory || isUndersampled(runtimeS, SAMPLE_INTERVAL_S)) job.peakIsLowerBound = true;
}

/** The components of such a job have different sizes, so no one of them describes its application. */
export const HETEROGENEOUS = 'part of a heterogeneous job';
