// Chooses the runs that a plan learns from, leaving out those that reflect a bad input or another owner's use.
import { median } from 'mapek/plugin';
import type { Fit } from './fit.js';
import type { Observation } from './observation.js';
import { isSameConfiguration, type SearchSpace } from './search-space.js';

/** A failure within this time is instant. */
const LOG_INSTANT_S = Math.log(5);
/** This many instant failures in a row on one resource, where the job has others, are blamed on the resource. */
const MIN_RESOURCE_FAILURES = 3;
/** Owners are compared on their latest runs. */
const OWNER_RUNS = { min: 3, max: 8 };
/** Two owners whose median residuals differ by more than this, in logs, run different work under one name. */
const MAX_OWNER_GAP = 0.5;

type Owner = Observation['owner'];

/**
 * Drops the instant failures that are best explained by their input: each streak of one owner's instant failures that
 * includes a configuration known to work.
 */
export function withoutInputFailures(runs: readonly Observation[], space: SearchSpace): readonly Observation[] {
  const isInstant = ({ status, logRuntime }: Observation): boolean => status === 'failed' && logRuntime < LOG_INSTANT_S;
  if (!runs.some(isInstant)) return runs;
  const streaks: Observation[][] = [];
  const open = new Map<Owner, Observation[]>();
  for (const run of runs) {
    if (!isInstant(run)) open.delete(run.owner);
    else if (open.has(run.owner)) open.get(run.owner)!.push(run);
    else streaks.push(open.set(run.owner, [run]).get(run.owner)!);
  }
  const successes = runs.filter(({ status }) => status === 'succeeded');
  const blamesResource = (streak: Observation[]): boolean =>
    space.hardware.size > 1 &&
    streak.length >= MIN_RESOURCE_FAILURES &&
    streak.every(({ resource }) => resource === streak[0]!.resource);
  const blamesInput = (streak: Observation[]): boolean =>
    !blamesResource(streak) && streak.some((run) => successes.some((other) => isSameConfiguration(run, other, space)));
  const dropped = new Set(streaks.filter(blamesInput).flat());
  return runs.filter((run) => !dropped.has(run));
}

/**
 * The other owners whose runs would mislead a plan for `owner`: those who mostly fail in configurations that work for
 * someone else, and those whose runtimes differ from the owner's by more than the `pooled` fit of all runs explains.
 */
export function dissimilarOwners(owner: Owner, runs: readonly Observation[], pooled: Fit, space: SearchSpace): Owner[] {
  if (runs.every((run) => run.owner === runs[0]!.owner)) return [];
  const latest = new Map<Owner, Observation[]>();
  for (const run of runs.toReversed()) {
    const own = latest.get(run.owner) ?? latest.set(run.owner, []).get(run.owner)!;
    if (own.length < OWNER_RUNS.max) own.push(run);
  }
  const successes = runs.filter(({ status }) => status === 'succeeded');
  const failsAlone = (run: Observation): boolean =>
    run.status !== 'succeeded' &&
    successes.some((other) => other.owner !== run.owner && isSameConfiguration(run, other, space));
  const residuals = (own: Observation[] = []): number[] =>
    own.filter(({ status }) => status === 'succeeded').map((run) => pooled.residual(run));
  const mine = residuals(latest.get(owner));
  const isDissimilar = (theirs: Observation[]): boolean =>
    2 * theirs.filter(failsAlone).length > theirs.length ||
    (mine.length >= OWNER_RUNS.min && Math.abs(median(residuals(theirs)) - median(mine)) > MAX_OWNER_GAP);
  return [...latest.keys()].filter((other) => other !== owner && isDissimilar(latest.get(other)!)).sort();
}
