import type { Run, RunStatus } from './run.js';

/** Ids rise in the order of storing. */
export type StoredRun = Run & { id: number };

/** A run is not stored if the history has its key or one of its `aliases`. The aliases are not stored. */
export type NewRun = Run & {
  aliases?: readonly string[];
  /** The same as an alias, but it counts only if the stored run has this run's owner. */
  ownersAlias?: string;
};

export interface RunFilter {
  id?: number;
  application?: string;
  resource?: string;
  status?: RunStatus;
  owner?: string;
  /** Ended at or after this. */
  sinceS?: number;
  /** Ended before this. */
  untilS?: number;
}

export interface RunPage extends RunFilter {
  /** Default 100. */
  limit?: number;
  /** Default `newest`, by end time. */
  first?: 'newest' | 'oldest';
  /** The last run of the page before. */
  after?: { endedAtS: number; id: number };
}

export interface ApplicationSummary {
  name: string;
  runs: number;
  lastEndedAtS: number;
}

/** The runs that models learn from. */
export interface History {
  /** Stores all or none, and says how many were new. */
  append(runs: readonly NewRun[]): Promise<number>;
  list(page?: RunPage): Promise<StoredRun[]>;
  /** Up to `limit` runs stored after the one with id `cursor`, in the order of storing. */
  since(cursor: number, limit: number): Promise<StoredRun[]>;
  /** The greatest id so far, and a number that changes whenever runs are forgotten. */
  head(): Promise<{ cursor: number; revision: number }>;
  /** The most recently run first. */
  applications(limit?: number, filter?: { owner?: string }): Promise<ApplicationSummary[]>;
  /** Deletes the runs that match, and says how many there were. */
  forget(filter: RunFilter): Promise<number>;
}

const PAGE = 1000;

/** Every run that matches, oldest first, in pages that are small enough to leave the event loop free. */
export async function* runsIn(history: History, filter: RunFilter = {}): AsyncGenerator<StoredRun[]> {
  let after: StoredRun | undefined;
  do {
    const page = await history.list({ ...filter, first: 'oldest', limit: PAGE, after });
    if (page.length) yield page;
    after = page[PAGE - 1];
  } while (after);
}
