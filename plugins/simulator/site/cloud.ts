import type { Setup } from '../../../descriptors/index.js';
import { rent } from '../billing.js';
import type { Engine } from '../engine.js';
import type { Guest } from './guest.js';
import type { Venue } from './machine.js';
import { SharedCpu } from './sharing.js';
import type { Tally } from './totals.js';

/** An outside cloud with room for anything. Each guest gets a machine of its own, billed from its order to its end. */
export class Cloud {
  readonly #rentedS = new Map<Guest, number>();

  constructor(
    readonly terms: NonNullable<Setup['cloud']>,
    private readonly engine: Engine,
    private readonly tally: Tally,
  ) {}

  rent(guest: Guest): Venue {
    const watchers: Venue['watchers'] = [];
    const cpu = new SharedCpu(this.engine, Infinity, () => watchers.forEach((watcher) => watcher.sharesChanged()));
    this.#rentedS.set(guest, this.engine.nowS());
    return { name: 'cloud', cpu, watchers, frequencyGhz: this.terms.frequencyGhz };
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
