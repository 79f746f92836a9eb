import type { Host, SiteView } from 'mapek/plugin';
import { fleetOf, memoryLimitGib } from '../fleet.js';
import type { DemandForecast } from './demand.js';

/** A lull that has only just begun counts as this long. */
const MIN_LULL_S = 300;

type Peak = { atS: number; need: number };

const shift = (peaks: Peak[], byS: number): Peak[] => peaks.map(({ atS, need }) => ({ atS: atS + byS, need }));

/** Times are relative to the moment of saving. */
export interface SavedCapacity {
  cpu: Peak[];
  memory: Peak[];
  ranOutS: number | null;
}

/** CPU or memory, and the past peaks of the site's need for it. */
class ResourceHistory {
  /** Each is later and lower than the one before, and the last is the need now. */
  peaks: Peak[] = [];

  constructor(
    readonly limit: (host: Host, site: SiteView) => number,
    private readonly need: (host: Host, site: SiteView) => number,
    /** The need with its headroom. */
    private readonly taken = need,
  ) {}

  record(site: SiteView): void {
    const need = sumInUse(site, (host) => this.need(host, site));
    while ((this.peaks.at(-1)?.need ?? Infinity) <= need) this.peaks.pop();
    this.peaks.push({ atS: site.nowS, need });
  }

  room(site: SiteView): number {
    return sumInUse(site, (host) => this.limit(host, site) - this.taken(host, site));
  }

  /** How long ago the need was last more than `rise` above what it is now; infinite if it never was. */
  sinceHigherS(rise: number, nowS: number): number {
    const level = (this.peaks.at(-1)?.need ?? 0) + rise + 1e-9;
    return nowS - (this.peaks.findLast(({ need }) => need > level)?.atS ?? -Infinity);
  }
}

function sumInUse(site: SiteView, of: (host: Host) => number): number {
  let sum = 0;
  for (const host of site.hosts) if (host.vms.length > 0 && host.state !== 'failed') sum += of(host);
  return sum;
}

/** Estimates whether one of the hosts in use can be emptied, and how soon it would be needed again. */
export class SpareCapacity {
  readonly #cpu: ResourceHistory;
  readonly #memory = new ResourceHistory(memoryLimitGib, (host) => host.reservedMemoryGib);
  /** For each resource, the room on the hosts in use, and how much of that is on hosts which are set aside. */
  #totals: { resource: ResourceHistory; room: number; aside: number }[] = [];

  #ranOutS = -Infinity;

  constructor(demand: DemandForecast) {
    this.#cpu = new ResourceHistory(
      (host, site) => site.cpuLimit(host),
      (host, site) => (site.packBy === 'used' ? demand.meanGhz(host) : host.reservedCores),
      (host, site) => (site.packBy === 'used' ? demand.peakGhz(host) : host.reservedCores),
    );
  }

  save(nowS: number): SavedCapacity {
    // JSON has no infinity.
    const ranOutS = this.#ranOutS > -Infinity ? this.#ranOutS - nowS : null;
    return { cpu: shift(this.#cpu.peaks, -nowS), memory: shift(this.#memory.peaks, -nowS), ranOutS };
  }

  restore({ cpu, memory, ranOutS }: SavedCapacity, nowS: number): void {
    this.#cpu.peaks = shift(cpu, nowS);
    this.#memory.peaks = shift(memory, nowS);
    this.#ranOutS = nowS + (ranOutS ?? -Infinity);
  }

  /** Records the site's need, and clears the hosts that were set aside. */
  record(site: SiteView): void {
    const resources = fleetOf(site).meanMemoryGib < Infinity ? [this.#cpu, this.#memory] : [this.#cpu];
    for (const resource of resources) resource.record(site);
    this.#totals = resources.map((resource) => ({ resource, room: 0, aside: 0 }));
  }

  /** Records that an overload has needed one more host, although the totals showed room. */
  ranOut(nowS: number): void {
    this.#ranOutS = nowS;
  }

  /** Adds up the room, after VMs have moved. */
  recount(site: SiteView): void {
    for (const total of this.#totals) total.room = total.resource.room(site);
  }

  /** Reserves room for emptying `host` later. */
  setAside(host: Host, site: SiteView): void {
    for (const total of this.#totals) total.aside += total.resource.limit(host, site);
  }

  /** Whether the hosts in use together have the headroom that their VMs need. */
  hasHeadroom(site: SiteView): boolean {
    return this.#cpu.room(site) >= 0;
  }

  canSpare(host: Host, site: SiteView): boolean {
    return this.#totals.every(({ resource, room, aside }) => room - aside > resource.limit(host, site) - 1e-9);
  }

  /**
   * The chance per second that `host` is needed again. Lulls are heavy-tailed like lifetimes, so it falls with the length
   * of this one, and with how many hosts' worth the need would have to rise.
   */
  returnRate(host: Host, site: SiteView): number {
    const rates = this.#totals.map(({ resource, room, aside }) => {
      const hosts = (room - aside) / resource.limit(host, site);
      const rise = room - aside - resource.limit(host, site);
      const lullS = Math.min(resource.sinceHigherS(rise, site.nowS), site.nowS - this.#ranOutS);
      return 1 / (hosts * (lullS + MIN_LULL_S));
    });
    return Math.max(0, ...rates);
  }
}
