import { errorMessage, InputError } from '../../../descriptors/index.js';
import type { Clock } from '../../clock.js';
import type { PendingTasks } from '../../concurrency.js';
import type { Emit } from '../../events.js';
import { hasEnded, openAttempt, withoutLastAttempt, type JobState } from '../../knowledge/job-state.js';
import type { CommitResult, JobStore, Lease } from '../../knowledge/job-store.js';
import type { Run } from '../../knowledge/run.js';
import { PluginError } from '../../plugin-error.js';
import { advance, performEffects, type EffectHandlers } from './advance.js';
import type { Backend } from './backend.js';
import { failingBackend } from './backend-calls.js';
import { BackendQueue } from './backend-queue.js';
import { CommitBatcher, type PendingUpdate } from './commit-batcher.js';
import type { CompletionWatcher } from './completion-watcher.js';
import type { JobEvent, SchedulingEvent } from './job-event.js';
import { JobTimers } from './job-timers.js';
import { toJobView } from './job-view.js';
import type { Reservations } from './reservations.js';
import type { Workspace } from './workspace.js';

/** How long a plugin may keep failing to plan an accepted job before the job fails. */
const PLUGIN_GRACE_S = 3600;

export interface RunnerDeps {
  /** The scheduling cycle. It has reserved the job's claims, or queued the job, when it resolves. */
  schedule(job: JobState, options: { isAccepted: boolean; signal: AbortSignal }): Promise<SchedulingEvent>;
  /** The history row for the attempt that has just closed, if it teaches anything. */
  learn(job: JobState): Run | undefined;
  store: JobStore;
  backends: ReadonlyMap<string, Backend>;
  workspace: Workspace;
  reservations: Reservations;
  completions: CompletionWatcher;
  tasks: PendingTasks;
  clock: Clock;
  emit: Emit;
  /** Follow running jobs, but start none. */
  onlyWatches: boolean;
  /** Called when `nextAtS` may have come closer. */
  wake: () => void;
}

/**
 * Runs the live jobs of one lease: feeds events to `advance`, commits the new states, and then performs their effects.
 * After a failed commit it stops, and a new runner adopts the jobs from what the store really holds.
 */
export class JobRunner {
  readonly jobs = new Map<string, JobState>();
  /** While the controller closes, no job is planned. */
  isClosing = false;
  private readonly aborter = new AbortController();
  private readonly batcher: CommitBatcher;
  private readonly queues = new Map<string, BackendQueue>();
  private readonly timers = new JobTimers();
  private readonly planning = new Set<string>();
  private readonly pluginFailsSinceS = new Map<string, number>();
  private lastRunAtS = -Infinity;
  private readonly handlers: EffectHandlers = {
    plan: ({ id }) => this.plan(id),
    remind: (job, atS) => this.timers.set(job, atS),
    call: (job, call) => {
      if (call !== 'start' || !this.deps.onlyWatches) this.queueFor(job.attempts.at(-1)!.backend).enqueue(job, call);
    },
  };

  constructor(
    readonly lease: Lease,
    private readonly deps: RunnerDeps,
  ) {
    this.batcher = new CommitBatcher((changes) => this.commit(changes).catch((error) => this.fail(error)), deps.tasks);
    deps.reservations.clear();
  }

  get isStopped(): boolean {
    return this.aborter.signal.aborted;
  }

  /** The jobs that may be live in the store under this lease. */
  get ownedJobIds(): string[] {
    return [...this.jobs.keys(), ...this.batcher.uncommittedIds];
  }

  get nextAtS(): number {
    let atS = Math.min(this.timers.nextAtS, this.deps.reservations.nextAtS);
    for (const queue of this.queues.values()) atS = Math.min(atS, queue.nextAtS);
    return atS;
  }

  /** Schedules and stores a new job. Returns it as stored, or nothing if another job had its key. */
  async submit(job: JobState): Promise<JobState | undefined> {
    const { signal } = this.aborter;
    // A job that comes after others is planned when they have ended.
    const event = job.after.length ? undefined : await this.deps.schedule(job, { isAccepted: false, signal });
    signal.throwIfAborted();
    this.jobs.set(job.id, job);
    const stored = this.batcher.add({ job, effects: [], runs: [] });
    this.apply(job.id, event ?? { type: 'resumed' });
    const accepted = this.jobs.get(job.id);
    const { duplicates, claimConflicts } = await stored;
    return duplicates.includes(job.id) ? undefined : claimConflicts.includes(job.id) ? job : accepted;
  }

