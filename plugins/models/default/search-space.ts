import type { Axis, Grid, Job, Value, Values } from 'mapek/plugin';
import type { ModelInput, Observation } from './observation.js';

const SIZES = ['nodes', 'splits', 'vcpus', 'memoryGib', 'gpus'];
const HARDWARE = [...SIZES, 'pricePerHour'];
const NON_PREDICTORS = new Set([...HARDWARE, 'billingUnitS', 'powerWatts']);
const MAX_TUNABLES = 48;
const MAX_LISTED = 16;
const MAX_SMALL_SPACE = 128;

/** A summary of a job's configurations. Jobs with the same `key` share a fit, whatever the values of their inputs. */
export interface SearchSpace {
  key: string;
  /** Whether there are few enough configurations to predict each from many draws. */
  isSmall: boolean;
  /** The smallest, middle and largest configuration of each resource. */
  corners: ModelInput[];
  /** The values of each tunable parameter. Long axes are subsampled. */
  tunables: Map<string, Value[]>;
  /** The names of the parameters that the job fixes. */
  inputs: string[];
  /** The hardware that each resource fixes, for runs that were recorded without it. */
  hardware: Map<string, Values>;
}

export const isInput = (name: string, { tunables }: Pick<SearchSpace, 'tunables'>): boolean =>
  !NON_PREDICTORS.has(name) && !tunables.has(name);

/** Whether two runs had the same resource, size and tunable parameters, whatever their inputs. */
export function isSameConfiguration(a: ModelInput, b: ModelInput, { tunables }: SearchSpace): boolean {
  const isEqual = (name: string): boolean => a.parameters[name] === b.parameters[name];
  return a.resource === b.resource && SIZES.every(isEqual) && [...tunables.keys()].every(isEqual);
}

/** Fills in the hardware that a run was recorded without, from its resource. */
export function withHardware(run: Observation, { hardware }: SearchSpace): Observation {
  const fixed = hardware.get(run.resource);
  for (const name in fixed)
    if (!(name in run.parameters)) return { ...run, parameters: { ...fixed, ...run.parameters } };
  return run;
}

export function summariseSpace({ application }: Job, grids: readonly Grid[]): SearchSpace {
  const tunables = new Map<string, Value[]>();
  const inputs = new Set<string>();
  const hardware = new Map<string, Values>();
  const corners: ModelInput[] = [];
  let key = '';
  for (const grid of grids) {
    const { name: resource, parameters: own = {} } = grid.resource;
    const samples = grid.axes.map(sampleOf);
    grid.axes.forEach(({ name }, i) => {
      if (NON_PREDICTORS.has(name) || (tunables.size >= MAX_TUNABLES && !tunables.has(name))) return;
      tunables.set(name, [...new Set([...(tunables.get(name) ?? []), ...samples[i]!])]);
    });
    for (const name of Object.keys(grid.fixed)) if (!Object.hasOwn(own, name)) inputs.add(name);
    const fixed = HARDWARE.filter((name) => name in grid.fixed);
    hardware.set(resource, Object.fromEntries(fixed.map((name) => [name, grid.fixed[name]!])));
    key += resource;
    for (const share of grid.size > 1 ? [0, 0.5, 1] : [0]) {
      const { parameters } = grid.at(grid.axes.map((axis, i) => axis.indexOf(pick(samples[i]!, share))));
      corners.push({ resource, parameters, version: application.version });
      for (const name of HARDWARE) key += `,${parameters[name] ?? ''}`;
    }
  }
  const named = [...inputs].filter((name) => isInput(name, { tunables })).sort();
  const isSmall = grids.reduce((total, { size }) => total + size, 0) <= MAX_SMALL_SPACE;
  key += JSON.stringify([[...tunables], named, isSmall]);
  return { key, isSmall, corners, tunables, inputs: named, hardware };
}

const pick = (values: Value[], share: number): Value => values[Math.round(share * (values.length - 1))]!;

/** Evenly spaced values of an axis, with numbers in ascending order. */
function sampleOf(axis: Axis): Value[] {
  const count = Math.min(axis.size, MAX_LISTED);
  const values = Array.from({ length: count }, (_, i) => axis.at(Math.round((i * (axis.size - 1)) / (count - 1))));
  return values.every((value) => typeof value === 'number') ? values.sort((a, b) => a - b) : values;
}
