// The only formulas for cost, billing and energy.
import type { Claim } from '../knowledge/claim.js';
import type { Configuration, Size } from '../knowledge/configuration.js';
import type { Attempt } from '../knowledge/job-state.js';
import type { Consumption } from '../knowledge/usage.js';

/** How long a rented machine may be held beyond its time limit, to boot and to transfer files. */
export const RENT_ALLOWANCE_S = 1800;
/** Lets a sum of fractions, or a rental that ends on a unit's boundary, count as exact. */
const ROUNDING = 1e-9;

/** Cost is counted in core-hours where no resource has a price. */
export type CostUnit = 'price' | 'core-hours';

export const sizeOf = ({ parameters }: Configuration): Size => parameters as unknown as Size;

/** The cores of one part. A node with no `vcpus` counts as one core. */
export const coresOf = ({ nodes, vcpus = 1 }: Pick<Size, 'nodes' | 'vcpus'>): number => nodes * vcpus;

/** Memory limits are rounded up to whole MiB. */
export const wholeMib = (gib: number): number => Math.ceil(gib * 1024) / 1024;

export const coreHours = (size: Pick<Size, 'nodes' | 'vcpus'>, seconds: number): number =>
  (coresOf(size) * seconds) / 3600;

/** NaN where the resource gives no `powerWatts`. */
export const energyKwh = ({ nodes, powerWatts = NaN }: Size, seconds: number): number =>
  (nodes * powerWatts * seconds) / 3.6e6;

/** How many units a rental is billed for. Each unit that is begun counts in full, and so does the first. */
export const billedUnits = (seconds: number, unitS: number): number =>
  Math.max(1, Math.ceil(seconds / unitS - ROUNDING));

/** The price of one machine: for whole billing units, or without `unitS` for the exact time. */
export const rentalCost = (seconds: number, pricePerHour: number, unitS?: number): number =>
  (pricePerHour * (unitS ? billedUnits(seconds, unitS) * unitS : seconds)) / 3600;

/** The price of one part's nodes; undefined where the resource has no price. */
export const priceOf = ({ nodes, pricePerHour, billingUnitS }: Size, seconds: number): number | undefined =>
  pricePerHour === undefined ? undefined : nodes * rentalCost(seconds, pricePerHour, billingUnitS);

/** The inverse of `priceOf` and `coreHours`: how long one part can run for `amount`. */
export function affordableSeconds(size: Size, amount: number, measure: keyof Consumption): number {
  const { nodes, pricePerHour = 0, billingUnitS } = size;
  const seconds = (amount * 3600) / (measure === 'cost' ? nodes * pricePerHour : coresOf(size));
  if (!Number.isFinite(seconds)) return Infinity;
  return measure === 'cost' && billingUnitS ? Math.floor(seconds / billingUnitS) * billingUnitS : seconds;
}

/** The price of an attempt that closes at `nowS`; undefined where the resource has no price. */
export function attemptCost(attempt: Attempt, nowS: number): number | undefined {
  const { configuration, order, parts, rents, handle, stale, createdAtS } = attempt;
  const size = { ...sizeOf(configuration), nodes: order.nodes };
  if (size.pricePerHour === undefined) return undefined;
  // A failed start is free, unless it left machines that the first release could not remove.
  if (!handle && !(rents && stale)) return 0;
  // Rented machines are paid until they are gone, and shut themselves down if no controller releases them.
  const rentedS = Math.min(Math.max(nowS - createdAtS, 1), (order.timeLimitS ?? Infinity) + RENT_ALLOWANCE_S);
  const paidS = parts.map(({ runtimeS = 0 }) => Math.max(runtimeS, rents ? rentedS : 0));
  return paidS.reduce((total, seconds) => total + (seconds && priceOf(size, seconds)!), 0);
}

/** An attempt's allocation times the runtime of its parts. */
export function consumption({ configuration, order, parts, cost, closedAtS = -Infinity }: Attempt): Consumption {
  // A part that was lost, or whose cancel was not confirmed, has no runtime. It counts until the attempt closed.
  const heldS = ({ runtimeS, startedAtS = Infinity }: Attempt['parts'][number]): number =>
    runtimeS ?? Math.min(Math.max(0, closedAtS - startedAtS), order.timeLimitS ?? Infinity);
  const seconds = parts.reduce((total, part) => total + heldS(part), 0);
  const coreSeconds = parts.reduce((total, part) => total + (part.allocatedCores ?? coresOf(order)) * heldS(part), 0);
  const nodeHours = (order.nodes * seconds) / 3600;
  const { requestedMemoryGib, memoryGib: declaredGib = order.memoryGib ?? 0 } = sizeOf(configuration);
  return {
    coreHours: coreSeconds / 3600,
    gibHours: nodeHours * (order.memoryGib ?? 0),
    requestedGibHours: nodeHours * (requestedMemoryGib ?? declaredGib),
    gpuHours: nodeHours * (order.gpus ?? 0),
    cost: cost ?? 0,
  };
}

/** The attempts' charge to a budget: their price, or their core-hours where there is no price. */
export const budgetSpent = (attempts: readonly Attempt[]): number =>
  attempts.reduce((total, attempt) => total + (attempt.cost ?? consumption(attempt).coreHours), 0);

/** A closed attempt's charge to a cap or a quota. */
export const spentUnder = ({ spentForS, measure = 'cost' }: Claim, attempt: Attempt): number =>
  spentForS ? consumption(attempt)[measure] : 0;

export const fitsWithin = (held: number, { amount, limit }: Pick<Claim, 'amount' | 'limit'>): boolean =>
  held + amount <= limit * (1 + ROUNDING);
