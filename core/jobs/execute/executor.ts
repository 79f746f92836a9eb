import { setTimeout as sleep } from 'node:timers/promises';
import { errorMessage } from '../../../descriptors/index.js';
import { LeaseLostError } from '../../knowledge/job-store.js';
import { Activity } from './activity.js';
import { Endings } from './completion-watcher.js';
import type { JobState } from '../../knowledge/job-state.js';
import { Shift, type ShiftParts } from './runner.js';
import { sweep } from './sweep.js';

export interface ExecutorOptions {
  /** Whether to take over jobs that have no controller. `watch` follows them but starts nothing. */
  adopt: boolean | 'watch';
  leaseS: number;
  /** Without one, nothing happens between calls to `tick`. */
  hasTimer: boolean;
}

type Parts = Omit<ShiftParts, 'endings' | 'activity' | 'wake' | 'onlyWatches'>;

/** How often the store is asked what other processes have done. */
const NEWS_MS = 500;
const SWEEP_S = 300;
/** How long closing waits for calls under way. One that is cut off is looked up by the next controller. */
const CLOSING_MS = 10_000;

/** The Execute phase: holds the lease under which jobs run, and keeps time for them. */
export class Executor {
  readonly endings: Endings;
  private readonly activity: Activity;
  private shift?: Shift;
  private joining?: Promise<Shift>;
  private beating?: Promise<void>;
  private timer?: NodeJS.Timeout;
  private timerAtMs = Infinity;
  // These two follow real time whatever the clock says, because other processes do.
  private newsAtMs = 0;
  private renewAtMs = 0;
  private sweptAtS = -Infinity;
  private isClosed = false;
  /** The jobs of earlier shifts. They are taken back even by a controller that adopts no others. */
  private owed: string[] = [];

  constructor(
    private readonly parts: Parts,
    private readonly options: ExecutorOptions,
  ) {
    this.endings = new Endings(parts.store, () => this.wake());
    this.activity = new Activity((error) =>
      parts.emit(() => ({ phase: 'execute', type: 'trouble', message: errorMessage(error) })),
    );
  }

  /** Reads what is held and spent, and adopts what there is. */
  async start(): Promise<void> {
    await this.beat();
    this.wake();
  }

  async submit(job: JobState): Promise<JobState | undefined> {
    const submitted = (await this.onDuty()).submit(job);
    this.activity.add(submitted.catch(() => {}));
    return submitted;
  }

  runs(id: string): boolean {
    return this.shift?.isOver === false && this.shift.jobs.has(id);
  }

  async cancel(id: string): Promise<void> {
    if (this.runs(id)) return this.shift!.cancel(id);
    await this.parts.store.requestCancel(id);
    this.newsAtMs = 0;
    this.wake();
  }

  /** Does all that is due and all that follows from it, and says when on the clock more will be. */
  async tick(): Promise<{ nextAtS?: number }> {
    this.newsAtMs = 0;
    do {
      this.kick();
      await this.activity.quiet();
    } while (this.endings.hasUnasked && !this.isClosed);
    const nowS = this.parts.clock.nowS();
    const nextAtS = this.shift?.isOver ? nowS : Math.max(nowS, this.shift?.nextAtS ?? Infinity);
    return nextAtS < Infinity ? { nextAtS } : {};
  }

  /** Lets the calls under way finish and stores their answers. Jobs that are running go on. */
  async close(): Promise<void> {
    this.isClosed = true;
    clearTimeout(this.timer);
    this.shift?.windDown();
    await Promise.race([this.activity.quiet(), sleep(CLOSING_MS, undefined, { ref: false })]);
    if (!this.shift) return;
    this.shift.isOver = true;
    // If this fails, the lease runs out by itself.
    await this.parts.store.releaseLease(this.shift.lease).catch(() => {});
  }

  private kick(): void {
    if (this.isClosed) return;
    if (performance.now() >= this.newsAtMs) this.activity.add(this.beat().finally(() => this.wake()));
    else if (this.endings.hasUnasked) this.activity.add(this.endings.look(this.shift?.jobs, false));
    this.shift?.kick();
    this.sweepIfDue();
  }

