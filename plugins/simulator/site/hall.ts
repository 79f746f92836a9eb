import { errorMessage, InputError, Site } from 'mapek/plugin';
import type { Host, Policies, Setup, SiteEvent, Vm } from 'mapek/plugin';
import { Engine } from '../engine.js';
import { guestOf, type Guest } from './guest.js';
import { Machine, METERS, type Floor } from './machine.js';
import { Operation } from './operation.js';
import { prefetch } from './prefetch.js';
import type { JobRow, Recorder } from './series.js';
import { Tally } from './totals.js';
import type { Venue } from './venue.js';

type Overhead = keyof NonNullable<Setup['overheads']>;

/** The machine hall of one run: the site, its machines and its policies, and the steps that all the run's parts take. */
export class Hall implements Floor {
  readonly engine = new Engine(0, (soon) => prefetch(soon, this.meters));
  readonly site: Site;
  readonly tally: Tally;
  readonly machines: Machine[];
  readonly idleOffS: number;
  readonly meters: Float64Array;
  readonly migrants = new Set<Guest>();
  /** Guests whose load differs from what the site last measured. */
  readonly #unmeasured = new Set<Guest>();
  readonly #isObserved: boolean;

  constructor(
    readonly setup: Setup,
    readonly policies: Policies,
    readonly recorder: Recorder | undefined,
  ) {
    this.site = new Site(setup.infrastructure);
    this.tally = new Tally(this.site);
    this.idleOffS = setup.idleOffS === 'never' ? Infinity : (setup.idleOffS ?? 0);
    this.meters = new Float64Array(METERS * this.site.hosts.length);
    this.machines = this.site.hosts.map((host) => new Machine(host, this));
    this.#isObserved = [policies.placement, policies.migration].some((policy) => policy?.observe !== undefined);
  }

  get requests(): Tally['requests'] {
    return this.tally.requests;
  }

  machineOf(host: Host): Machine {
    return this.machines[host.index]!;
  }

  needChanged(by: number): void {
    this.tally.needChanged(by, this.engine.nowS());
  }

  loadChanged(guest: Guest): void {
    this.#unmeasured.add(guest);
  }

  /** Tells the site of the loads as they are now, as a monitor would. */
  measure(): void {
    for (const guest of this.#unmeasured) this.site.setLoad(guest.vm, guest.load);
    this.#unmeasured.clear();
  }

  /** Asks the placement policy, and holds it to its contract. */
  hostFor(vm: Vm): Host | undefined {
    const { site, policies } = this;
    site.setTime(this.engine.nowS());
    let host;
    try {
      host = policies.placement.place(vm, site);
    } catch (error) {
      throw blame('placement', error);
    }
    if (!host || (site.hosts[host.index] === host && (policies.placement.overfills || site.fits(vm, host))))
      return host;
    throw new InputError(
      `the placement policy chose ${host.name ?? 'something that is no host'}, where ${vm.name} does not fit`,
    );
  }

  announce(event: SiteEvent): void {
    if (!this.#isObserved) return;
    const { site, policies } = this;
    site.setTime(this.engine.nowS());
    try {
      policies.placement.observe?.(event, site);
      if ((policies.migration as unknown) !== policies.placement) policies.migration?.observe?.(event, site);
    } catch (error) {
      throw blame('placement or migration', error);
    }
  }

  record({ vm, venue }: Guest, event: JobRow['event']): void {
    this.recorder?.job?.({ atS: this.engine.nowS(), name: vm.name, event, host: venue?.name });
  }

  /** Notes that a VM has come to `host` or left it. */
  occupancyChanged(host: Host): void {
    this.machineOf(host).occupancyChanged();
    this.tally.peakHosts = Math.max(this.tally.peakHosts, this.site.hostsInUse);
  }

  /** Makes `guest` wait for an operation of the management domain on `venue`, if that takes any time. */
  operate<G extends Guest>(guest: G, name: Overhead, venue: Venue, then: (guest: G) => void): void {
    const overhead = this.setup.overheads?.[name];
    if (overhead?.durationS) this.delay(guest, overhead.durationS, then, venue, overhead.cores);
    else then(guest);
  }

  delay<G extends Guest>(guest: G, seconds: number, then: (guest: G) => void, venue?: Venue, cores = 0): void {
    guest.operation = new Operation(this.engine, seconds, venue ? [[venue, cores]] : [], () => {
      guest.operation = undefined;
      then(guest);
    });
  }

  guestsOn(host: Host): Guest[] {
    return host.vms.map(guestOf);
  }

  guestsAt(host: Host): Guest[] {
    const leaving = host.departing ? [...this.migrants].filter(({ vm }) => vm.movingFrom === host) : [];
    return [...this.guestsOn(host), ...leaving];
  }
}

/** Names the policy behind an error that is not the user's input's. */
export function blame(role: string, error: unknown): Error {
  if (error instanceof InputError) return error;
  return new Error(`The ${role} policy failed: ${errorMessage(error)}`, { cause: error });
}
