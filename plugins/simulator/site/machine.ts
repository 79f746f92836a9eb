import { rentalCost, type Host, type HostState, type Site } from 'mapek/plugin';
import type { Engine, Timer } from '../engine.js';
import { ComputeNode } from './compute-node.js';
import type { Meters } from './meters.js';
import type { Recorder } from './series.js';
import type { CpuDemand } from './sharing.js';

/** The parts of a run that its machines use. */
export interface MachineContext {
  engine: Engine;
  site: Site;
  /** How long an empty host stays on. Undefined if only the simulated loop switches hosts off. */
  idleOffS: number | undefined;
  meters: Meters;
  recorder: Recorder | undefined;
  /** The guests that `host` holds, including those that are migrating to or from it. */
  guestsAt(host: Host): CpuDemand[];
  /** Called with each change in the CPU that a host's VMs need, in the unit of the site's `packBy`. */
  needChanged(by: number): void;
}

/** A simulated host: its CPU, its power state and its bill. */
export class Machine extends ComputeNode {
  #isInUse = false;
  /** The CPU that its VMs need, as last passed to `needChanged`. */
  #need = 0;
  #booted: Timer | undefined;
  boots = 0;
  #onSinceS: number | undefined;
  #offSinceS = -Infinity;
  #idled: Timer | undefined;

  constructor(
    readonly host: Host,
    private readonly context: MachineContext,
  ) {
    super(context.engine, host.cores, host.name, host.frequencyGhz);
    if (host.state === 'on' || host.isDisabled) this.#onSinceS = 0;
    if (host.state === 'booting' || (host.state === 'off' && context.idleOffS === Infinity)) this.#boot();
    this.occupancyChanged();
  }

  /** When its boot ends, if it is booting. */
  get readyS(): number {
    return this.#booted?.isSet ? this.engine.dueS(this.#booted) : -Infinity;
  }

  /** Boots when a VM is placed on it, and schedules its shutdown when it is empty. */
  occupancyChanged(): void {
    const { host, context } = this;
    const wasInUse = this.#isInUse;
    this.#meter();
    this.#isInUse = !host.isEmpty;
    if (this.#isInUse) {
      if (!wasInUse) context.engine.cancel(this.#idled);
      if (host.state === 'off') this.#boot();
    } else if (host.state === 'on' || host.state === 'booting') {
      this.#idle();
    }
    if (context.site.packBy === 'reserved') this.#setNeed(host.reservedCores);
    this.#record();
  }

  fail(): void {
    this.#switchOff('failed');
  }

  repair(): void {
    this.#offSinceS = -Infinity;
    this.#enter('off');
    if ((this.context.idleOffS ?? Infinity) === Infinity) this.#boot();
  }

  /** Boots a host that is off, or switches an empty one off. Returns false if that does not apply. */
  switch(to: 'on' | 'off'): boolean {
    const { state } = this.host;
    if (to === 'on' && state === 'off') this.#boot();
    else if (to === 'off' && (state === 'on' || state === 'booting') && !this.#isInUse) this.#switchOff();
    else return false;
    return true;
  }

  /** Brings the meters and the bill up to now, at the end of a run. */
  close(): void {
    this.#meter();
    this.#record();
    this.#bill();
  }

  #boot(): void {
    const { engine } = this.context;
    // A host that is needed again at the instant of its shutdown stays on.
    if (this.#offSinceS === engine.nowS()) return this.#enter('on');
    this.#bill();
    this.boots++;
    this.#onSinceS = engine.nowS();
    if (this.host.bootS > 0) this.#booted = engine.after(this.host.bootS, () => this.#enter('on'));
    this.#enter(this.host.bootS > 0 ? 'booting' : 'on');
  }

  #idle(): void {
    const { engine, idleOffS = Infinity } = this.context;
    const offS = Math.max(engine.nowS(), this.readyS) + idleOffS;
    if (offS === engine.nowS()) this.#switchOff();
    else if (!this.#idled?.isSet) this.#idled = engine.at(offS, () => this.#switchOff());
  }

  #switchOff(state: HostState = 'off'): void {
    const { engine } = this.context;
    engine.cancel(this.#booted);
    engine.cancel(this.#idled);
    if (this.host.state !== 'off') this.#offSinceS = engine.nowS();
    if (state === 'failed') this.#bill();
    this.#enter(state);
  }

  #bill(): void {
    const { pricePerHour, billingUnitS, state } = this.host;
    if (this.#onSinceS === undefined) return;
    const seconds = (state === 'off' ? this.#offSinceS : this.context.engine.nowS()) - this.#onSinceS;
    if (seconds > 0) this.context.meters.addCost(this.host, rentalCost(seconds, pricePerHour, billingUnitS));
    this.#onSinceS = undefined;
  }

  #enter(state: HostState): void {
    this.#meter();
    this.context.site.setState(this.host, state);
    this.#record();
  }

  protected override finiteDemands(): CpuDemand[] {
    return this.context.guestsAt(this.host);
  }

  protected override sharesWillChange(): void {
    this.#meter();
  }

  protected override sharesChanged(): void {
    if (this.context.site.packBy === 'used') this.#setNeed(this.askedCores * this.host.frequencyGhz);
    this.#record();
    super.sharesChanged();
  }

  /** Brings the meters up to now. Call it before any change to what they measure. */
  #meter(): void {
    const { host } = this;
    const { meters } = this.context;
    const nowS = this.engine.nowS();
    if (nowS > meters.sinceS(host))
      meters.advance(host, nowS, this.#watts(), this.#givenCores(), this.#isInUse, this.isOverloaded);
  }

  #setNeed(need: number): void {
    if (need !== this.#need) this.context.needChanged(need - this.#need);
    this.#need = need;
  }

  #record(): void {
    const { host } = this;
    this.context.recorder?.host?.({
      atS: this.engine.nowS(),
      host: host.name,
      state: host.state,
      vms: host.vms.length + host.departing,
      usedCores: this.#givenCores(),
      watts: this.#watts(),
    });
  }

  #givenCores(): number {
    return Math.min(this.askedCores, this.cores);
  }

  #watts(): number {
    const { host } = this;
    const isPowered = host.state === 'on' || host.state === 'booting' || host.isDisabled;
    return isPowered ? host.wattsAt(this.askedCores / this.cores + host.outsideLoad) : host.offWatts;
  }
}
