import type { Arrival } from '../../readers/index.js';
import { Timer, type Engine } from '../engine.js';
import { Guest } from './guest.js';
import type { Recorder } from './series.js';

export interface ResidentOwner {
  readonly engine: Engine;
  readonly recorder: Recorder | undefined;
  readonly requests: { asked: number; served: number; responseS: number };
  loadChanged(resident: Resident): void;
}

/** A VM that stays until it is stopped, whatever CPU it gets. Its profile follows the clock. */
export class Resident extends Guest {
  stopTimer: Timer | undefined = undefined;
  readonly #stepTimer: Timer | undefined;

  /** `past` is for a VM that was there before the run, and so has been measured. */
  constructor(
    readonly arrival: Arrival,
    protected readonly owner: ResidentOwner,
    past?: { ageS: number; load: number },
  ) {
    super();
    this.become(arrival, arrival, arrival.atS - (past?.ageS ?? 0), past?.load);
    if (this.stepEndS === Infinity) return;
    this.#stepTimer = owner.engine.set(new Timer(() => this.#nextStep()), arrival.atS + this.stepEndS);
  }

  resume(): void {
    this.cores = this.capped(this.load * this.vm.cores * this.hostCoresPerCore);
    this.venue!.grant(this);
  }

  pause(): boolean {
    if (!this.cpu) return false;
    this.cpu.release(this);
    return true;
  }

  /** Ends its profile, when it stops or the run does. */
  close(): void {
    this.owner.engine.cancel(this.#stepTimer);
    this.owner.engine.cancel(this.stopTimer);
  }

  /** How many of its host's cores one of its own is worth. */
  protected get hostCoresPerCore(): number {
    const hostGhz = this.venue?.frequencyGhz;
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

const DEFAULT_TIMEOUT_S = 30;

/**
 * A server whose profile is its requests a second. On `c` cores, of which the requests keep a share `ρ` busy, one that
 * needs `s` seconds is answered in `s / (1 − ρ^c)`, or at the timeout. Requests beyond what the CPU can do are dropped.
 */
export class Service extends Resident {
  #sinceS: number;
  #askedPerS: number;
  #servedPerS = 0;
  #responseS = 0;

  constructor(arrival: Arrival, owner: ResidentOwner) {
    super(arrival, owner);
    this.#sinceS = arrival.atS;
    this.#askedPerS = this.stepValue;
  }

  override get load(): number {
    return Math.min(1, (this.stepValue * this.arrival.cpuPerRequestS!) / this.vm.cores);
  }

  override resume(): void {
    this.venue!.watchers.add(this);
    super.resume();
  }

  override pause(): boolean {
    if (!super.pause()) return false;
    this.venue!.watchers.delete(this);
    return true;
  }

  override close(): void {
    super.close();
    this.sharesChanged();
  }

  sharesChanged(): void {
    const { engine, requests, recorder } = this.owner;
    const { cpuPerRequestS, timeoutS = DEFAULT_TIMEOUT_S } = this.arrival;
    const seconds = engine.nowS() - this.#sinceS;
    requests.asked += seconds * this.#askedPerS;
    requests.served += seconds * this.#servedPerS;
    requests.responseS += seconds * this.#servedPerS * this.#responseS;
    this.#sinceS = engine.nowS();

    const cores = !this.cpu ? 0 : this.#coresWithinReach();
    const serviceS = (cpuPerRequestS! * this.hostCoresPerCore) / (1 - this.slowdown);
    const requestsPerS = (this.#askedPerS = this.stepValue);
    const servedPerS = (this.#servedPerS = Math.min(requestsPerS, cores / serviceS));
    const busy = cores > 0 ? (requestsPerS * serviceS) / cores : 1;
    const queuedS = busy < 1 ? serviceS / Math.min(cores, 1) / (1 - busy ** Math.max(cores, 1)) : Infinity;
    this.#responseS = Math.min(timeoutS, queuedS);
    recorder?.service?.({
      atS: this.#sinceS,
      name: this.vm.name,
      requestsPerS,
      servedPerS,
      responseS: this.#responseS,
    });
  }

  protected override stepped(): void {
    if (!this.cpu) this.sharesChanged();
  }

  /** What it could get in a burst: the host's idle cores or its share by weight, within its own size and cap. */
  #coresWithinReach(): number {
    const cpu = this.cpu!;
    const offered = cpu.isOverloaded
      ? cpu.level() * this.weight
      : Math.max(this.cores + cpu.cores - cpu.askedCores, (cpu.cores * this.weight) / cpu.weight);
    return Math.min(offered, this.capped(this.vm.cores * this.hostCoresPerCore));
  }
}
