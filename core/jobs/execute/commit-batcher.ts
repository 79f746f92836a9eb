import { setImmediate } from 'node:timers/promises';
import type { Change, Committed } from '../../knowledge/job-store.js';
import type { Run } from '../../knowledge/run.js';
import type { Activity } from './activity.js';
import type { Effect } from './job-event.js';
import type { JobState } from '../../knowledge/job-state.js';

/** All that has happened to one job since its last commit. */
export interface Entry extends Change {
  effects: Effect[];
  runs: Run[];
}

interface Batch {
  entries: Map<string, Entry>;
  done: Promise<Committed>;
}

/** Bounds how long one commit holds the event loop and the database's write lock. */
const MAX_JOBS_A_COMMIT = 250;

/** Groups changes into commits: whatever happens during one goes into the next. */
export class Journal {
  private readonly waiting: Batch[] = [];
  private last: Promise<unknown> = Promise.resolve();
  /** The batch that holds each job's latest change, until that is committed. */
  private readonly batches = new Map<string, Batch>();

  /** Once `write` has failed, so does everything after it: later changes build on the lost ones. */
  constructor(
    private readonly write: (entries: Entry[]) => Promise<Committed>,
    private readonly activity: Activity,
  ) {}

  note(job: JobState, before: JobState | undefined, effects: Effect[], runs: Run[]): Promise<Committed> {
    const holder = this.batches.get(job.id);
    const batch = holder && this.waiting.includes(holder) ? holder : this.openBatch();
    const entry = batch.entries.get(job.id) ?? { job, before, effects: [], runs: [] };
    batch.entries.set(job.id, {
      ...entry,
      job,
      effects: [...entry.effects, ...effects],
      runs: [...entry.runs, ...runs],
    });
    this.batches.set(job.id, batch);
    return batch.done;
  }

  /** Resolves when what is known of a job is stored. */
  settled(id: string): Promise<unknown> | undefined {
    return this.batches.get(id)?.done;
  }

  /** The jobs with changes that are not known to be stored. */
  get unsettled(): Iterable<string> {
    return this.batches.keys();
  }

  /** Forgets a job's uncommitted changes, which built on something that the store turned down. */
  discard(id: string): void {
    for (const { entries } of this.waiting) entries.delete(id);
    this.batches.delete(id);
  }

  private openBatch(): Batch {
    const newest = this.waiting.at(-1);
    if (newest && newest.entries.size < MAX_JOBS_A_COMMIT) return newest;
    const entries = new Map<string, Entry>();
    const commit = async (): Promise<Committed> => {
      await setImmediate();
      this.waiting.shift();
      const committed = await this.write([...entries.values()]);
      for (const id of entries.keys()) if (this.batches.get(id) === batch) this.batches.delete(id);
      return committed;
    };
    const batch: Batch = { entries, done: this.last.then(commit) };
    this.last = batch.done;
    this.waiting.push(batch);
    this.activity.add(batch.done.catch(() => {}));
    return batch;
  }
}
