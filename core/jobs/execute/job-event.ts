import type { Assignment, Handle } from '../../knowledge/job-state.js';
import type { Inputs, Output } from '../../knowledge/order.js';
import type { AttemptReport } from './backend.js';

/** The input of the state machine in `advance.ts`. */
export type JobEvent = SchedulingEvent | AttemptEvent;

export type SchedulingEvent =
  /** The job was submitted or adopted, or its timer is due: repeat the effect that its state calls for. */
  | { type: 'resumed' }
  /** `inputs` are the job's files as the Monitor phase found them. The first that are found stay the job's. */
  | { type: 'planned'; assignment: Assignment; inputs?: Inputs }
  | { type: 'deferred'; reason: string; inputs?: Inputs }
  | { type: 'unplannable'; reason: string }
  | { type: 'cancel' };

/** Each names its attempt, so that a late answer about an earlier attempt is ignored. */
export type AttemptEvent = { token: string } & (
  | { type: 'started'; handle: Handle }
  /** The backend is certain that the order never arrived. */
  | { type: 'absent' }
  | { type: 'refused'; cause: 'no-capacity' | 'quota' | 'refused'; reason: string }
  | ({ type: 'reported' } & AttemptReport)
  | { type: 'unreachable'; reason: string }
  | { type: 'collected'; parts: CollectedPart[]; transferS: number }
  | { type: 'released'; diskBytes?: number }
);

export interface CollectedPart {
  index: number;
  outputs: Output[];
  /** Why the part fails although its command succeeded, such as a pattern that matches no file. */
  problem?: string;
}

export type BackendCall = 'start' | 'find' | 'cancel' | 'collect' | 'release';

/** The output of the state machine. An effect is performed only after the state that asks for it is committed. */
export type Effect =
  /** Run the scheduling cycle. */
  | { type: 'plan' }
  /** Call the backend about the open attempt. */
  | { type: BackendCall }
  /** Send `resumed` at this time. */
  | { type: 'remind'; atS: number }
  /** Add the attempt that has just closed to the history, in the same commit. */
  | { type: 'learn' };
