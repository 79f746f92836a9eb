// The controller's own analyzers, which follow the plugins' in the chain.
import type { Job, Problem, Resource } from '../../../descriptors/index.js';
import type { Configuration } from '../../knowledge/configuration.js';
import { sizeOf } from '../cost.js';
import type { BackendFor } from '../execute/backend.js';
import type { Analyzer } from './analyzer.js';

/** Returns nothing if the resource has its backend. */
export function missingBackendMessage(resource: Resource, backendFor: BackendFor): string | undefined {
  if (backendFor(resource)) return undefined;
  const { name, backend } = resource;
  return backend === undefined
    ? `${name} has no backend`
    : `the backend "${backend}" of ${name} is not among the plugins`;
}

/** Drops rented resources that lack a spending cap or a price. For a job that is to run, also those without a backend. */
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

/** The problems that keep a job that can be planned from being run. `launchers` are the plugins' launchers, by name. */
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

/** The chain for a study's merge on one node like those that its parts last ran on. No analyzer may refuse it. */
export function pinnedMergeChain(analyzers: readonly Analyzer[], { resource, parameters }: Configuration): Analyzer[] {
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

/**
 * The chain for a merge that needs more than its parts had: one node of any size and resource that the job allows. A rule
 * that is about the number of nodes or parts need hold only for the study's own.
 */
export function freeMergeChain(analyzers: readonly Analyzer[], parts: Configuration): Analyzer[] {
  const { nodes = 1, splits = 1 } = parts.parameters;
  const lenient = (analyzer: Analyzer): Analyzer => ({
    name: analyzer.name,
    shape: analyzer.shape?.bind(analyzer),
    check({ resource, parameters }, context) {
      const verdict = analyzer.check?.({ resource, parameters }, context);
      if (!verdict || !('reject' in verdict)) return verdict;
      const asStudy = analyzer.check?.({ resource, parameters: { ...parameters, nodes, splits } }, context);
      return asStudy && 'reject' in asStudy ? verdict : undefined;
    },
  });
  const shape: Analyzer['shape'] = (space) => space.define('nodes', 1).define('splits', 1);
  const check: Analyzer['check'] = (merge) =>
    merge.resource === parts.resource && sizeOf(merge).memoryGib! < sizeOf(parts).memoryGib!
      ? { reject: 'a merge gets at least the memory of its parts' }
      : undefined;
  return [...analyzers.map(lenient), { name: 'merge', shape, check }];
}
