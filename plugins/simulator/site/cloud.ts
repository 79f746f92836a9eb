import type { Setup } from 'mapek/plugin';
import { rent } from '../billing.js';
import type { Engine } from '../engine.js';
import type { Guest } from './guest.js';
import type { Tally } from './totals.js';
import { Venue } from './venue.js';

/** An outside cloud with room for anything. Each guest gets a machine of its own, billed from its order to its end. */
export class Cloud {
  readonly #rentedS = new Map<Guest, number>();

  constructor(
    readonly terms: NonNullable<Setup['cloud']>,
    private readonly engine: Engine,
    private readonly tally: Tally,
  ) {}

  rent(guest: Guest): Venue {
    this.#rentedS.set(guest, this.engine.nowS());
    return new Venue(this.engine, Infinity, 'cloud', this.terms.frequencyGhz);
  }

  release(guest: Guest): void {
    const sinceS = this.#rentedS.get(guest);
    if (sinceS === undefined) return;
    const { pricePerCoreHour, billingUnitS } = this.terms;
    this.#rentedS.delete(guest);
    this.tally.cloudCost += rent(this.engine.nowS() - sinceS, pricePerCoreHour * guest.vm.cores, billingUnitS);
  }

  close(): void {
    for (const guest of this.#rentedS.keys()) this.release(guest);
  }
}
