import { rentalCost, type Setup } from 'mapek/plugin';
import type { Engine } from '../engine.js';
import type { Guest } from './guest.js';
import type { Counters } from './totals.js';
import { ComputeNode } from './compute-node.js';

/** An outside cloud with unlimited capacity. Each guest gets a machine of its own, billed from its order to its end. */
export class Cloud {
  readonly #rentedS = new Map<Guest, number>();

  constructor(
    readonly terms: NonNullable<Setup['cloud']>,
    private readonly engine: Engine,
    private readonly counters: Counters,
  ) {}

  rent(guest: Guest): ComputeNode {
    this.#rentedS.set(guest, this.engine.nowS());
    return new ComputeNode(this.engine, Infinity, 'cloud', this.terms.frequencyGhz);
  }

  release(guest: Guest): void {
    const sinceS = this.#rentedS.get(guest);
    if (sinceS === undefined) return;
    const { pricePerCoreHour, billingUnitS } = this.terms;
    this.#rentedS.delete(guest);
    this.counters.cloudCost += rentalCost(this.engine.nowS() - sinceS, pricePerCoreHour * guest.vm.cores, billingUnitS);
  }

  close(): void {
    for (const guest of this.#rentedS.keys()) this.release(guest);
  }
}
