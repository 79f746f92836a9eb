import type { NetworkEntry } from '../../../descriptors/index.js';
import type { Host } from './machines.js';

type Speed = NonNullable<NetworkEntry['withinRack']>;

/** 0 on one host, 1 within a rack, 2 between racks, 3 between locations. */
export function distanceBetween(a: Host, b: Host): number {
  return a === b ? 0 : a.location !== b.location ? 3 : a.rack !== b.rack ? 2 : 1;
}

/** Transfer times between hosts. A distance whose speed is not given uses that of the nearest distance that has one. */
export class Network {
  readonly #byDistance: (Speed | undefined)[];
  readonly #links = new Map<string, Speed>();

  constructor({ withinRack, betweenRacks, betweenLocations, links = [] }: NetworkEntry = {}) {
    this.#byDistance = [
      undefined,
      withinRack ?? betweenRacks ?? betweenLocations,
      betweenRacks ?? withinRack ?? betweenLocations,
      betweenLocations ?? betweenRacks ?? withinRack,
    ];
    for (const link of links) this.#links.set(`${link.from}\0${link.to}`, link).set(`${link.to}\0${link.from}`, link);
  }

  transferS(gib: number, from: Host, to: Host): number {
    const speed = this.#link(from, to) ?? this.#byDistance[distanceBetween(from, to)];
    return speed ? (speed.latencyS ?? 0) + (gib * 1024) / speed.mibPerS : 0;
  }

  /** The most specific link that joins the two hosts. */
  #link(from: Host, to: Host): Speed | undefined {
    if (this.#links.size === 0) return undefined;
    for (const a of [from.name, from.rack, from.location]) {
      for (const b of [to.name, to.rack, to.location]) {
        const link = a && b && this.#links.get(`${a}\0${b}`);
        if (link) return link;
      }
    }
    return undefined;
  }
}
