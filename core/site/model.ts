import { isDeepStrictEqual } from 'node:util';
import type { HostEntry, Infrastructure } from '../../descriptors/index.js';
import { Site, Vm, type Host, type SiteEvent, type VmSpec } from './model/index.js';
import type { HostReading, Inventory, VmReading } from './driver.js';
import type { Profiles } from './profiles.js';

/** The need of a VM that cannot move. No host has it, so no policy has to know of pinning. */
export const PINNED = 'pinned to its host';
/** Short lives are seldom caught in the act: a VM that is found running, at an unknown age, is taken to be old. */
const FOUND_AGE_S = 7 * 86_400;
const STATES = { on: 'on', off: 'off', disabled: 'failed', silent: 'failed' } as const;

export class LiveVm extends Vm {
  declare needs: readonly string[];
  /** The number of the last update that listed it. */
  seenIn = 0;
  isAgeKnown = true;
  heldUntilS = -Infinity;
}

/** A `Site` that follows the readings of a real one, whoever has changed it. */
export class LiveModel {
  /** Replaced when hosts come, go or change. The VMs stay the same objects. */
  site!: Site;
  /** What `site` was made from. */
  layout!: Infrastructure;
  /** Also of hosts that have never told their size, and so are not in `site`. */
  readings = new Map<string, HostReading>();
  waiting: VmSpec[] = [];
  readonly vms = new Map<string, LiveVm>();
  /** The hosts that VMs have come to or left since this was last cleared. */
  readonly stirred = new Set<string>();
  #updates = 0;

  constructor(
    private readonly profiles: Profiles,
    /** Hears of each change after the first reading. */
    private readonly tell: (event: SiteEvent) => void,
  ) {}

  get isReady(): boolean {
    return this.#updates > 0;
  }

  update({ hosts, waiting = [], ...settings }: Inventory, nowS: number): void {
    const events: SiteEvent[] = [];
    const known = this.readings;
    this.#layOut(hosts, settings, events);
    this.readings = new Map(hosts.map((reading) => [reading.name, reading]));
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
      const isFound = !known.has(host.name) || was === 'failed';
      for (let i = 0; i < vms.length; i++) {
        const reading = vms[i]!;
        // Lists mostly come in the order that they had before, which saves a search among all VMs.
        const vm = host.vms[i]?.name === reading.name ? (host.vms[i] as LiveVm) : this.vms.get(reading.name);
        const event = this.#follow(reading, vm, host, isFound);
        if (event && !isFirst) events.push(event);
      }
    }
    for (const host of site.hosts) {
      if (!this.readings.get(host.name)!.vms) continue;
      const isGone = (vm: Vm): boolean => (vm as LiveVm).seenIn !== this.#updates;
      for (const vm of host.vms.filter(isGone)) events.push(this.#drop(vm));
    }
    this.waiting = waiting.filter(({ name }) => !this.vms.has(name));
    for (const event of isFirst ? [] : events) {
      if ('host' in event) this.stirred.add(event.host.name);
      if ('from' in event) this.stirred.add(event.from.name);
      this.tell(event);
    }
  }

  /** A VM that is still to be placed, with the load of its kind. */
  newVm(spec: VmSpec): Vm {
    return new Vm(spec, this.site.nowS, this.profiles.expectedLoad(spec.kind));
  }

  #layOut(readings: readonly HostReading[], settings: Omit<Inventory, 'hosts'>, events: SiteEvent[]): void {
    const old = this.isReady ? this.site : undefined;
    const hosts = readings.flatMap(({ name, hardware }): HostEntry[] => {
      const { cores, ...rest } = { ...this.layout?.hosts[old?.hostNamed(name)?.index ?? -1], ...hardware };
      return cores ? [{ name, cores, ...rest }] : [];
    });
    if (hosts.length === 0) {
      const { name, note = 'it is silent' } = readings[0]!;
      throw new Error(`no host has told its size yet; ${name}: ${note}`);
    }
    const layout = { ...settings, hosts };
    if (isDeepStrictEqual(layout, this.layout)) return;
    const site = new Site(layout);
    for (const vm of this.vms.values()) {
      const host = site.hostNamed((vm.movingFrom ?? vm.host!).name);
      if (!host) events.push(this.#drop(vm));
      old!.remove(vm);
      if (host) site.add(vm, host);
    }
    [this.site, this.layout] = [site, layout];
  }

  /** Brings one VM up to date. */
  #follow(reading: VmReading, vm: LiveVm | undefined, host: Host, isFound: boolean): SiteEvent | undefined {
    const { site } = this;
    const load = reading.load === undefined ? NaN : Math.min(Math.max(reading.load, 0), 1);
    let event: SiteEvent | undefined;
    if (!vm || isResized(vm, reading)) {
      const old = vm;
      const arrivedS = old?.arrivedS ?? site.nowS - (reading.ageS ?? (isFound ? FOUND_AGE_S : 0));
      vm = new LiveVm(reading, arrivedS, Number.isNaN(load) ? this.profiles.expectedLoad(reading.kind) : load);
      vm.isAgeKnown = old?.isAgeKnown ?? (reading.ageS !== undefined || !isFound);
      if (old) site.remove(old);
      else event = { type: 'started', vm, host };
      this.vms.set(vm.name, vm);
      site.add(vm, host);
    } else if (load !== vm.load && !Number.isNaN(load)) site.setLoad(vm, load);
    vm.seenIn = this.#updates;
    const needs = reading.pinned || vm.heldUntilS > site.nowS ? [...(reading.needs ?? []), PINNED] : reading.needs;
    if (needs || vm.needs.length > 0) vm.needs = needs ?? [];

    const target = reading.movingTo === undefined ? undefined : site.hostNamed(reading.movingTo);
    if (!target && !vm.movingFrom && vm.host === host) return event;
    const from = vm.movingFrom ?? vm.host!;
    site.remove(vm);
    site.add(vm, host);
    if (target && target !== host) site.beginMove(vm, target);
    this.stirred.add(host.name).add(vm.host!.name);
    return from === host ? event : { type: 'moved', vm, host, from };
  }

  #drop(vm: Vm): SiteEvent {
    const event = { type: 'stopped', vm, host: vm.host! } as const;
    this.site.remove(vm);
    this.vms.delete(vm.name);
    return event;
  }
}

const isResized = (vm: Vm, { cores, memoryGib = 0, diskGib = 0 }: VmReading): boolean =>
  vm.cores !== cores || vm.memoryGib !== memoryGib || vm.diskGib !== diskGib;