  /** Cancels are applied first, so that a job that was cancelled while it had no controller is never started. */
  adopt(jobs: readonly JobState[], cancelledIds: readonly string[]): void {
    for (const job of jobs) this.track(job.id, job);
    for (const id of cancelledIds) this.apply(id, { type: 'cancel' });
    for (const { id } of jobs) this.apply(id, { type: 'resumed' });
  }

  /** Resolves when the request is stored. */
  async cancel(id: string): Promise<void> {
    const job = this.jobs.get(id);
    this.apply(id, { type: 'cancel' });
    // In watch mode `start` is never called, so no `started` event will trigger the cancel. Resume the job so that it
    // looks the attempt up.
    const isUnstarted = this.deps.onlyWatches && !job?.isCancelling && job?.attempts.at(-1)?.phase === 'starting';
    if (isUnstarted) this.apply(id, { type: 'resumed' });
    await this.batcher.committed(id);
  }

  /** Starts the timers, polls, calls and plans that are due. */
  runDue(): void {
    if (this.isStopped) return;
    const nowS = this.deps.clock.nowS();
    // Otherwise every backoff would last longer by as much as the clock was set back.
    const isClockSetBack = nowS < this.lastRunAtS;
    this.lastRunAtS = nowS;
    for (const id of this.timers.takeDue(isClockSetBack ? Number.MAX_VALUE : nowS, this.jobs)) {
      this.apply(id, { type: 'resumed' });
    }
    for (const queue of this.queues.values()) queue.runDue(isClockSetBack);
    this.retryWaiting();
  }

  /** Plans the waiting jobs that may be able to start now. */
  retryWaiting(): void {
    for (const id of this.isStopped ? [] : this.deps.reservations.due()) this.plan(id);
  }

  detachCalls(): void {
    for (const queue of this.queues.values()) queue.detachCalls();
  }

  stop(): void {
    this.aborter.abort(new Error('the controller is closing or has lost its knowledge base; nothing was stored'));
    for (const queue of this.queues.values()) queue.stop();
  }

  private queueFor(name: string): BackendQueue {
    let queue = this.queues.get(name);
    if (queue) return queue;
    queue = new BackendQueue(this.deps.backends.get(name) ?? failingBackend(name), {
      ...this.deps,
      current: (id) => this.jobs.get(id),
      onAnswer: (id, event) => this.apply(id, event),
      retryAt: (job, atS) => this.timers.set(job, atS),
    });
    this.queues.set(name, queue);
    return queue;
  }

  private apply(id: string, event: JobEvent): void {
    const before = this.jobs.get(id);
    if (!before || this.isStopped) return;
    const { job, effects } = advance(before, event, this.deps.clock.nowS());
    if (job === before && !this.batcher.committed(id)) return performEffects({ job, effects }, this.handlers);
    if (job !== before) this.track(id, job);
    const run = effects.some(({ type }) => type === 'learn') && this.deps.learn(job);
    void this.batcher.add({ job, before, effects, runs: run ? [run] : [] });
  }

  /** Keeps the reservations and the polls in step with a job's new state. */
  private track(id: string, job: JobState | undefined): void {
    const { reservations } = this.deps;
    const before = this.jobs.get(id);
    const [was, is] = [before && openAttempt(before), job && openAttempt(job)];
    if (job) reservations.update(job);
    if (is?.phase === 'active') this.queueFor(is.backend).active.set(id, { order: is.order, handle: is.handle! });
    else if (is) this.queueFor(is.backend).active.delete(id);
    else if (was) this.queueFor(was.backend).forget(id);
    if (job && !hasEnded(job.status)) return void this.jobs.set(id, job);
    this.jobs.delete(id);
    this.pluginFailsSinceS.delete(id);
    reservations.remove(id);
  }

