// The analyzers that apply a job's earlier attempts to its next one.
import { backoff } from '../../concurrency.js';
import type { Configuration, Size } from '../../knowledge/configuration.js';
import { finishedParts, keptAttempts, type Attempt, type JobState, type LimitKind } from '../../knowledge/job-state.js';
import { seededRandom } from '../../random.js';
import { coresOf, sizeOf, wholeMib } from '../cost.js';
import { memoryExceededGib, timeExceededS } from '../execute/retries.js';
import type { AnalyzerContext } from '../monitor/monitor.js';
import type { Analyzer, Verdict } from './analyzer.js';
import type { AnalyzerChain } from './chain.js';
import { configurationsOf, type Grid } from './grid.js';

const RETRY_BACKOFF_S = { first: 15, max: 900 };
/** A larger grid is sampled in the search for its highest limits. */
const MAX_SCANNED = 5000;

/** Rejects the configurations whose limits an earlier attempt of this `kind` exceeded, and defers those that had no room. */
export function retryAnalyzer(state: JobState, kind: Attempt['kind'], nowS: number): Analyzer {
  // A failed experiment rules out no limit: the safest choice may need less than it did.
  const attempts = keptAttempts(state).filter((attempt) => attempt.kind === kind);
  const { resumeCommand } = state.descriptor.job.application;
  const unplaced = attempts.filter(({ end }) => end === 'no-capacity' || end === 'waited-too-long');
  const backoffS = backoff(unplaced.length, RETRY_BACKOFF_S.first, RETRY_BACKOFF_S.max);
  const isBackingOff = nowS < (unplaced.at(-1)?.closedAtS ?? -Infinity) + backoffS;
  // A job that resumes makes progress in every attempt, however short.
  const timedOut = resumeCommand && kind === 'work' ? [] : attempts.filter(timeExceededS);
  const killed = attempts.filter(memoryExceededGib);
  // Parts that have succeeded, or that can be resumed, fix how the files are partitioned.
  const splits = (finishedParts(state).length || resumeCommand) && attempts.at(-1)?.configuration.parameters.splits;
  const cores = ({ configuration }: { configuration: Configuration }): number => coresOf(sizeOf(configuration));

  return {
    name: 'attempts',
    shape: (space) => (splits ? space.define('splits', splits) : space),
    check(configuration, context): Verdict | undefined {
      const [size, { resource }] = [sizeOf(configuration), configuration];
      const max = maxLimits(configuration, context);
      const isHere = (attempt: Attempt): boolean => attempt.configuration.resource === resource;

      const offersNoMore = (attempt: Attempt): boolean =>
        max.timeS * totalCores(size) <= timeExceededS(attempt) * totalCores(sizeOf(attempt.configuration));
      if (timedOut.some((attempt) => isHere(attempt) && offersNoMore(attempt))) {
        return { reject: `${resource} allows no longer time limit than the one that was exceeded` };
      }
      const memoryGib = size.nodes * max.memoryGib;
      if (killed.some((attempt) => memoryGib <= memoryExceededGib(attempt) * attempt.order.nodes)) {
        return { reject: `${resource} allows no higher memory limit than the one that was exceeded` };
      }
      const blocked = isBackingOff && unplaced.find((attempt) => isHere(attempt) && coresOf(size) >= cores(attempt));
      return blocked ? { defer: `${resource} had no room: ${blocked.reason}` } : undefined;
    },
  };
}

/**
 * Alternative analyzers that keep a retry away from a failed experiment, the strictest first. One rejects each resource
 * or value that the experiment changed from the safest choice, and one only the experiment's own configuration.
 */
export function failedExperimentAnalyzers(
  { configuration: failed, safest }: Attempt,
  wholeSpace: readonly Grid[],
): Analyzer[] {
  const axes = wholeSpace.find(({ resource }) => resource.name === failed.resource)?.axes ?? [];
  const traits = [
    ({ resource }: Configuration): boolean => resource === failed.resource,
    ...axes.map(
      ({ name }) =>
        ({ parameters }: Configuration): boolean =>
          parameters[name] === failed.parameters[name],
    ),
  ];
  const changes = safest ? traits.filter((has) => !has(safest)) : [];
  const verdict = { reject: 'it repeats what a failed experiment tried' };
  const rejecting = (repeats: (configuration: Configuration) => boolean): Analyzer => ({
    name: 'attempts',
    check: (configuration) => (repeats(configuration) ? verdict : undefined),
  });
  const same = rejecting((configuration) => traits.every((has) => has(configuration)));
  return changes.length ? [rejecting((configuration) => changes.some((has) => has(configuration))), same] : [same];
}

