import { isDeepStrictEqual } from 'node:util';
import type { HostEntry, Infrastructure } from '../../../descriptors/index.js';
import { Site, Vm, type Host, type SiteEvent, type VmSpec } from '../model/index.js';
import type { HostReading, Inventory, VmReading } from '../driver.js';
import type { LearntState } from '../knowledge/store.js';
import type { Profiles } from '../knowledge/profiles.js';

/** The need of a VM that cannot move. No host has this feature, so policies respect pinning without knowing of it. */
export const PINNED = 'pinned to its host';
/** Assume that a VM of unknown age is a week old: VMs found running are mostly long-lived. */
const ASSUMED_AGE_S = 7 * 86_400;
const STATES = { on: 'on', off: 'off', disabled: 'failed', silent: 'failed' } as const;

export class LiveVm extends Vm {
  declare needs: readonly string[];
  /** The number of the last update that listed it. */
  seenIn = 0;
  /** `observed` if the loop saw it start. */
  ageSource: 'reported' | 'observed' | 'assumed' = 'reported';
  /** Set after a failed migration. */
  pinnedUntilS = -Infinity;
  usedMemoryGib: number | undefined;
}

/** A `Site` that is kept in step with the readings of a real one. */
export class LiveModel {
  /** Replaced when hosts come, go or change. The VMs stay the same objects. */
  site!: Site;
  /** The descriptor from which `site` was built. */
  layout!: Infrastructure;
  /** Includes hosts that have never reported their size, and so are not in `site`. */
  readings = new Map<string, HostReading>();
  waiting: VmSpec[] = [];
  readonly vms = new Map<string, LiveVm>();
  /** The hosts that VMs have come to or left since this was last cleared. */
  readonly changedHosts = new Set<string>();
  #updates = 0;
  #inventory: Inventory | undefined;

  constructor(
    private readonly profiles: Profiles,
    private readonly canSwitchHosts: boolean,
    /** Start times that an earlier process observed. */
    private arrivals: LearntState['arrivals'] = [],
  ) {}

  get observedArrivals(): LearntState['arrivals'] {
    const arrivals: LearntState['arrivals'] = [];
    for (const vm of this.vms.values()) if (vm.ageSource === 'observed') arrivals.push([vm.name, vm.arrivedS]);
    return arrivals;
  }

  get isReady(): boolean {
    return this.#updates > 0;
  }