  private plan(id: string): void {
    const { completions, onlyWatches, tasks, reservations, wake } = this.deps;
    const job = this.jobs.get(id);
    if (!job || openAttempt(job) || this.planning.has(id) || onlyWatches || this.isClosing) return;
    const obstacle =
      !job.attempts.length && completions.dependencyEvent(job, () => this.apply(id, { type: 'resumed' }));
    if (obstacle) return this.apply(id, obstacle);
    this.planning.add(id);
    const finish = (event: SchedulingEvent | Error): void => {
      this.planning.delete(id);
      if (this.isStopped) return;
      if (!(event instanceof Error)) this.pluginFailsSinceS.delete(id);
      // The job may have been cancelled while it was being planned.
      if (!this.jobs.has(id)) reservations.remove(id);
      else this.apply(id, event instanceof Error ? this.onPlanningError(job, event) : event);
      wake();
    };
    tasks.add(this.deps.schedule(job, { isAccepted: true, signal: this.aborter.signal }).then(finish, finish));
  }

  /** A fault in the job ends it. The database may recover, and so may a plugin, for a while. */
  private onPlanningError(job: JobState, error: Error): SchedulingEvent {
    const nowS = this.deps.clock.nowS();
    const sinceS = this.pluginFailsSinceS.get(job.id) ?? nowS;
    if (error instanceof PluginError) this.pluginFailsSinceS.set(job.id, sinceS);
    if (error instanceof InputError || (error instanceof PluginError && nowS - sinceS >= PLUGIN_GRACE_S)) {
      const last = job.attempts.at(-1)?.reason;
      // After a failed attempt, places in the descriptor and counts of configurations would only obscure the cause.
      const causes = (error as { rejected?: { reason: string }[] }).rejected?.map(({ reason }) => reason).join('; ');
      const next = last && causes ? `it cannot be tried again: ${causes}` : error.message;
      return { type: 'unplannable', reason: [last, next].filter(Boolean).join('; ') };
    }
    this.deps.reservations.defer(job, error.message);
    return { type: 'deferred', reason: error.message };
  }

  private async commit(changes: PendingUpdate[]): Promise<CommitResult> {
    const { store, clock, wake } = this.deps;
    const runs = changes.flatMap((change) => change.runs);
    const committed = await store.commit(this.lease, changes, runs, clock.nowS());
    for (const change of changes) {
      const { id } = change.job;
      if (committed.duplicates.includes(id)) this.rewind(id, undefined);
      else if (committed.claimConflicts.includes(id)) await this.onClaimConflict(change);
      else this.publish(change);
    }
    this.retryWaiting();
    wake();
    return committed;
  }

  private fail(error: unknown): never {
    this.stop();
    this.deps.emit(() => ({ phase: 'execute', type: 'trouble', message: `a commit failed: ${errorMessage(error)}` }));
    this.deps.wake();
    throw error;
  }

  private rewind(id: string, job: JobState | undefined): void {
    this.batcher.discard(id);
    if (!this.isStopped) this.track(id, job);
  }

  /** Another controller took the new attempt's claims first. The store has the job without that attempt. */
  private async onClaimConflict(change: PendingUpdate): Promise<void> {
    const { store, reservations, clock } = this.deps;
    const job = withoutLastAttempt(change.job);
    const isCancelling = this.jobs.get(job.id)?.isCancelling;
    this.rewind(job.id, job);
    this.publish({ ...change, job, effects: [] });
    if (isCancelling) return this.apply(job.id, { type: 'cancel' });
    const changes = await store.pollChanges(this.lease, [], clock.nowS()).catch(() => undefined);
    reservations.stored = changes?.usage ?? reservations.stored;
    this.apply(job.id, { type: 'resumed' });
  }

  /** Emits a committed change, and performs its effects. */
  private publish(change: PendingUpdate): void {
    const { emit, completions } = this.deps;
    const { job, before, runs } = change;
    for (const run of runs) emit(() => ({ phase: 'knowledge', type: 'learnt', run }), job);
    const [stale, wasStale] = [job, before].map((state) => state?.attempts.at(-1)?.stale?.reason);
    const isNews = job.status !== before?.status || job.reason !== before.reason || stale !== wasStale;
    const type = hasEnded(job.status) ? 'ended' : before ? 'changed' : 'submitted';
    if (isNews) emit(() => ({ phase: 'execute', type, job: toJobView(job) }), job);
    if (type === 'ended') completions.announce(job);
    if (!this.isStopped) performEffects(change, this.handlers);
  }
}
