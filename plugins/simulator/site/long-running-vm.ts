import type { Arrival } from '../../readers/index.js';
import { Timer, type Engine } from '../engine.js';
import { Guest } from './guest.js';
import type { Recorder } from './series.js';
import type { Counters } from './totals.js';

export interface VmOwner {
  readonly engine: Engine;
  readonly recorder: Recorder | undefined;
  readonly counters: Counters;
  loadChanged(guest: LongRunningVm): void;
}

/** A VM that stays until it is stopped, whatever CPU it gets. Its profile follows the clock. */
export class LongRunningVm extends Guest {
  stopTimer: Timer | undefined = undefined;
  /** Set while it is down: from a failure, or from the start of the run, until it runs again. */
  downSinceS: number | undefined = undefined;
  /** Its total time down so far. */
  downS = 0;
  readonly #stepTimer: Timer | undefined;

  /** `start` is for a VM that does not begin as `arrival` says: one that predates the run, or an added replica. */
  constructor(
    readonly arrival: Arrival,
    protected readonly owner: VmOwner,
    start: { arrivedS?: number; load?: number; step?: number } = {},
  ) {
    super();
    this.initialise(arrival, arrival, start.arrivedS ?? arrival.atS, start.load);
    this.step = start.step ?? 0;
    if (this.stepEndS === Infinity) return;
    this.#stepTimer = owner.engine.set(new Timer(() => this.#nextStep()), arrival.atS + this.stepEndS);
  }

  resume(): void {
    this.cores = this.capped(this.load * this.vm.cores * this.hostCoresPerCore);
    this.node!.grant(this);
  }

  pause(): boolean {
    if (!this.cpu) return false;
    this.cpu.release(this);
    return true;
  }

  /** Cancels its timers, when it stops or the run ends. */
  close(): void {
    this.owner.engine.cancel(this.#stepTimer);
    this.owner.engine.cancel(this.stopTimer);
    this.endDowntime();
  }

  endDowntime(): void {
    if (this.downSinceS === undefined) return;
    const seconds = this.owner.engine.nowS() - this.downSinceS;
    this.downSinceS = undefined;
    this.downS += seconds;
    this.owner.counters.addDowntime(this.vm.name, seconds, this.downS);
  }

  /** The host cores that equal one of its own in speed. */
  protected get hostCoresPerCore(): number {
    const hostGhz = this.node?.frequencyGhz;
    return hostGhz && this.vm.frequencyGhz ? this.vm.frequencyGhz / hostGhz : 1;
  }

  protected stepped(): void {}

  #nextStep(): void {
    const before = this.stepValue;
    this.step++;
    this.owner.engine.set(this.#stepTimer!, this.arrival.atS + this.stepEndS);
    if (this.stepValue === before) return;
    if (this.pause()) this.resume();
    this.stepped();
    this.owner.loadChanged(this);
  }
}
