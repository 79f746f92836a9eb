import type { Job } from '../../../descriptors/index.js';
import type { Capacity } from '../execute/backend.js';
import { coresOf, priceOf, type Size } from '../../knowledge/configuration.js';
import type { Grid } from '../analyze/grid.js';
import type { Limits } from './limits.js';
import type { Overhead } from '../learn/overheads.js';
import type { Outcome } from './utility.js';

/** What is known of one resource at the moment of a plan. */
export interface VenueFacts {
  grid: Grid;
  /** With what our own jobs have taken since the reading already subtracted. */
  capacity: Capacity;
  overhead: Overhead;
  rents: boolean;
  /** Whether cost is counted in core-hours, because no resource has a price. */
  countsCoreHours: boolean;
}

/** How long a rented machine may be held beyond its time limit, to boot and to transfer files. */
export const RENT_ALLOWANCE_S = 1800;
/** Rented machines must stop some time, so that their cost has a bound. */
const LONGEST_RENT_S = 86_400;

/** Turns a runtime on one resource into time, cost and energy. */
export class Venue {
  constructor(readonly facts: VenueFacts) {}

  /** How many of a study's parts run side by side. */
  abreast(size: Size): number {
    const { totalVcpus = Infinity } = this.facts.capacity;
    return Math.max(1, Math.min(size.splits ?? 1, Math.floor(totalVcpus / coresOf(size))));
  }

  waitS(size: Size): number {
    const { capacity, overhead } = this.facts;
    if (capacity.freeVcpus === undefined) return overhead.waitS;
    return coresOf(size) * this.abreast(size) <= capacity.freeVcpus ? overhead.freeWaitS : overhead.busyWaitS;
  }

  /** Cost and energy are NaN where the resource does not give its price or its watts. */
  outcomes(size: Size): (runtimeS: number) => Outcome {
    const { overhead, rents, countsCoreHours } = this.facts;
    const { nodes, splits = 1, powerWatts = NaN } = size;
    const waitS = this.waitS(size);
    const waves = Math.ceil(splits / this.abreast(size));
    const paidS = rents ? overhead.setUpS : 0;
    const coreHoursPerS = coresOf(size) / 3600;
    return (runtimeS) => ({
      timeS: waitS + overhead.setUpS + waves * runtimeS,
      runtimeS,
      waitS,
      cost: splits * (countsCoreHours ? coreHoursPerS * runtimeS : (priceOf(size, paidS + runtimeS) ?? NaN)),
      energyKwh: (splits * nodes * powerWatts * runtimeS) / 3.6e6,
    });
  }

  /** The longest that each part may run for `cost` in all. */
  affordableS(size: Size, cost: number): number {
    const { rents, countsCoreHours } = this.facts;
    const { nodes, splits = 1, pricePerHour = 0, billingUnitS } = size;
    const heldS = (cost * 3600) / (splits * (countsCoreHours ? coresOf(size) : nodes * pricePerHour));
    if (!Number.isFinite(heldS)) return Infinity;
    const billedS = billingUnitS && !countsCoreHours ? Math.floor(heldS / billingUnitS) * billingUnitS : heldS;
    return Math.floor(billedS - (rents ? RENT_ALLOWANCE_S : 0));
  }

  /** The most that the resource lets a run ask for. */
  ceilings(size: Size): Limits {
    const { grid, capacity, rents } = this.facts;
    const timeS = Math.min(grid.resource.maxRuntimeS ?? Infinity, capacity.maxRuntimeS ?? Infinity);
    return { timeS: timeS < Infinity ? timeS : rents ? LONGEST_RENT_S : undefined, memoryGib: size.memoryGib };
  }

  /** Whether the job must get its `memoryGib` as written: it was chosen, or the program is told of it. */
  keepsMemory({ application, environments }: Job): boolean {
    const { fixed } = this.facts.grid;
    return !('memoryGib' in fixed) || JSON.stringify([application, environments]).includes('memoryGib');
  }
}
