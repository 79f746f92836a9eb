import type { PartReport } from 'mapek/plugin';
import type { Group, Layout, Node } from './group.js';
import type { Times } from './journal.js';

/** The nodes of one part, once they all exist. */
export interface Berth extends Layout {
  connect(): Promise<Node[]>;
  /** Throws until the nodes can take a job, and then says how long that took. */
  arrive(group: Group): Promise<Times>;
  /** Whether to stop waiting for `arrive`. */
  isOverdue?: boolean;
  /** Whether the nodes should have ended by themselves, so that one that does not answer is given up. */
  isExpired?: boolean;
  /** Sets the staged part going. It may be called twice. */
  begin(group: Group): Promise<void>;
  /** Whether the part still runs, where that is known without asking a node. */
  isBusy?: boolean;
  /** Adds what the backend knows to the word of a wrapper that is not running. */
  explain(report: PartReport, group: Group, begunAtS: number): Promise<PartReport>;
}

/** What a backend's listing shows of one part's nodes: a berth, or why there is none. */
export interface Sighting {
  place: Berth | { status: 'queued' | 'unknown' | 'lost'; reason?: string };
  /** Gives the nodes back. Missing if none is left. */
  free?: () => Promise<void>;
}

export const isBerth = (place: Sighting['place']): place is Berth => 'connect' in place;
