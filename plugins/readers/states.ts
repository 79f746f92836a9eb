import { RUN_STATUSES, type RunStatus } from 'mapek/plugin';

/** `lost` means a node failure or preemption. `unknown` is a state that the reader does not know. */
export type SchedulerState =
  'queued' | 'running' | 'succeeded' | 'failed' | 'timeout' | 'out-of-memory' | 'cancelled' | 'lost' | 'unknown';

/** The reason that an import reports for leaving out a job in each state. */
export const LEFT_OUT: Record<Exclude<SchedulerState, RunStatus>, string> = {
  queued: 'not finished',
  running: 'not finished',
  cancelled: 'cancelled',
  lost: 'lost with a node or preempted',
  unknown: 'in an unknown state',
};

export const isRunStatus = (state: SchedulerState): state is RunStatus => RUN_STATUSES.includes(state as RunStatus);