  /** Sets the timer for the next thing due. It keeps the process alive only while jobs are live or awaited. */
  private wake(): void {
    if (!this.options.hasTimer || this.isClosed) return;
    const nowMs = performance.now();
    const shiftS = this.shift && !this.shift.isOver ? this.shift.nextAtS - this.parts.clock.nowS() : Infinity;
    const atMs = this.endings.hasUnasked ? nowMs : Math.min(this.newsAtMs, nowMs + 1000 * shiftS);
    if (atMs < this.timerAtMs - 1) {
      clearTimeout(this.timer);
      this.timerAtMs = atMs;
      this.timer = setTimeout(
        () => {
          this.timerAtMs = Infinity;
          this.kick();
          this.wake();
        },
        Math.max(0, atMs - nowMs),
      );
    }
    if (this.shift?.jobs.size || this.endings.isAwaited) this.timer?.ref();
    else this.timer?.unref();
  }

  private beat(): Promise<void> {
    this.newsAtMs = performance.now() + NEWS_MS;
    return (this.beating ??= this.hearNews().finally(() => (this.beating = undefined)));
  }

  private async hearNews(): Promise<void> {
    const { store, backends, ledger } = this.parts;
    await this.renew();
    const [names, shift] = [[...backends.keys()], this.shift?.isOver ? await this.onDuty() : this.shift];
    const { cancelled, usage, hasOrphans } = await store.pollChanges(shift?.lease, names);
    if (shift === this.shift) ledger.others = usage;
    for (const id of cancelled) this.activity.add(shift!.cancel(id));
    if (hasOrphans && (this.options.adopt || this.owed.length) && !this.isClosed) await this.adopt(names);
    await this.endings.look(this.shift?.jobs, true);
    this.shift?.callLines();
  }

  private async adopt(backends: string[]): Promise<void> {
    const { store, ledger } = this.parts;
    const heir = await this.onDuty();
    try {
      const jobs = await store.adopt(heir.lease, backends, this.options.adopt ? undefined : this.owed);
      const { usage, cancelled } = await store.pollChanges(heir.lease, backends);
      if (heir.isOver) return;
      [ledger.others, this.owed] = [usage, []];
      heir.adopt(jobs, cancelled);
    } catch (error) {
      // The jobs may be ours now although the answer was lost.
      heir.isOver = true;
      throw error;
    }
  }

  private async renew(): Promise<void> {
    const { shift, options } = this;
    if (!shift || shift.isOver || performance.now() < this.renewAtMs) return;
    try {
      await this.parts.store.renewLease(shift.lease, options.leaseS);
      this.renewAtMs = performance.now() + (1000 * options.leaseS) / 4;
    } catch (error) {
      shift.isOver ||= error instanceof LeaseLostError;
      throw error;
    }
  }

  /** The current shift. A controller takes a lease only when it has a job, and a new one after a failed commit. */
  private async onDuty(): Promise<Shift> {
    if (this.shift && !this.shift.isOver) return this.shift;
    return (this.joining ??= this.join().finally(() => (this.joining = undefined)));
  }

  private async join(): Promise<Shift> {
    const { store, ledger } = this.parts;
    const { endings, activity, options } = this;
    if (this.isClosed) throw new Error('the controller is closed');
    if (this.shift) await store.releaseLease(this.shift.lease);
    const lease = await store.acquireLease(options.leaseS);
    this.renewAtMs = performance.now() + (1000 * options.leaseS) / 4;
    ledger.others = (await store.pollChanges(lease, [])).usage;
    this.owed = [...this.owed, ...(this.shift?.charges ?? [])];
    const onlyWatches = options.adopt === 'watch';
    return (this.shift = new Shift(lease, { ...this.parts, endings, activity, onlyWatches, wake: () => this.wake() }));
  }

  private sweepIfDue(): void {
    const { backends, store, clock, emit } = this.parts;
    if (this.options.adopt !== true || Math.abs(clock.nowS() - this.sweptAtS) < SWEEP_S) return;
    this.sweptAtS = clock.nowS();
    for (const backend of backends.values()) {
      const report = async (): Promise<void> => {
        const machines = await sweep(backend, store);
        if (machines.length) emit(() => ({ phase: 'execute', type: 'strays', backend: backend.name, machines }));
      };
      if (backend.machines) this.activity.add(report());
    }
  }
}
