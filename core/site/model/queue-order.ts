import type { Policy, PolicyContext } from './policy.js';

/** A job or VM that waits for a host. For a job that spans hosts, the sizes are its totals. */
export interface QueuedRequest {
  name: string;
  kind?: string;
  cores: number;
  memoryGib: number;
  arrivedS: number;
  /** A job's estimated runtime. A VM has none. */
  estimateS?: number;
}

/** Decides the order in which waiting jobs and VMs are offered to the placement policy. */
export interface QueueOrder extends Policy {
  /** Returns a finite number. The lowest goes first, and equal ranks go in order of arrival. */
  rank(request: QueuedRequest, nowS: number): number;
  /** Set it if ranks change over time. They are then recomputed whenever the queue is served, not only on arrival. */
  readonly isDynamic?: boolean;
}

export type MakeQueueOrder = (context: PolicyContext) => QueueOrder;

export const BUILT_IN_ORDERS: Record<string, MakeQueueOrder> = {
  arrival: () => ({ rank: () => 0 }),
  random: ({ random }) => ({ rank: () => random() }),
  // By cores, and among equals by memory.
  largest: () => ({ rank: ({ cores, memoryGib }) => -cores + 1e-6 / (1 + memoryGib) }),
  shortest: () => ({ rank: ({ estimateS = 0 }) => estimateS }),
};
