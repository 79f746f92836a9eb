import type { Values } from '../../descriptors/index.js';

/** One way to run a job: a resource, and a value for each parameter of every layer. */
export interface Configuration {
  resource: string;
  parameters: Values;
}

/** The parameters that the controller itself understands. All but `nodes` and `splits` are for one node. */
export interface Size {
  nodes: number;
  /** The parts of a parameter study. Each runs on `nodes` nodes. */
  splits?: number;
  vcpus?: number;
  memoryGib?: number;
  gpus?: number;
  pricePerHour?: number;
  billingUnitS?: number;
  powerWatts?: number;
  inputFiles?: number;
  inputBytes?: number;
}

export const sizeOf = ({ parameters }: Configuration): Size => parameters as unknown as Size;

/** The cores of one part. A node that does not say counts as one core. */
export const coresOf = ({ nodes, vcpus = 1 }: Size): number => nodes * vcpus;

/** The price of holding one part's nodes for `heldS`, in whole billing units; undefined where there is no price. */
export function priceOf({ nodes, pricePerHour, billingUnitS }: Size, heldS: number): number | undefined {
  if (pricePerHour === undefined) return undefined;
  const billedS = billingUnitS ? Math.ceil(heldS / billingUnitS) * billingUnitS : heldS;
  return (nodes * pricePerHour * billedS) / 3600;
}

/** `cluster, nodes 8`, with only the parameters in `names`. */
export function describeConfiguration({ resource, parameters }: Configuration, names: readonly string[]): string {
  const shown = names.filter((name) => name in parameters).map((name) => `${name} ${parameters[name]}`);
  return [resource, ...shown].join(', ');
}
