import type { Host, HostState, Site } from '../../../core/index.js';
import { rent } from '../billing.js';
import { Timer, type Engine } from '../engine.js';
import type { Recorder } from './series.js';
import { SharedCpu } from './sharing.js';

/** Where a guest runs: one of the site's hosts, or the outside cloud. */
export interface Venue {
  readonly name: string;
  readonly cpu: SharedCpu;
  /** Unknown for a cloud that does not state it. */
  readonly frequencyGhz: number | undefined;
  /** Told of each change in the shares of the CPU. */
  readonly watchers: { sharesChanged(): void }[];
}

/** What all the machines of a run share. */
export interface Floor {
  engine: Engine;
  site: Site;
  idleOffS: number;
  recorder: Recorder | undefined;
  /** Told of each change in the CPU that a host's VMs need, in the unit of the site's `packBy`. */
  needChanged(by: number): void;
}

/** A simulated host: its power state, its CPU, and the integrals of what it did. */
export class Machine implements Venue {
  readonly cpu: SharedCpu;
  readonly watchers: Venue['watchers'] = [];
  /** When its last boot ends. */
  readyS = 0;
  boots = 0;
  joules = 0;
  inUseS = 0;
  overloadedS = 0;
  givenCoreS = 0;
  cost = 0;

  #sinceS = 0;
  #watts = 0;
  #isInUse = false;
  #askedCores = 0;
  #need = 0;
  #isOverloaded = false;
  #onSinceS: number | undefined;
  #offSinceS = -Infinity;
  readonly #booted = new Timer(() => this.#enter('on'));
  readonly #idled = new Timer(() => this.#switchOff());

  constructor(
    readonly host: Host,
    private readonly floor: Floor,
  ) {
    this.cpu = new SharedCpu(floor.engine, host.cores, () => this.#sharesChanged());
    if (host.state === 'on') this.#onSinceS = 0;
    if (host.state === 'booting' || (host.state === 'off' && floor.idleOffS === Infinity)) this.#boot();
    this.occupancyChanged();
  }

  get name(): string {
    return this.host.name;
  }

  get frequencyGhz(): number {
    return this.host.frequencyGhz;
  }

  /** Switches on for a VM that has come, or off some time after the last has gone. */
  occupancyChanged(): void {
    const { host, floor } = this;
    if (host.vms.length + host.departing > 0) {
      floor.engine.cancel(this.#idled);
      if (host.state === 'off') this.#boot();
    } else if (host.state === 'on' || host.state === 'booting') {
      const offS = Math.max(floor.engine.nowS(), this.readyS) + floor.idleOffS;
      if (offS === floor.engine.nowS()) this.#switchOff();
      else if (!this.#idled.isSet) floor.engine.set(this.#idled, offS);
    }
    this.#measure();
  }

  fail(): void {
    this.#switchOff('failed');
  }

  repair(): void {
    this.#offSinceS = -Infinity;
    this.#enter('off');
    if (this.floor.idleOffS === Infinity) this.#boot();
  }

  /** Brings the integrals and the bill up to now, at the end of a run. */
  close(): void {
    this.#measure();
    this.#bill();
  }

  #boot(): void {
    const { engine } = this.floor;
    // A host that is needed in the very instant that it was let go never went off.
    if (this.#offSinceS === engine.nowS()) return this.#enter('on');
    this.#bill();
    this.boots++;
    this.#onSinceS = engine.nowS();
    this.readyS = engine.nowS() + this.host.bootS;
    if (this.host.bootS > 0) engine.set(this.#booted, this.readyS);
    this.#enter(this.host.bootS > 0 ? 'booting' : 'on');
  }

  #switchOff(state: HostState = 'off'): void {
    const { engine } = this.floor;
    engine.cancel(this.#booted);
    engine.cancel(this.#idled);
    if (this.host.state !== 'off') this.#offSinceS = engine.nowS();
    if (state === 'failed') this.#bill();
    this.#enter(state);
  }

  #bill(): void {
    const { pricePerHour, billingUnitS, state } = this.host;
    if (this.#onSinceS === undefined) return;
    const seconds = (state === 'off' ? this.#offSinceS : this.floor.engine.nowS()) - this.#onSinceS;
    if (seconds > 0) this.cost += rent(seconds, pricePerHour, billingUnitS);
    this.#onSinceS = undefined;
  }

  #enter(state: HostState): void {
    this.floor.site.setState(this.host, state);
    this.#measure();
  }

  #sharesChanged(): void {
    this.#measure();
    for (const watcher of this.watchers) watcher.sharesChanged();
  }

  /** Adds what has held since the last change to the integrals, and notes what holds now. */
  #measure(): void {
    const { host, cpu, floor } = this;
    const atS = floor.engine.nowS();
    const seconds = atS - this.#sinceS;
    if (seconds > 0) {
      this.#sinceS = atS;
      this.joules += seconds * this.#watts;
      this.givenCoreS += seconds * Math.min(this.#askedCores, host.cores);
      if (this.#isInUse) this.inUseS += seconds;
      if (this.#isOverloaded) this.overloadedS += seconds;
    }
    const { state, cores } = host;
    const vms = host.vms.length + host.departing;
    this.#isInUse = vms > 0;
    this.#isOverloaded = cpu.isOverloaded;
    this.#askedCores = cpu.askedCores;
    this.#watts = state === 'off' || state === 'failed' ? host.offWatts : host.wattsAt(cpu.askedCores / cores);
    const need = floor.site.packBy === 'used' ? cpu.askedCores * host.frequencyGhz : host.reservedCores;
    if (need !== this.#need) floor.needChanged(need - this.#need);
    this.#need = need;
    floor.recorder?.host?.({
      atS,
      host: host.name,
      state,
      vms,
      usedCores: Math.min(cpu.askedCores, cores),
      watts: this.#watts,
    });
  }
}
