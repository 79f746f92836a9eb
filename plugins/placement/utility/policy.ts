import { sum } from 'mapek/plugin';
import type { Host, Migration, Objective, Placement, SiteDraft, SiteEvent, SiteView, Vm } from 'mapek/plugin';
import { canReceive, lowestScoring, mostEfficientEmpty, usedHostsBy, tightestEfficient } from '../choosing.js';
import { emptyHost, type AdmissionTest } from '../emptying.js';
import { cpuShare, efficiencyClass, fleetOf } from '../fleet.js';
import { objectiveOption } from '../objectives.js';
import { numberOption, type PolicyOptions } from '../options.js';
import { maxMovesOption, Proposal } from '../proposal.js';
import { DemandForecast, type SavedDemand } from './demand.js';
import { Lifetimes, type SavedLifetimes } from './lifetimes.js';
import { evenOutRisk } from './rebalancing.js';
import { replaceInefficientHosts, type MoveCost } from './replacement.js';
import { SpareCapacity, type SavedCapacity } from './spare.js';

const ENERGY = objectiveOption({}, 'energy');
/** In the objective, a host that is sure to be overloaded in the next period counts as this many more in use. */
const RISK_HOSTS = 2;

interface SavedUtilityPolicy {
  demand: SavedDemand;
  capacity: SavedCapacity;
  lifetimes: SavedLifetimes;
}

/**
 * Packs VMs by their predicted peak onto the most efficient hosts, relieves overloaded hosts, and empties a host once
 * waiting costs more than moving.
 *
 * A second of waiting costs a host-second. It saves a move's price if meanwhile that VM stops, or the site's need rises
 * so far that the host is needed again. So each move costs its price times the rates of those two events, and a host is
 * emptied when the costs sum to less than 1.
 */
export class UtilityPolicy implements Placement, Migration {
  readonly objective: Objective = {
    ...ENERGY,
    lossOf: (host, site) => ENERGY.lossOf(host, site) + RISK_HOSTS * this.#risk(host, site),
  };
  /** The host-seconds that a migration must save, besides its own duration. */
  readonly #priceS: number;
  readonly #maxMoves: number;
  readonly #demand: DemandForecast;
  readonly #spare: SpareCapacity;
  #lifetimes: Lifetimes | undefined;

  constructor(options: PolicyOptions) {
    this.#priceS = numberOption(options, 'movePriceS', 2.5 * 3600, 0, Infinity);
    this.#maxMoves = maxMovesOption(options);
    this.#demand = new DemandForecast(numberOption(options, 'headroom', 1.9, 0, 10));
    this.#spare = new SpareCapacity(this.#demand);
  }

  observe(event: SiteEvent, site: SiteView): void {
    const lifetimes = this.#lifetimesAt(site);
    if (event.type === 'stopped') {
      lifetimes.stopped(event.vm, site.nowS);
      this.#demand.forget(event.vm);
    } else if (event.type === 'tick') {
      if (fleetOf(site).isOvercommitted) this.#demand.learn(site);
      this.#spare.record(site);
    }
  }

  save(site: SiteView): SavedUtilityPolicy {
    return {
      demand: this.#demand.save(site),
      capacity: this.#spare.save(site.nowS),
      lifetimes: this.#lifetimesAt(site).save(site),
    };
  }

  restore({ demand, capacity, lifetimes }: SavedUtilityPolicy, site: SiteView): void {
    this.#demand.restore(demand, site);
    this.#spare.restore(capacity, site.nowS);
    this.#lifetimesAt(site).restore(lifetimes);
  }

