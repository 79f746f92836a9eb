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
  /** The submitter's request. It is the limit until there is evidence. */
  requestedMemoryGib?: number;
  requestedTimeS?: number;
}

/** `cluster, nodes 8`, with only the parameters in `names`. */
export function describeConfiguration({ resource, parameters }: Configuration, names: readonly string[]): string {
  return [resource, ...describeValues(parameters, names)].join(', ');
}

/** `on "cluster" with nodes 8 and vcpus 4`: the form for a sentence, with only the parameters in `names`. */
export function configurationPhrase({ resource, parameters }: Configuration, names: readonly string[]): string {
  const shown = describeValues(parameters, names);
  const list = [shown.slice(0, -1).join(', '), shown.at(-1)].filter(Boolean).join(' and ');
  return `on "${resource}"${list && ` with ${list}`}`;
}

const describeValues = (parameters: Values, names: readonly string[]): string[] =>
  names.filter((name) => name in parameters).map((name) => `${name} ${parameters[name]}`);
