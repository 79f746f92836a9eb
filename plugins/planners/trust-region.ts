import type { Configuration, Grid } from 'mapek/plugin';
import type { ScoredConfiguration } from './scoring.js';

/** With more axes than this, changing one at a time takes too many runs. */
const MAX_AXES = 10;

/**
 * The candidates that change one factor of `centre` at a time. Factors interact, so an experiment with several changes
 * risks a far slower run, and does not show which of them was the cause. A change that no candidate makes alone does not
 * count, since a constraint ties it to another: more processes may need more nodes.
 */
export function trustRegion(
  candidates: readonly ScoredConfiguration[],
  centre: Configuration,
  grids: readonly Grid[],
): readonly ScoredConfiguration[] {
  if (grids.some(({ axes }) => axes.length > MAX_AXES)) return candidates;
  const gridOf = new Map(grids.map((grid) => [grid.resource.name, grid]));
  const changes = candidates.map(({ configuration: trial }) => changesFrom(centre, trial, gridOf.get(trial.resource)!));
  const possibleAlone = new Set(changes.filter(({ length }) => length === 1).flat());
  return candidates.filter((_, i) => changes[i]!.filter((change) => possibleAlone.has(change)).length <= 1);
}

/**
 * Names each factor that changes, with its direction. Each tunable parameter is a factor. The resource and its own
 * parameters, such as the nodes, are one factor together.
 */
function changesFrom(centre: Configuration, trial: Configuration, { resource, axes }: Grid): string[] {
  const changes: string[] = [];
  let isOtherMachine = trial.resource !== centre.resource;
  for (const { name } of axes) {
    const [from, to] = [centre.parameters[name]!, trial.parameters[name]!];
    if (to === from) continue;
    if (resource.parameters?.[name] === undefined) changes.push(`${to > from ? 'raise' : 'lower'} ${name}`);
    else isOtherMachine = true;
  }
  if (isOtherMachine) changes.push('machine');
  return changes;
}
