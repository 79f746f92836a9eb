import type { Host, SiteView } from 'mapek/plugin';
import { fleetOf, memoryLimitGib } from '../fleet.js';
import type { Demand } from './demand.js';

/** A fall in need that has only just come counts as this old. */
const YOUNGEST_S = 300;

/** Something that a site can run out of, and the past of the site's need for it. */
class Supply {
  /** Each is later and lower than the one before, and the last is the need now. */
  readonly #peaks: { atS: number; need: number }[] = [];

  constructor(
    readonly limit: (host: Host, site: SiteView) => number,
    private readonly need: (host: Host, site: SiteView) => number,
    /** The need with its headroom. */
    private readonly taken = need,
  ) {}

  record(site: SiteView): void {
    const need = sumInUse(site, (host) => this.need(host, site));
    while ((this.#peaks.at(-1)?.need ?? Infinity) <= need) this.#peaks.pop();
    this.#peaks.push({ atS: site.nowS, need });
  }

  room(site: SiteView): number {
    return sumInUse(site, (host) => this.limit(host, site) - this.taken(host, site));
  }

  /** How long ago the need was last more than `rise` above what it is now; infinite if it never was. */
  sinceHigherS(rise: number, nowS: number): number {
    const level = (this.#peaks.at(-1)?.need ?? 0) + rise + 1e-9;
    return nowS - (this.#peaks.findLast(({ need }) => need > level)?.atS ?? -Infinity);
  }
}

function sumInUse(site: SiteView, of: (host: Host) => number): number {
  let sum = 0;
  for (const host of site.hosts) if (host.vms.length > 0 && host.state !== 'failed') sum += of(host);
  return sum;
}

/** Tells whether the hosts in use could spare one of them, and how soon it would be wanted again. */
export class Spare {
  readonly #cpu: Supply;
  readonly #memory = new Supply(memoryLimitGib, (host) => host.reservedMemoryGib);
  /** For each supply, the room on the hosts in use, and how much of that is on hosts which are set aside. */
  #books: { supply: Supply; room: number; aside: number }[] = [];

  #ranOutS = -Infinity;

  constructor(demand: Demand) {
    this.#cpu = new Supply(
      (host, site) => site.cpuLimit(host),
      (host, site) => (site.packBy === 'used' ? demand.meanGhz(host) : host.reservedCores),
      (host, site) => (site.packBy === 'used' ? demand.peakGhz(host) : host.reservedCores),
    );
  }

  /** Notes the site's need, and starts afresh with no host set aside. */
  record(site: SiteView): void {
    const supplies = fleetOf(site).meanMemoryGib < Infinity ? [this.#cpu, this.#memory] : [this.#cpu];
    for (const supply of supplies) supply.record(site);
    this.#books = supplies.map((supply) => ({ supply, room: 0, aside: 0 }));
  }

  /** Notes that an overload has called for one more host, whatever the sums said. */
  ranOut(nowS: number): void {
    this.#ranOutS = nowS;
  }

  /** Adds up the room, after VMs have moved. */
  recount(site: SiteView): void {
    for (const book of this.#books) book.room = book.supply.room(site);
  }

  /** Counts on `host` being given up later. */
  setAside(host: Host, site: SiteView): void {
    for (const book of this.#books) book.aside += book.supply.limit(host, site);
  }

  canSpare(host: Host, site: SiteView): boolean {
    return this.#books.every(({ supply, room, aside }) => room - aside > supply.limit(host, site) - 1e-9);
  }

  /**
   * The chance a second that `host` is needed again. Lulls are heavy-tailed like lifetimes, so it falls with the length
   * of this one, and with how many hosts' worth the need would have to rise.
   */
  returnRate(host: Host, site: SiteView): number {
    const rates = this.#books.map(({ supply, room, aside }) => {
      const hosts = (room - aside) / supply.limit(host, site);
      const rise = room - aside - supply.limit(host, site);
      const lullS = Math.min(supply.sinceHigherS(rise, site.nowS), site.nowS - this.#ranOutS);
      return 1 / (hosts * (lullS + YOUNGEST_S));
    });
    return Math.max(0, ...rates);
  }
}