  place(vm: Vm, site: SiteView): Host | undefined {
    const safe = site.among({ inUse: true, accepts: (host) => this.#isSafe(vm, host, site) });
    return tightestEfficient(vm, safe) ?? mostEfficientEmpty(vm, site) ?? site.roomiestFitting(vm);
  }

  propose(draft: SiteDraft): void {
    const proposal = new Proposal(draft, this.objective, this.#maxMoves);
    const { hostsInUse } = draft;
    const overloaded = draft.hosts.filter((host) => host.load > 1 && host.state !== 'failed');
    const hasHeadroom = overloaded.length > 0 && this.#spare.hasHeadroom(draft);
    for (const host of overloaded.sort((a, b) => b.load - a.load)) {
      if (!proposal.isFull) proposal.keep(() => this.#relieve(host, proposal, hasHeadroom));
    }
    if (draft.hostsInUse > hostsInUse) this.#spare.ranOut(draft.nowS);
    // The rates take a pass over all VMs, and most periods need none.
    let stopRates: ((vm: Vm) => number) | undefined;
    const moveCost: MoveCost = (vm, copyS = 0, returnRate = 0) =>
      (this.#priceS + copyS) * ((stopRates ??= this.#lifetimesAt(draft).stopRates(draft))(vm) + returnRate);
    const admits = (vm: Vm, host: Host): boolean => this.#isSafe(vm, host, draft);
    this.#consolidate(proposal, admits, moveCost);
    if (draft.canSwitchHosts) replaceInefficientHosts(proposal, admits, moveCost);
    if (fleetOf(draft).isOvercommitted) evenOutRisk(proposal, this.#demand);
  }

  #lifetimesAt(site: SiteView): Lifetimes {
    return (this.#lifetimes ??= new Lifetimes(site.nowS));
  }

  #risk(host: Host, site: SiteView): number {
    return fleetOf(site).isOvercommitted ? this.#demand.overloadRisk(host) : 0;
  }

  #isSafe(vm: Vm, host: Host, site: SiteView): boolean {
    return !fleetOf(site).isOvercommitted || (host.canCarry(vm) && this.#demand.peakGhz(host, vm) <= host.capacityGhz);
  }

  /** Moves VMs away until the host is not overloaded, first the quickest one that is enough, else the most CPU per GiB. */
  #relieve(host: Host, proposal: Proposal, hasHeadroom: boolean): boolean {
    const { draft } = proposal;
    const relief = (vm: Vm): number => vm.usedGhzOn(host) / (vm.memoryGib || 1);
    const excessGhz = host.usedGhz - host.capacityGhz;
    const copiedGib = (vm: Vm): number => (vm.usedGhzOn(host) >= excessGhz ? vm.memoryGib : Number.MAX_VALUE);
    for (const vm of host.vms.toSorted((a, b) => copiedGib(a) - copiedGib(b) || relief(b) - relief(a))) {
      if (host.load <= 1) break;
      const able = draft.among({ accepts: (other) => canReceive(other, vm, draft) });
      const safest = lowestScoring(vm, able, (other) =>
        other.vms.length > 0 ? this.#demand.overloadRisk(other, vm) : Infinity,
      );
      // Another host is switched on only if the site is short of room, and not for one spike.
      const target = safest && (hasHeadroom || this.#isSafe(vm, safest, draft)) ? safest : this.place(vm, able);
      proposal.move(vm, target, `relieves ${host.name}`);
    }
    return true;
  }

  /** Empties the least efficient hosts first, and among those the ones with the fewest VMs. */
  #consolidate(proposal: Proposal, admits: AdmissionTest, moveCost: MoveCost): void {
    const { draft } = proposal;
    const spare = this.#spare;
    spare.record(draft);
    spare.recount(draft);
    if (!draft.hosts.some((host) => host.vms.length > 0 && spare.canSpare(host, draft))) return;
    const sources = usedHostsBy(draft, (host) => host.vms.length + cpuShare(host, draft) / 2);
    for (const host of sources.sort((a, b) => efficiencyClass(b, draft) - efficiencyClass(a, draft))) {
      if (proposal.isFull) return;
      if (proposal.receivers.has(host) || !spare.canSpare(host, draft)) continue;
      const returnRate = spare.returnRate(host, draft);
      // A host that is not yet worth emptying keeps its turn, so that a worse choice is not emptied in its place.
      if (sum(host.vms.map((vm) => moveCost(vm, 0, returnRate))) >= 1) {
        spare.setAside(host, draft);
        continue;
      }
      const kept = draft.moves.length;
      const cost = (): number =>
        sum(
          draft.moves.slice(kept).map(({ vm, from, to }) => moveCost(vm, draft.migrationS(vm, from, to), returnRate)),
        );
      if (proposal.keep(() => emptyHost(host, proposal, admits, tightestEfficient) && cost() < 1)) spare.recount(draft);
    }
  }
}
