import { setTimeout as sleep } from 'node:timers/promises';
import { errorMessage } from '../../../descriptors/index.js';
import { PendingTasks } from '../../concurrency.js';
import type { JobState } from '../../knowledge/job-state.js';
import { LeaseLostError } from '../../knowledge/job-store.js';
import { CompletionWatcher } from './completion-watcher.js';
import type { JobLookup } from './job-lookup.js';
import { JobRunner, type RunnerDeps } from './runner.js';
import { sweep } from './sweep.js';

export interface ExecutorOptions {
  /** Whether to take over jobs that have no controller. `watch` follows them but starts nothing. */
  adopt: boolean | 'watch';
  leaseS: number;
  /** Without a timer, nothing happens between calls to `tick`. */
  hasTimer: boolean;
}

export interface ExecutorDeps extends Omit<RunnerDeps, 'completions' | 'tasks' | 'wake' | 'onlyWatches'> {
  lookup: JobLookup;
  /** The removal of ended jobs, which a controller that adopts jobs runs at its start and then periodically. */
  housekeeping: { recover(): Promise<void>; maintain(): Promise<void> };
}

/** How often the store is polled for changes by other processes. */
const HEARTBEAT_MS = 500;
const SWEEP_S = 300;
/** How long `tick` and `close` wait for a backend's answer. The next controller looks up a call that was cut off. */
const ANSWER_TIMEOUT_MS = 10_000;

/** The Execute phase: holds the lease under which a `JobRunner` runs jobs, and owns the one real timer. */
export class Executor {
  readonly completions: CompletionWatcher;
  private readonly tasks: PendingTasks;
  private runner?: JobRunner;
  private acquiring?: Promise<JobRunner>;
  private syncing?: Promise<void>;
  private timer?: NodeJS.Timeout;
  private timerAtMs = Infinity;
  // The heartbeat and the lease follow real time, not the injected clock, because other processes do.
  private heartbeatAtMs = 0;
  private renewAtMs = 0;
  private sweptAtS = -Infinity;
  private isClosed = false;
  private publishedDemands = '';
  /** The jobs of earlier runners. Even a controller that adopts no other jobs takes these back. */
  private jobsToReclaim: string[] = [];

  constructor(
    private readonly deps: ExecutorDeps,
    private readonly options: ExecutorOptions,
  ) {
    this.completions = new CompletionWatcher(deps.lookup, () => this.scheduleTimer());
    this.tasks = new PendingTasks((error) =>
      deps.emit(() => ({ phase: 'execute', type: 'trouble', message: errorMessage(error) })),
    );
  }

  /** Loads current claims and spending, and takes over orphaned jobs. */
  async start(): Promise<void> {
    await this.heartbeat();
    // A failure here is reported by the first `maintain`.
    if (this.options.adopt === true) await this.deps.housekeeping.recover().catch(() => {});
    this.scheduleTimer();
  }

  async submit(job: JobState): Promise<JobState | undefined> {
    const submitted = (await this.currentRunner()).submit(job);
    this.tasks.add(submitted.catch(() => {}));
    return submitted;
  }

  runs(id: string): boolean {
    return this.runner?.isStopped === false && this.runner.jobs.has(id);
  }

  async cancel(id: string): Promise<void> {
    if (this.runs(id)) await this.runner!.cancel(id);
    else {
      await this.deps.store.requestCancel(id, this.deps.clock.nowS());
      this.heartbeatAtMs = 0;
    }
    this.scheduleTimer();
  }

  /** Performs the pending work until none is left. Returns the time on the clock at which more is due. */
  async tick(): Promise<{ nextAtS?: number }> {
    const stalled = setInterval(() => this.runner?.detachCalls(), ANSWER_TIMEOUT_MS);
    this.heartbeatAtMs = 0;
    do {
      this.runDue();
      await this.tasks.idle();
    } while (this.completions.hasUnchecked && !this.isClosed);
    clearInterval(stalled);
    const nowS = this.deps.clock.nowS();
    const nextAtS = this.runner?.isStopped ? nowS : Math.max(nowS, this.runner?.nextAtS ?? Infinity);
    return nextAtS < Infinity ? { nextAtS } : {};
  }

  /** Lets pending calls finish and stores their answers. Running jobs go on. */
  async close(): Promise<void> {
    this.isClosed = true;
    clearTimeout(this.timer);
    if (this.runner) this.runner.isClosing = true;
    const done = new AbortController();
    await Promise.race([this.tasks.idle(), sleep(ANSWER_TIMEOUT_MS, undefined, { signal: done.signal })]);
    done.abort();
    if (!this.runner) return;
    this.runner.stop();
    // If this fails, the lease expires by itself.
    await this.deps.store.releaseLease(this.runner.lease).catch(() => {});
  }

  private runDue(): void {
    if (this.isClosed) return;
    if (performance.now() >= this.heartbeatAtMs) this.tasks.add(this.heartbeat().finally(() => this.scheduleTimer()));
    else if (this.completions.hasUnchecked) this.tasks.add(this.completions.check(this.runner?.jobs, 'new'));
    this.runner?.runDue();
    this.sweepIfDue();
  }

