import type { Rejection } from './jobs/analyze/rejections.js';
import type { Machine } from './jobs/execute/backend.js';
import type { JobView } from './jobs/execute/job-view.js';
import type { ReadingStatus } from './jobs/monitor/monitor.js';
import type { Candidate } from './jobs/plan/plan.js';
import type { Run } from './knowledge/run.js';

/** The job loop's events, by phase. */
export type EventPayload =
  | { phase: 'monitor'; type: 'monitored'; readings: ReadingStatus[] }
  /** `rejected` has the configurations removed by shaping. Checks of single configurations follow in the Plan phase. */
  | { phase: 'analyze'; type: 'analyzed'; size: number; rejected: Rejection[] }
  | { phase: 'plan'; type: 'planned'; best: Candidate; reasons: string[]; rejected: Rejection[] }
  | { phase: 'plan'; type: 'infeasible'; rejected: Rejection[] }
  /** Sent once the change is stored. `job.status` is the new status. */
  | { phase: 'execute'; type: 'submitted' | 'changed' | 'ended'; job: JobView }
  /** Machines whose token belongs to no attempt in this database. They are not removed. */
  | { phase: 'execute'; type: 'strays'; backend: string; machines: Machine[] }
  /** Something failed in the background, and will be tried again. */
  | { phase: 'execute'; type: 'trouble'; message: string }
  | { phase: 'knowledge'; type: 'learnt'; run: Run };

/** `owner` is missing on events that concern only the operator. */
export type Event = EventPayload & { atS: number; jobId?: string; owner?: string };

/** Takes a function, so that no event is built while there is no subscriber. */
export type Emit = (payload: () => EventPayload, about?: { id?: string; owner?: string }) => void;
