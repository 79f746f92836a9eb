import { abortable } from '../../concurrency.js';
import { hasEnded, type JobState, type JobStatus } from '../../knowledge/job-state.js';
import type { SchedulingEvent } from './job-event.js';
import type { JobLookup } from './job-lookup.js';

/** Gets the job if this controller ended it, and otherwise only its status. */
type EndListener = (status: JobStatus | 'deleted', job?: JobState) => void;

/** Notifies callers and dependent jobs when a job ends, whichever controller ran it. */
export class CompletionWatcher {
  private readonly listeners = new Map<string, Set<EndListener>>();
  /** Awaited jobs that have not yet been looked up in the store. */
  private readonly unchecked = new Set<string>();
  /** For each job's `after` list, how those jobs have ended so far. */
  private readonly dependencies = new WeakMap<readonly string[], Map<string, string>>();

  constructor(
    private readonly lookup: JobLookup,
    private readonly wake: () => void,
  ) {}

  get isAwaited(): boolean {
    return this.listeners.size > 0;
  }

  get hasUnchecked(): boolean {
    return this.unchecked.size > 0;
  }

  /** Returns a function that stops listening. */
  listen(id: string, listener: EndListener): () => void {
    const listeners = this.listeners.get(id) ?? new Set();
    this.listeners.set(id, listeners.add(listener));
    this.unchecked.add(id);
    this.wake();
    return () => {
      if (listeners.delete(listener) && !listeners.size) this.listeners.delete(id);
    };
  }

  /** Resolves when a job has ended: with its state, if this controller ended it. */
  wait(id: string, signals: AbortSignal[]): Promise<JobState | undefined> {
    return abortable((resolve) => this.listen(id, (_, job) => resolve(job)), signals);
  }

  announce(job: JobState): void {
    this.notify(job.id, job.status, job);
  }

  /** Looks up the awaited jobs that this controller does not run itself: all of them, or only the newly awaited. */
  async check(ownJobs: ReadonlyMap<string, unknown> | undefined, which: 'all' | 'new'): Promise<void> {
    const ids = [...(which === 'all' ? this.listeners.keys() : this.unchecked)].filter((id) => !ownJobs?.has(id));
    this.unchecked.clear();
    const statuses = ids.length ? await this.lookup.statuses(ids) : undefined;
    for (const id of ids) {
      const status = statuses!.get(id);
      if (!status || hasEnded(status)) this.notify(id, status ?? 'deleted');
    }
  }

  /** Why a job that comes `after` others cannot be planned. `onChange` is called once that is decided either way. */
  dependencyEvent({ after }: JobState, onChange: () => void): SchedulingEvent | undefined {
    if (!after.length) return undefined;
    const ends = this.dependencies.get(after) ?? this.watch(after, onChange);
    const [id, status] = [...ends].find(([, end]) => end !== 'succeeded') ?? [];
    const outcome = status === 'failed' ? status : `was ${status}`;
    if (id) return { type: 'unplannable', reason: `it comes after job ${id}, which ${outcome}` };
    const pending = after.filter((other) => !ends.has(other));
    return pending.length
      ? { type: 'deferred', reason: `it comes after ${pending.slice(0, 3).join(', ')}` }
      : undefined;
  }

  private watch(after: readonly string[], onChange: () => void): Map<string, string> {
    const ends = new Map<string, string>();
    this.dependencies.set(after, ends);
    for (const id of after) {
      this.listen(id, (status) => {
        if (ends.set(id, status).size === after.length || status !== 'succeeded') onChange();
      });
    }
    return ends;
  }

  private notify(id: string, ...ending: Parameters<EndListener>): void {
    const listeners = this.listeners.get(id) ?? [];
    this.listeners.delete(id);
    for (const listener of listeners) listener(...ending);
  }
}