  /** Sets the timer for the next thing due. It keeps the process alive only while jobs are live or awaited. */
  private scheduleTimer(): void {
    if (!this.options.hasTimer || this.isClosed) return;
    const nowMs = performance.now();
    const dueInS = this.runner?.isStopped === false ? this.runner.nextAtS - this.deps.clock.nowS() : Infinity;
    const atMs = this.completions.hasUnchecked ? nowMs : Math.min(this.heartbeatAtMs, nowMs + 1000 * dueInS);
    if (atMs < this.timerAtMs - 1) {
      const fire = (): void => {
        this.timerAtMs = Infinity;
        this.runDue();
        this.scheduleTimer();
      };
      clearTimeout(this.timer);
      [this.timer, this.timerAtMs] = [setTimeout(fire, Math.max(0, atMs - nowMs)), atMs];
    }
    if (this.runner?.jobs.size || this.completions.isAwaited) this.timer?.ref();
    else this.timer?.unref();
  }

  private heartbeat(): Promise<void> {
    this.heartbeatAtMs = performance.now() + HEARTBEAT_MS;
    return (this.syncing ??= this.syncWithStore().finally(() => (this.syncing = undefined)));
  }

  private async syncWithStore(): Promise<void> {
    const { store, backends, reservations, clock } = this.deps;
    await this.renewLease();
    const [names, runner] = [[...backends.keys()], this.runner?.isStopped ? await this.currentRunner() : this.runner];
    const { cancelled, usage, demands = [], hasOrphans } = await store.pollChanges(runner?.lease, names, clock.nowS());
    if (runner === this.runner) [reservations.stored, reservations.foreignDemands] = [usage, demands];
    for (const id of cancelled) this.tasks.add(runner!.cancel(id));
    if (hasOrphans && (this.options.adopt || this.jobsToReclaim.length) && !this.isClosed) await this.adopt(names);
    await this.completions.check(this.runner?.jobs, 'all');
    this.runner?.retryWaiting();
    if (runner && !runner.isStopped) await this.publishDemands(runner);
  }

  private async publishDemands({ lease }: JobRunner): Promise<void> {
    const demands = this.deps.reservations.demands();
    const text = demands.length ? JSON.stringify([lease, demands]) : '';
    if (text !== this.publishedDemands) await this.deps.store.setDemands(lease, demands);
    this.publishedDemands = text;
  }

  private async adopt(backends: string[]): Promise<void> {
    const { store, reservations, clock } = this.deps;
    const runner = await this.currentRunner();
    try {
      const jobs = await store.adopt(
        runner.lease,
        backends,
        this.options.adopt ? undefined : this.jobsToReclaim,
        clock.nowS(),
      );
      const { usage, cancelled } = await store.pollChanges(runner.lease, backends, clock.nowS());
      if (runner.isStopped) return;
      [reservations.stored, this.jobsToReclaim] = [usage, []];
      runner.adopt(jobs, cancelled);
    } catch (error) {
      // The store may have given us the jobs although its answer was lost.
      runner.stop();
      throw error;
    }
  }

  private async renewLease(): Promise<void> {
    const { runner, options } = this;
    if (!runner || runner.isStopped || performance.now() < this.renewAtMs) return;
    try {
      await this.deps.store.renewLease(runner.lease, options.leaseS);
      this.renewAtMs = performance.now() + (1000 * options.leaseS) / 4;
    } catch (error) {
      if (error instanceof LeaseLostError) runner.stop();
      throw error;
    }
  }

  /** A controller takes a lease only when it has a job, and a new one after a failed commit. */
  private async currentRunner(): Promise<JobRunner> {
    if (this.runner?.isStopped === false) return this.runner;
    return (this.acquiring ??= this.startRunner().finally(() => (this.acquiring = undefined)));
  }

  private async startRunner(): Promise<JobRunner> {
    const { store, reservations, clock } = this.deps;
    const { completions, tasks, options } = this;
    if (this.isClosed) throw new Error('the controller is closed');
    if (this.runner) await store.releaseLease(this.runner.lease);
    const lease = await store.acquireLease(options.leaseS);
    this.renewAtMs = performance.now() + (1000 * options.leaseS) / 4;
    reservations.stored = (await store.pollChanges(lease, [], clock.nowS())).usage;
    this.jobsToReclaim = [...this.jobsToReclaim, ...(this.runner?.ownedJobIds ?? [])];
    const [onlyWatches, wake] = [options.adopt === 'watch', () => this.scheduleTimer()];
    return (this.runner = new JobRunner(lease, { ...this.deps, completions, tasks, onlyWatches, wake }));
  }

  private sweepIfDue(): void {
    const { backends, store, clock, emit } = this.deps;
    if (this.options.adopt !== true || Math.abs(clock.nowS() - this.sweptAtS) < SWEEP_S) return;
    this.sweptAtS = clock.nowS();
    this.tasks.add(this.deps.housekeeping.maintain());
    for (const backend of backends.values()) {
      const report = async (): Promise<void> => {
        const machines = await sweep(backend, store);
        if (machines.length) emit(() => ({ phase: 'execute', type: 'strays', backend: backend.name, machines }));
      };
      if (backend.machines) this.tasks.add(report());
    }
  }
}
