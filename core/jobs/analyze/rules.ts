// The controller's own analyzers, which follow the plugins' in the chain.
import type { Job, Problem, Resource } from '../../../descriptors/index.js';
import { backoff } from '../../concurrency.js';
import type { Configuration } from '../../knowledge/configuration.js';
import { finishedParts, type Attempt, type JobState } from '../../knowledge/job-state.js';
import { coresOf, sizeOf } from '../cost.js';
import type { BackendFor } from '../execute/backend.js';
import type { Analyzer, Verdict } from './analyzer.js';

const RETRY_BACKOFF_S = { first: 15, max: 900 };

/** Why a job cannot be sent to a resource at all. */
export function missingBackendMessage(resource: Resource, backendFor: BackendFor): string | undefined {
  if (backendFor(resource)) return undefined;
  const { name, backend } = resource;
  return backend === undefined
    ? `${name} has no backend`
    : `the backend "${backend}" of ${name} is not among the plugins`;
}

/** Nothing is rented without a spending cap and a price. A job that is to run also needs a backend. */
export function backendAnalyzer(backendFor: BackendFor, hasSpendingCap: boolean, isToRun: boolean): Analyzer {
  const problemWith = (resource: Resource, hasPrice: boolean): string | undefined => {
    const backend = backendFor(resource);
    if (!backend) return isToRun ? missingBackendMessage(resource, backendFor) : undefined;
    if (!backend.rents) return undefined;
    if (!hasSpendingCap) return 'nothing is rented until the operator sets a spendingCap';
    return hasPrice ? undefined : `${resource.name} is rented, so it needs a pricePerHour`;
  };
  return {
    name: 'backends',
    shape: (space) =>
      space.branches.reduce((kept, { resource, parameters }) => {
        const problem = problemWith(resource, 'pricePerHour' in parameters);
        return problem ? kept.drop(resource.name, problem) : kept;
      }, space),
  };
}

const largest = (values: (number | undefined)[]): number => values.reduce<number>((a, b) => Math.max(a, b ?? 0), 0);

/** The time limit at which an attempt was killed, or 0. Under a site's default limit, it is what was measured. */
export const timeExceededS = ({ order, parts }: Attempt): number =>
  parts.some(({ status }) => status === 'timeout') ? (order.timeLimitS ?? largest(parts.map((p) => p.runtimeS))) : 0;

export const memoryExceededGib = ({ order, parts }: Attempt): number =>
  parts.some(({ status }) => status === 'out-of-memory')
    ? (order.memoryGib ?? largest(parts.map((part) => part.peakMemoryGib)))
    : 0;

/** Keeps a retry away from the configurations on which it would end as an earlier attempt of its `kind` did. */
export function retryAnalyzer(state: JobState, kind: Attempt['kind'], nowS: number): Analyzer {
  const attempts = state.attempts.filter((attempt) => attempt.kind === kind);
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
    check(configuration, { job, capacity }): Verdict | undefined {
      const [size, { resource }] = [sizeOf(configuration), configuration];
      const has = capacity(resource) ?? {};
      const isHere = (attempt: Attempt): boolean => attempt.configuration.resource === resource;

      const { maxRuntimeS = Infinity } = job.resources.find(({ name }) => name === resource)!;
      const coreSeconds = Math.min(maxRuntimeS, has.maxRuntimeS ?? Infinity) * coresOf(size);
      if (timedOut.some((attempt) => isHere(attempt) && coreSeconds <= timeExceededS(attempt) * cores(attempt))) {
        return { reject: `${resource} allows no longer time limit than the one that was exceeded` };
      }
      const memoryGib = size.nodes * (size.memoryGib ?? has.memoryGib ?? Infinity);
      if (killed.some((attempt) => memoryGib <= memoryExceededGib(attempt) * attempt.order.nodes + 1 / 1024)) {
        return { reject: `${resource} allows no higher memory limit than the one that was exceeded` };
      }
      const blocked = isBackingOff && unplaced.find((attempt) => isHere(attempt) && coresOf(size) >= cores(attempt));
      return blocked ? { defer: `${resource} had no room: ${blocked.reason}` } : undefined;
    },
  };
}

/** What keeps a job that can be planned from being run. `launchers` are the names that plugins bring. */
export function runProblems(
  { application, resources }: Job,
  backendFor: BackendFor,
  launchers: readonly string[],
): Problem[] {
  const { command, launch = 'single' } = application;
  const canLaunch = ['single', 'mpi', ...launchers].includes(launch);
  const hasNoBackend = resources.every(({ backend }) => backend === undefined);
  return [
    ...(command ? [] : [{ path: ['application'], message: 'has no command, so the job can be planned but not run' }]),
    ...(canLaunch ? [] : [{ path: ['application', 'launch'], message: `no plugin can launch "${launch}"` }]),
    ...resources.flatMap((resource, i) => {
      const message = (hasNoBackend || resource.backend !== undefined) && missingBackendMessage(resource, backendFor);
      return message ? { path: ['resources', i], message } : [];
    }),
  ];
}

/** The chain for a study's merge, which runs on one node where the parts last ran. No analyzer may refuse it. */
export function mergeChain(analyzers: readonly Analyzer[], { resource, parameters }: Configuration): Analyzer[] {
  const claimsOnly = (analyzer: Analyzer): Analyzer => ({
    name: analyzer.name,
    check(...args) {
      const verdict = analyzer.check?.(...args);
      return verdict && ('reject' in verdict || 'defer' in verdict) ? undefined : verdict;
    },
  });
  const shape: Analyzer['shape'] = (whole) => {
    const others = whole.branches.map((branch) => branch.resource.name).filter((name) => name !== resource);
    const here = others.reduce((space, name) => space.drop(name, `the parts ran on ${resource}`), whole);
    return Object.entries({ ...parameters, nodes: 1, splits: 1 }).reduce(
      (space, entry) => space.define(...entry),
      here,
    );
  };
  return [{ name: 'merge', shape }, ...analyzers.map(claimsOnly)];
}
