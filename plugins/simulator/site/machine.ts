import { rentalCost, type Host, type HostState, type Site } from 'mapek/plugin';
import type { Engine, Timer } from '../engine.js';
import type { Recorder } from './series.js';
import { EPSILON, type CpuDemand } from './sharing.js';
import { ComputeNode } from './compute-node.js';

/** What all the machines of a run share. */
export interface HostContext {
  engine: Engine;
  site: Site;
  /** How long an empty host stays on. Undefined if only the simulated loop switches hosts off. */
  idleOffS: number | undefined;
  /** `METERS` for each host. */
  meters: Float64Array;
  recorder: Recorder | undefined;
  /** The guests that `host` holds, including those that are migrating to or from it. */
  guestsAt(host: Host): CpuDemand[];
  /** Called with each change in the CPU that a host's VMs need, in the unit of the site's `packBy`. */
  needChanged(by: number): void;
}

// What a machine integrates. One array for the whole site keeps each machine's values in one cache line.
const SINCE_S = 0;
const JOULES = 1;
const IN_USE_S = 2;
const GIVEN_CORE_S = 3;
const ASKED_CORES = 4;
const NEED = 5;
const OVERLOADED_S = 6;
const COST = 7;
export const METERS = 8;

/** A simulated host: its CPU, its power state, and the integrals of what it did. */
export class Machine extends ComputeNode {
  #isInUse = false;
  #isPowered = false;
  boots = 0;
  #onSinceS: number | undefined;
  #offSinceS = -Infinity;
  #booted: Timer | undefined;
  #idled: Timer | undefined;

  constructor(
    readonly host: Host,
    private readonly context: HostContext,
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

  get integrals(): { joules: number; inUseS: number; overloadedS: number; givenCoreS: number; cost: number } {
    const meter = (offset: number): number => this.context.meters[this.host.index * METERS + offset]!;
    return {
      joules: meter(JOULES),
      inUseS: meter(IN_USE_S),
      overloadedS: meter(OVERLOADED_S),
      givenCoreS: meter(GIVEN_CORE_S),
      cost: meter(COST),
    };
  }

  /** Boots when a VM is placed on it, and schedules its shutdown when it is empty. */
  occupancyChanged(): void {
    const { host, context } = this;
    if (host.vms.length + host.departing > 0) {
      if (!this.#isInUse) context.engine.cancel(this.#idled);
      if (host.state === 'off') this.#boot();
    } else if (host.state === 'on' || host.state === 'booting') {
      this.#idle();
    }
    this.#measure();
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

  /** Brings the integrals and the bill up to now, at the end of a run. */
  close(): void {
    this.#measure();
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
    if (seconds > 0)
      this.context.meters[this.host.index * METERS + COST]! += rentalCost(seconds, pricePerHour, billingUnitS);
    this.#onSinceS = undefined;
  }

  #enter(state: HostState): void {
    this.context.site.setState(this.host, state);
    this.#measure();
  }

  protected override workingDemands(): CpuDemand[] {
    return this.context.guestsAt(this.host);
  }

  protected override sharesChanged(): void {
    this.#measure();
    super.sharesChanged();
  }

  /** Integrates up to now, and records the current values. */
  #measure(): void {
    const { host, context, cores, askedCores } = this;
    const { meters } = context;
    const at = host.index * METERS;
    const atS = this.engine.nowS();
    const seconds = atS - meters[at + SINCE_S]!;
    if (seconds > 0) {
      const wasAsked = meters[at + ASKED_CORES]!;
      meters[at + SINCE_S] = atS;
      meters[at + JOULES]! += seconds * this.#wattsAt(wasAsked);
      meters[at + GIVEN_CORE_S]! += seconds * Math.min(wasAsked, cores);
      if (this.#isInUse) meters[at + IN_USE_S]! += seconds;
      if (wasAsked > cores + EPSILON) meters[at + OVERLOADED_S]! += seconds;
    }
    const { state } = host;
    const vms = host.vms.length + host.departing;
    const need = context.site.packBy === 'used' ? askedCores * host.frequencyGhz : host.reservedCores;
    if (need !== meters[at + NEED]) context.needChanged(need - meters[at + NEED]!);
    meters[at + NEED] = need;
    meters[at + ASKED_CORES] = askedCores;
    this.#isInUse = vms > 0;
    this.#isPowered = state === 'on' || state === 'booting' || host.isDisabled;
    context.recorder?.host?.({
      atS,
      host: host.name,
      state,
      vms,
      usedCores: Math.min(askedCores, cores),
      watts: this.#wattsAt(askedCores),
    });
  }

  #wattsAt(askedCores: number): number {
    const { host } = this;
    return this.#isPowered ? host.wattsAt(askedCores / this.cores + host.outsideLoad) : host.offWatts;
  }
}