  /** Returns the changes since the previous reading; none for the first. */
  update(inventory: Inventory, nowS: number): SiteEvent[] {
    const { hosts, waiting = [], ...settings } = inventory;
    const events: SiteEvent[] = [];
    const known = this.readings;
    this.#updateLayout(hosts, settings, events);
    this.readings = new Map(hosts.map((reading) => [reading.name, reading]));
    this.#inventory = inventory;
    const arrivals = new Map(this.arrivals.splice(0));
    const { site } = this;
    const isFirst = this.#updates++ === 0;
    site.setTime(nowS);

    for (const host of site.hosts) {
      const { state, vms = [] } = this.readings.get(host.name)!;
      const was = STATES[known.get(host.name)?.state ?? 'on'];
      if (host.state !== STATES[state]) site.setState(host, STATES[state]);
      if ((was === 'failed') !== (host.state === 'failed')) {
        events.push({ type: was === 'failed' ? 'repaired' : 'failed', host });
      }
      // The start of a VM is observed only on a host whose VMs were listed last time.
      const sawStart = known.get(host.name)?.vms !== undefined && known.get(host.name)!.state !== 'silent';
      for (let i = 0; i < vms.length; i++) {
        const reading = vms[i]!;
        // Drivers mostly list VMs in the same order each time, which saves a lookup by name.
        const vm = host.vms[i]?.name === reading.name ? (host.vms[i] as LiveVm) : this.vms.get(reading.name);
        const event = this.#updateVm(reading, vm, host, sawStart ? nowS : vm ? undefined : arrivals.get(reading.name));
        if (event && !isFirst) events.push(event);
      }
    }
    for (const host of site.hosts) {
      if (!this.readings.get(host.name)!.vms) continue;
      const isGone = (vm: Vm): boolean => (vm as LiveVm).seenIn !== this.#updates;
      for (const vm of host.vms.filter(isGone)) events.push(this.#drop(vm));
    }
    this.waiting = waiting.filter(({ name }) => !this.vms.has(name));
    if (isFirst) return [];
    for (const event of events) {
      if ('host' in event) this.changedHosts.add(event.host.name);
      if ('from' in event) this.changedHosts.add(event.from.name);
    }
    return events;
  }

  /** Discards the model, and builds it again from the last reading. */
  rebuild(): void {
    const { layout, site } = this;
    const withKnownState = (reading: HostReading): HostReading => {
      const host = site.hostNamed(reading.name);
      const vms = reading.vms ?? host?.vms.map((vm) => ({ ...vm, name: vm.name, needs: [...vm.needs] }));
      return { ...reading, hardware: layout.hosts[host?.index ?? -1], vms };
    };
    const hosts = this.#inventory!.hosts.map(withKnownState);
    this.arrivals = this.observedArrivals;
    this.vms.clear();
    this.readings = new Map();
    this.#updates = 0;
    this.update({ ...this.#inventory, hosts }, site.nowS);
  }

  /** A VM that is still to be placed, with its stated load or else that of its kind. */
  newVm(spec: VmReading): LiveVm {
    return new LiveVm(spec, this.site.nowS, spec.load ?? this.profiles.expectedLoad(spec.kind));
  }

  #updateLayout(readings: readonly HostReading[], settings: Omit<Inventory, 'hosts'>, events: SiteEvent[]): void {
    const old = this.isReady ? this.site : undefined;
    const hosts = readings.flatMap(({ name, hardware }): HostEntry[] => {
      const { cores, ...rest } = { ...this.layout?.hosts[old?.hostNamed(name)?.index ?? -1], ...hardware };
      return cores ? [{ name, cores, ...rest }] : [];
    });
    if (hosts.length === 0) {
      const { name, note = 'it is silent' } = readings[0]!;
      throw new Error(`no host has reported its size yet; ${name}: ${note}`);
    }
    const layout = { ...settings, hosts };
    if (old && isDeepStrictEqual(layout, this.layout)) return;
    const site = new Site(layout);
    if (!this.canSwitchHosts) site.disableSwitching();
    for (const vm of this.vms.values()) {
      const host = site.hostNamed((vm.movingFrom ?? vm.host!).name);
      if (!host) events.push(this.#drop(vm));
      old!.remove(vm);
      if (host) site.add(vm, host);
    }
    [this.site, this.layout] = [site, layout];
  }

  /** `startedAtS` is the observed start time, should the VM be new to the model. */
  #updateVm(reading: VmReading, vm: LiveVm | undefined, host: Host, startedAtS?: number): SiteEvent | undefined {
    const { site } = this;
    const load = typeof reading.load === 'number' ? Math.min(Math.max(reading.load, 0), 1) : NaN;
    let event: SiteEvent | undefined;
    if (!vm || isRedefined(vm, reading)) {
      const old = vm;
      const ageSource = reading.ageS !== undefined ? 'reported' : startedAtS !== undefined ? 'observed' : 'assumed';
      const arrivedS =
        old?.arrivedS ?? (ageSource === 'observed' ? startedAtS! : site.nowS - (reading.ageS ?? ASSUMED_AGE_S));
      vm = new LiveVm(reading, arrivedS, Number.isNaN(load) ? this.profiles.expectedLoad(reading.kind) : load);
      vm.ageSource = old?.ageSource ?? ageSource;
      if (old) site.remove(old);
      else event = { type: 'started', vm, host };
      this.vms.set(vm.name, vm);
      site.add(vm, host);
    } else if (load !== vm.load && !Number.isNaN(load)) site.setLoad(vm, load);
    vm.seenIn = this.#updates;
    vm.usedMemoryGib = reading.usedMemoryGib;
    const needs = reading.pinned || vm.pinnedUntilS > site.nowS ? [...(reading.needs ?? []), PINNED] : reading.needs;
    if (needs || vm.needs.length > 0) vm.needs = needs ?? [];

    const target = reading.movingTo === undefined ? undefined : site.hostNamed(reading.movingTo);
    if (!target && !vm.movingFrom && vm.host === host) return event;
    const from = vm.movingFrom ?? vm.host!;
    site.remove(vm);
    site.add(vm, host);
    if (target && target !== host) site.beginMove(vm, target);
    this.changedHosts.add(host.name).add(vm.host!.name);
    return from === host ? event : { type: 'moved', vm, host, from };
  }

  #drop(vm: Vm): SiteEvent {
    const event = { type: 'stopped', vm, host: vm.host! } as const;
    this.site.remove(vm);
    this.vms.delete(vm.name);
    return event;
  }
}

const isRedefined = (vm: Vm, reading: VmReading): boolean =>
  vm.cores !== reading.cores ||
  vm.memoryGib !== (reading.memoryGib ?? 0) ||
  vm.diskGib !== (reading.diskGib ?? 0) ||
  vm.spread !== reading.spread ||
  vm.spreadBy !== reading.spreadBy ||
  vm.weight !== reading.weight ||
  vm.capCores !== reading.capCores;
