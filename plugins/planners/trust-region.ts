import type { Configuration, Grid } from 'mapek/plugin';
import type { ScoredConfiguration } from './scoring.js';

/** With more axes than this, changing one at a time takes too many runs. */
const MAX_AXES = 10;

export const hasTrustRegion = (grids: readonly Grid[]): boolean => grids.every(({ axes }) => axes.length <= MAX_AXES);

/** Whether an axis is one of the resource's own parameters, such as its nodes. The others are tunable parameters. */
export const isMachineAxis = (name: string, { parameters }: Grid['resource']): boolean =>
  parameters?.[name] !== undefined;

/**
 * The candidates that change one factor of `centre` at a time. Factors interact, so an experiment with several changes
 * risks a far slower run, and does not show which of them was the cause. A change that no candidate makes alone does not
 * count, since a constraint ties it to another: more processes may need more nodes.
 */
export function trustRegion(
  candidates: readonly ScoredConfiguration[],
  centre: Configuration,
  grids: readonly Grid[],
): ScoredConfiguration[] {
  const readers = new Map(grids.map((grid) => [grid.resource.name, changesFrom(centre, grid)]));
  const changes = candidates.map(({ configuration }) => readers.get(configuration.resource)!(configuration));
  const possibleAlone = new Set<string>();
  for (const list of changes) if (list.length === 1) possibleAlone.add(list[0]!);
  const isPossibleAlone = (change: string): boolean => possibleAlone.has(change);
  // At most one change is possible alone if the first such is also the last.
  return candidates.filter((_, i) => changes[i]!.find(isPossibleAlone) === changes[i]!.findLast(isPossibleAlone));
}

/**
 * Names each factor that a configuration of the grid changes. Each tunable parameter is a factor, named with its
 * direction if it is a number, and otherwise with its value. The resource and its own parameters are one factor together.
 */
function changesFrom(centre: Configuration, { resource, axes }: Grid): (trial: Configuration) => string[] {
  const all = axes.map(({ name }) => ({ name, from: centre.parameters[name]!, up: `+${name}`, down: `-${name}` }));
  const machine = all.filter(({ name }) => isMachineAxis(name, resource));
  const tunables = all.filter(({ name }) => !isMachineAxis(name, resource));
  const otherMachine = `@${resource.name}`;
  return ({ parameters }) => {
    const isSameMachine =
      resource.name === centre.resource && machine.every(({ name, from }) => parameters[name] === from);
    const changes = isSameMachine ? [] : [otherMachine];
    for (const { name, from, up, down } of tunables) {
      const to = parameters[name]!;
      if (to !== from) changes.push(typeof to !== 'number' ? `${name}=${to}` : to > Number(from) ? up : down);
    }
    return changes;
  };
}
