import { namesOf, Site } from 'mapek/plugin';
import type { Host, Overheads, Policies, Setup, SiteEvent, SiteView, Vm } from 'mapek/plugin';
import { Engine } from '../engine.js';
import { guestOf, type Guest } from './guest.js';
import { Machine, type MachineContext } from './machine.js';
import { Meters } from './meters.js';
import { Operation } from './operation.js';
import { prefetch } from './prefetch.js';
import type { JobRow, Recorder } from './series.js';
import { Counters } from './totals.js';
import type { ComputeNode } from './compute-node.js';

/** The site, machines, clock and policies of one run, and the steps that its components share. */
export class SimulationState implements MachineContext {
  readonly engine: Engine = new Engine(0, (soon) => prefetch(soon, this.machines, this.meters));
  readonly site: Site;
  readonly counters: Counters;
  readonly machines: Machine[];
  readonly idleOffS: number | undefined;
  readonly meters: Meters;
  readonly migrating = new Set<Guest>();
  /** Guests whose load differs from what the site last measured. */
  readonly #unmeasured = new Set<Guest>();
  readonly #overheads = new Map<string, Overheads>();

  constructor(
    readonly setup: Setup,
    readonly policies: Policies,
    readonly recorder: Recorder | undefined,
  ) {
    this.site = new Site(setup.infrastructure);
    this.counters = new Counters(this.site);
    if (setup.loop && !setup.loop.powerSwitch) this.site.disableSwitching();
    this.idleOffS = setup.loop ? undefined : setup.idleOffS === 'never' ? Infinity : (setup.idleOffS ?? 0);
    this.meters = new Meters(this.site.hosts.length);
    this.machines = this.site.hosts.map((host) => new Machine(host, this));
    const entries = new Map(setup.overheads?.byHost && setup.infrastructure.hosts.map((entry) => [entry.name, entry]));
    for (const { host, ...overheads } of setup.overheads?.byHost ?? []) {
      for (const name of namesOf(entries.get(host) ?? { name: host })) {
        this.#overheads.set(name, { ...this.#overheads.get(name), ...overheads });
      }
    }
  }

  machineOf(host: Host): Machine {
    return this.machines[host.index]!;
  }

  needChanged(by: number): void {
    this.counters.needChanged(by, this.engine.nowS());
  }

  loadChanged(guest: Guest): void {
    this.#unmeasured.add(guest);
  }

  /** Copies the current loads to the site's model, as a monitor would. */
  measure(): void {
    for (const guest of this.#unmeasured) this.site.setLoad(guest.vm, guest.load);
    this.#unmeasured.clear();
  }

  place(vm: Vm, view: SiteView): Host | undefined {
    const { site, policies } = this;
    site.setTime(this.engine.nowS());
    // The live loop switches a host on only if no host that is on has room.
    const running = this.setup.loop && policies.place(vm, view.among({ accepts: ({ state }) => state !== 'off' }));
    return running ?? policies.place(vm, view);
  }

  notify(event: SiteEvent): void {
    if (!this.policies.isObserving) return;
    this.site.setTime(this.engine.nowS());
    this.policies.notify(event, this.site);
  }

  overhead(name: keyof Overheads, node: ComputeNode): Overheads['create'] {
    const { overheads } = this.setup;
    return overheads && (this.#overheads.get(node.name)?.[name] ?? overheads[name]);
  }

  record({ vm, node }: Guest, event: JobRow['event']): void {
    this.recorder?.job?.({ atS: this.engine.nowS(), name: vm.name, event, host: node?.name });
  }

  /** Call it when a VM has been added to `host` or removed from it. */
  occupancyChanged(host: Host): void {
    this.machineOf(host).occupancyChanged();
    this.counters.peakHosts = Math.max(this.counters.peakHosts, this.site.hostsInUse);
  }

  /** Makes `guest` wait for an operation of the management domain on `node`, if that takes any time. */
  operate<G extends Guest>(guest: G, name: keyof Overheads, node: ComputeNode, then: (guest: G) => void): void {
    const overhead = this.overhead(name, node);
    if (overhead?.durationS) this.delay(guest, overhead.durationS, then, node, overhead.cores);
    else then(guest);
  }

  delay<G extends Guest>(guest: G, seconds: number, then: (guest: G) => void, node?: ComputeNode, cores = 0): void {
    guest.operation = new Operation(this.engine, seconds, node ? [[node, cores]] : [], () => {
      guest.operation = undefined;
      then(guest);
    });
  }

  guestsOn(host: Host): Guest[] {
    return host.vms.map(guestOf);
  }

  guestsAt(host: Host): Guest[] {
    const leaving = host.departing ? [...this.migrating].filter(({ vm }) => vm.movingFrom === host) : [];
    return [...this.guestsOn(host), ...leaving];
  }
}
