import type { JobStore } from '../../knowledge/job-store.js';
import type { SchedulingEvent } from './job-event.js';
import { hasEnded, type JobState, type JobStatus } from '../../knowledge/job-state.js';

/** Gets the job where this controller ended it, and otherwise only its status. */
type Listener = (status: JobStatus, job?: JobState) => void;

/** Tells those who wait for a job that it has ended, whichever controller ran it. */
export class Endings {
  private readonly listeners = new Map<string, Set<Listener>>();
  /** Awaited jobs that the store has not yet been asked about. */
  private readonly unasked = new Set<string>();
  /** For each job with `after`: what has become of those. */
  private readonly dependants = new WeakMap<readonly string[], Map<string, JobStatus>>();

  constructor(
    private readonly store: JobStore,
    private readonly wake: () => void,
  ) {}

  get isAwaited(): boolean {
    return this.listeners.size > 0;
  }

  get hasUnasked(): boolean {
    return this.unasked.size > 0;
  }

  /** Returns a function that stops listening. */
  listen(id: string, listener: Listener): () => void {
    const listeners = this.listeners.get(id) ?? new Set();
    this.listeners.set(id, listeners.add(listener));
    this.unasked.add(id);
    this.wake();
    return () => {
      if (listeners.delete(listener) && !listeners.size) this.listeners.delete(id);
    };
  }

  announce(job: JobState): void {
    this.tell(job.id, job.status, job);
  }

  /** Asks the store about the awaited jobs that are not `ours`: all of them, or only the newly awaited. */
  async look(ours: ReadonlyMap<string, unknown> | undefined, atAll: boolean): Promise<void> {
    const ids = [...(atAll ? this.listeners.keys() : this.unasked)].filter((id) => !ours?.has(id));
    this.unasked.clear();
    for (const [id, status] of ids.length ? await this.store.statuses(ids) : []) {
      if (hasEnded(status)) this.tell(id, status);
    }
  }

  /** What holds a job back that must run after others. `onChange` is called when that is over, one way or another. */
  obstacleTo({ after }: JobState, onChange: () => void): SchedulingEvent | undefined {
    if (!after.length) return undefined;
    const ends = this.dependants.get(after) ?? this.watch(after, onChange);
    const [id, status] = [...ends].find(([, end]) => end !== 'succeeded') ?? [];
    if (id)
      return {
        type: 'unplannable',
        reason: `it comes after job ${id}, which ${status === 'failed' ? '' : 'was '}${status}`,
      };
    const open = after.filter((other) => !ends.has(other));
    return open.length ? { type: 'deferred', reason: `it comes after ${open.slice(0, 3).join(', ')}` } : undefined;
  }

  private watch(after: readonly string[], onChange: () => void): Map<string, JobStatus> {
    const ends = new Map<string, JobStatus>();
    this.dependants.set(after, ends);
    for (const id of after) {
      this.listen(id, (status) => {
        if (ends.set(id, status).size === after.length || status !== 'succeeded') onChange();
      });
    }
    return ends;
  }

  private tell(id: string, status: JobStatus, job?: JobState): void {
    const listeners = this.listeners.get(id) ?? [];
    this.listeners.delete(id);
    for (const listener of listeners) listener(status, job);
  }
}
