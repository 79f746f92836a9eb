import type { Host } from 'mapek/plugin';

// Offsets within the record of one host.
const SINCE_S = 0;
const JOULES = 1;
const IN_USE_S = 2;
const GIVEN_CORE_S = 3;
const OVERLOADED_S = 4;
const COST = 5;
const STRIDE = 6;

/** A host's integrals over time, and its rent. */
export interface MeterReading {
  joules: number;
  /** The time in which it held a VM. */
  inUseS: number;
  givenCoreS: number;
  overloadedS: number;
  cost: number;
}

/** The integrals of all of a site's hosts. They share an array, since V8 would box each number in an object of its own. */
export class Meters {
  readonly #records: Float64Array;

  constructor(hosts: number) {
    this.#records = new Float64Array(hosts * STRIDE);
  }

  /** The time up to which `host` has been metered. */
  sinceS(host: Host): number {
    return this.#records[host.index * STRIDE + SINCE_S]!;
  }

  /** Meters `host` up to `atS`. The other values have held since it was last metered. */
  advance(host: Host, atS: number, watts: number, givenCores: number, isInUse: boolean, isOverloaded: boolean): void {
    const records = this.#records;
    const at = host.index * STRIDE;
    const seconds = atS - records[at + SINCE_S]!;
    records[at + SINCE_S] = atS;
    records[at + JOULES]! += seconds * watts;
    records[at + GIVEN_CORE_S]! += seconds * givenCores;
    if (isInUse) records[at + IN_USE_S]! += seconds;
    if (isOverloaded) records[at + OVERLOADED_S]! += seconds;
  }

  addCost(host: Host, cost: number): void {
    this.#records[host.index * STRIDE + COST]! += cost;
  }

  read(host: Host): MeterReading {
    const records = this.#records;
    const at = host.index * STRIDE;
    return {
      joules: records[at + JOULES]!,
      inUseS: records[at + IN_USE_S]!,
      givenCoreS: records[at + GIVEN_CORE_S]!,
      overloadedS: records[at + OVERLOADED_S]!,
      cost: records[at + COST]!,
    };
  }
}