/**
 * Admits only the configurations with the highest limits of these `kinds`. Of those with equal limits, it admits the ones
 * with the most nodes for memory, and the most cores for time.
 */
export function highestLimitsAnalyzer(
  kinds: readonly LimitKind[],
  { chain, grids, observation }: { chain: AnalyzerChain; grids: readonly Grid[]; observation: AnalyzerContext },
): Analyzer {
  const random = seededRandom('highest limits');
  const sample = (grid: Grid): Configuration[] =>
    Array.from({ length: MAX_SCANNED }, (_, i) =>
      grid.at(grid.axes.map(({ size }) => (i ? Math.floor(random() * size) : size - 1))),
    );
  const rankOf = (configuration: Configuration): number[] => {
    const [max, size] = [maxLimits(configuration, observation), sizeOf(configuration)];
    return [
      ...kinds.map((kind) => max[kind]),
      ...kinds.map((kind) => (kind === 'timeS' ? totalCores(size) : size.nodes)),
    ];
  };
  const isBelow = (a: number[], b: number[]): boolean =>
    a.reduce((order, value, i) => order || value - b[i]! || 0, 0) < 0;
  const highest = grids
    .flatMap((grid) => (grid.size > MAX_SCANNED ? sample(grid) : [...configurationsOf(grid)]))
    .filter((configuration) => !chain.check(configuration).rejection?.isFinal)
    .map(rankOf)
    .reduce((a, b) => (isBelow(a, b) ? b : a), [0]);
  const verdict = { reject: 'after a kill, the last attempt takes the largest configuration that the job allows' };
  return {
    name: 'attempts',
    check: (configuration) => (isBelow(rankOf(configuration), highest) ? verdict : undefined),
  };
}

/** Whether another configuration may succeed where this one is killed at `limit`: by a higher limit, or for time more cores. */
export function offersMore(
  { configuration, kind, limit }: { configuration: Configuration; kind: LimitKind; limit: number },
  grids: readonly Grid[],
  context: AnalyzerContext,
): boolean {
  return grids.some((grid) => {
    if (kind === 'memoryGib') return largestValue(grid, kind) > limit;
    const [nodes, vcpus, splits] = ['nodes', 'vcpus', 'splits'].map((name) => largestValue(grid, name) || 1);
    if (totalCores({ nodes: nodes!, vcpus, splits }) > totalCores(sizeOf(configuration))) return true;
    const resource = grid.resource.name;
    return resource !== configuration.resource && maxLimits({ resource, parameters: {} }, context).timeS > limit;
  });
}

/** Infinite for a derived parameter, and 0 for a missing one. */
function largestValue({ fixed, axes, derived }: Grid, name: string): number {
  const axis = axes.find((each) => each.name === name);
  if (!axis) return derived.includes(name) ? Infinity : Number(fixed[name] ?? 0);
  // Only a range is long, and it ascends.
  const last = Array.from({ length: Math.min(axis.size, 100) }, (_, i) => Number(axis.at(axis.size - 1 - i)));
  return Math.max(...last);
}

/** The cores of all of a study's parts. */
const totalCores = (size: Size): number => coresOf(size) * (size.splits ?? 1);

/** The highest limits that the job and the backend allow a configuration. */
function maxLimits(configuration: Configuration, { job, capacity }: AnalyzerContext): Record<LimitKind, number> {
  const { maxRuntimeS = Infinity } = job.resources.find(({ name }) => name === configuration.resource)!;
  const has = capacity(configuration.resource);
  return {
    timeS: Math.min(maxRuntimeS, has?.maxRuntimeS ?? Infinity),
    memoryGib: Math.min(wholeMib(sizeOf(configuration).memoryGib ?? Infinity), has?.memoryGib ?? Infinity),
  };
}
