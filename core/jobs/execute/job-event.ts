import type { Run } from '../../knowledge/run.js';
import type { Handle, Report } from './backend.js';
import type { Assignment } from '../../knowledge/job-state.js';
import type { Output } from './workspace.js';

/** Something that has happened to a job. */
export type JobEvent = SchedulingEvent | AttemptEvent;

export type SchedulingEvent =
  /** The job was submitted or adopted, or a pause is over: do whatever its state calls for. */
  | { type: 'resumed' }
  | { type: 'planned'; assignment: Assignment }
  | { type: 'deferred'; reason: string }
  | { type: 'unplannable'; reason: string }
  | { type: 'cancel' };

/** Each names its attempt, so that a late word about an earlier one is ignored. */
export type AttemptEvent = { token: string } & (
  | { type: 'started'; handle: Handle }
  /** The backend is certain that the order never arrived. */
  | { type: 'absent' }
  | { type: 'refused'; end: 'no-capacity' | 'refused'; reason: string }
  | ({ type: 'reported' } & Report)
  | { type: 'unreachable'; reason: string }
  | { type: 'collected'; parts: CollectedPart[]; transferS: number }
  | { type: 'released' }
);

export interface CollectedPart {
  index: number;
  outputs: Output[];
  /** The patterns that match no file. */
  missing: string[];
}

export type Call = 'start' | 'find' | 'cancel' | 'collect' | 'release';

/** What must be done next. Effects are performed only once the state that asks for them is committed. */
export type Effect =
  | { type: 'plan' }
  /** A call to the backend about the open attempt. */
  | { type: Call }
  /** Send `resumed` at this time. */
  | { type: 'remind'; atS: number }
  /** Committed with the state itself. */
  | { type: 'learn'; run: Run };
