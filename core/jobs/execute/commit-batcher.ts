import { setImmediate } from 'node:timers/promises';
import type { PendingTasks } from '../../concurrency.js';
import type { CommitResult, JobUpdate } from '../../knowledge/job-store.js';
import type { Run } from '../../knowledge/run.js';
import type { Effect } from './job-event.js';

/** One job's accumulated changes since its last commit. */
export interface PendingUpdate extends JobUpdate {
  effects: Effect[];
  runs: Run[];
}

interface PendingCommit {
  changes: Map<string, PendingUpdate>;
  done: Promise<CommitResult>;
}

/** Bounds how long one commit holds the event loop and the database's write lock. */
const MAX_JOBS_PER_COMMIT = 250;

/** Group commit: the changes that arrive during one commit go into the next. */
export class CommitBatcher {
  private readonly waiting: PendingCommit[] = [];
  private last: Promise<unknown> = Promise.resolve();
  /** The batch that holds each job's latest change, until that is committed. */
  private readonly batches = new Map<string, PendingCommit>();

  /** Once `write` has failed, every later commit fails too, because later changes build on the lost ones. */
  constructor(
    private readonly write: (changes: PendingUpdate[]) => Promise<CommitResult>,
    private readonly tasks: PendingTasks,
  ) {}

  add(change: PendingUpdate): Promise<CommitResult> {
    const { job, effects, runs } = change;
    const current = this.batches.get(job.id);
    const batch = current && this.waiting.includes(current) ? current : this.openBatch();
    const earlier = batch.changes.get(job.id);
    batch.changes.set(
      job.id,
      earlier
        ? { ...earlier, job, effects: [...earlier.effects, ...effects], runs: [...earlier.runs, ...runs] }
        : change,
    );
    this.batches.set(job.id, batch);
    return batch.done;
  }

  /** Resolves when a job's latest change is stored; undefined if it already is. */
  committed(id: string): Promise<unknown> | undefined {
    return this.batches.get(id)?.done;
  }

  get uncommittedIds(): Iterable<string> {
    return this.batches.keys();
  }

  /** Drops a job's uncommitted changes, which built on a change that the store refused. */
  discard(id: string): void {
    for (const { changes } of this.waiting) changes.delete(id);
    this.batches.delete(id);
  }

  private openBatch(): PendingCommit {
    const newest = this.waiting.at(-1);
    if (newest && newest.changes.size < MAX_JOBS_PER_COMMIT) return newest;
    const changes = new Map<string, PendingUpdate>();
    const commit = async (): Promise<CommitResult> => {
      await setImmediate();
      this.waiting.shift();
      const committed = await this.write([...changes.values()]);
      for (const id of changes.keys()) if (this.batches.get(id) === batch) this.batches.delete(id);
      return committed;
    };
    const batch: PendingCommit = { changes, done: this.last.then(commit) };
    this.last = batch.done;
    this.waiting.push(batch);
    this.tasks.add(batch.done.catch(() => {}));
    return batch;
  }
}
