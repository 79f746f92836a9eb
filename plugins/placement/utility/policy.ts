import type { Host, Migration, Placement, SiteDraft, SiteEvent, SiteView, Vm } from 'mapek/plugin';
import { sourcesBy, thriftiestEmpty } from '../choosing.js';
import { staysCalm } from '../consolidation.js';
import { empty } from '../emptying.js';
import { cpuShare, fleetOf, wattsPerGhz } from '../fleet.js';
import { objectiveOf } from '../objectives.js';
import { numberOption, type Options } from '../options.js';
import { mostMovesOf, Proposal } from '../proposal.js';
import { Demand } from './demand.js';
import { Lifetimes } from './lifetimes.js';
import { Spare } from './spare.js';

/**
 * Packs VMs by their predicted peak, relieves overloaded hosts, and empties a host once waiting is dearer than moving.
 *
 * A second of waiting costs a host-second. It saves a move's price if meanwhile that VM stops, or the site's need rises
 * so far that the host is wanted again. So each move is charged its price times the rates of those two events, and a
 * host is emptied when the charges come to less than 1.
 */
export class UtilityPolicy implements Placement, Migration {
  readonly objective = objectiveOf({}, 'hosts');
  /** The host-seconds that a migration must save, besides its own duration. */
  readonly #priceS: number;
  readonly #mostMoves: number;
  readonly #demand: Demand;
  readonly #spare: Spare;
  #lifetimes: Lifetimes | undefined;

  constructor(options: Options) {
    this.#priceS = numberOption(options, 'movePriceS', 2.5 * 3600, 0, Infinity);
    this.#mostMoves = mostMovesOf(options);
    this.#demand = new Demand(numberOption(options, 'headroom', 2, 0, 10));
    this.#spare = new Spare(this.#demand);
  }

  observe(event: SiteEvent, site: SiteView): void {
    this.#lifetimes ??= new Lifetimes(site.nowS);
    if (event.type === 'stopped') {
      this.#lifetimes.stopped(event.vm, site.nowS);
      this.#demand.forget(event.vm);
    } else if (event.type === 'tick') {
      if (fleetOf(site).isOvercommitted) this.#demand.learn(site);
      this.#spare.record(site);
    }
  }

  place(vm: Vm, site: SiteView): Host | undefined {
    const safe = site.among({ inUse: true, accepts: (host) => this.#isSafe(vm, host, site) });
    return safe.tightestFitting(vm) ?? thriftiestEmpty(vm, site) ?? site.roomiestFitting(vm);
  }

  propose(draft: SiteDraft): void {
    const proposal = new Proposal(draft, this.objective, this.#mostMoves);
    const { hostsInUse } = draft;
    const overloaded = draft.hosts.filter((host) => host.load > 1 && host.state !== 'failed');
    for (const host of overloaded.sort((a, b) => b.load - a.load)) {
      if (!proposal.isFull) proposal.keep(() => this.#relieve(host, proposal));
    }
    if (draft.hostsInUse > hostsInUse) this.#spare.ranOut(draft.nowS);
    this.#consolidate(proposal);
  }

  #isSafe(vm: Vm, host: Host, site: SiteView): boolean {
    return (
      !fleetOf(site).isOvercommitted || (staysCalm(vm, host) && this.#demand.peakGhz(host, vm) <= host.capacityGhz)
    );
  }

  /** Sends VMs away until the rest get what they ask for, first those that free the most CPU for the memory copied. */
  #relieve(host: Host, proposal: Proposal): boolean {
    const { draft } = proposal;
    const relief = (vm: Vm): number => vm.usedGhzOn(host) / (vm.memoryGib || 1);
    for (const vm of host.vms.toSorted((a, b) => relief(b) - relief(a))) {
      if (host.load <= 1) break;
      const target = this.place(vm, draft.among({ accepts: (other) => staysCalm(vm, other) }));
      proposal.move(vm, target, `relieves ${host.name}`);
    }
    return true;
  }

  #consolidate(proposal: Proposal): void {
    const { draft } = proposal;
    const spare = this.#spare;
    spare.record(draft);
    spare.recount(draft);
    if (!draft.hosts.some((host) => host.vms.length > 0 && spare.canSpare(host, draft))) return;
    const stopRateOf = (this.#lifetimes ??= new Lifetimes(draft.nowS)).stopRates(draft);
    const admits = (vm: Vm, host: Host): boolean => this.#isSafe(vm, host, draft);

    const movesPerWatt = (host: Host): number =>
      (host.vms.length + cpuShare(host, draft) / 2) / (wattsPerGhz(host) || 1);
    for (const host of sourcesBy(draft, movesPerWatt)) {
      if (proposal.isFull) return;
      if (proposal.receivers.has(host) || !spare.canSpare(host, draft)) continue;
      const returnRate = spare.returnRate(host, draft);
      const charge = (vm: Vm, copyS = 0): number => (this.#priceS + copyS) * (stopRateOf(vm) + returnRate);
      // A host that is cheap to empty but not yet worth it is waited for, rather than a dearer one emptied in its place.
      if (host.vms.reduce((sum, vm) => sum + charge(vm), 0) >= 1) {
        spare.setAside(host, draft);
        continue;
      }
      const kept = draft.moves.length;
      const charges = (): number =>
        draft.moves.slice(kept).reduce((sum, { vm, from, to }) => sum + charge(vm, draft.migrationS(vm, from, to)), 0);
      if (proposal.keep(() => empty(host, proposal, admits) && charges() < 1)) spare.recount(draft);
    }
  }
}
