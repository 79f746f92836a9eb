import type { Job, Resource } from '../../../descriptors/index.js';
import type { Analyzer, Claim } from './analyzer.js';
import type { Backend } from '../execute/backend.js';

/** The most that rented machines may cost, all jobs together: for ever, or in any `days` days. */
export type SpendingCap = number | { cost: number; days?: number };

/** What the operator allows. */
export interface Caps {
  spendingCap?: SpendingCap;
  /** How many jobs one owner may have in flight. The rest wait. */
  jobsPerOwner?: number;
}

export const SPENDING = 'funds under the spending cap';

export function spendingClaim({ spendingCap = 0 }: Caps, amount: number): Claim {
  const { cost, days } = typeof spendingCap === 'number' ? { cost: spendingCap, days: undefined } : spendingCap;
  return { name: SPENDING, amount, limit: cost, queues: true, spentForS: (days ?? 1e6) * 86_400 };
}

export function ownerClaims({ jobsPerOwner }: Caps, owner: string): Claim[] {
  const name = `job slots${owner && ` of ${owner}`}`;
  return jobsPerOwner === undefined ? [] : [{ name, amount: 1, limit: jobsPerOwner, queues: true }];
}

/** Why a job cannot be sent to a resource at all. */
export function obstacleOn({ name, backend }: Resource, backends: ReadonlyMap<string, Backend>): string | undefined {
  if (backend === undefined) return `${name} has no backend`;
  return backends.has(backend) ? undefined : `the backend "${backend}" of ${name} is not among the plugins`;
}

/** The backends that a controller needs in order to take charge of a job. */
export function requiredBackends({ resources }: Job): string[] {
  return [...new Set(resources.flatMap(({ backend }) => backend ?? []))].sort();
}

/** Nothing is rented without a cap and a price. A job that is to run also needs a backend. */
export function operatorRules(backends: ReadonlyMap<string, Backend>, caps: Caps, isToRun: boolean): Analyzer {
  return {
    name: 'backends',
    shape: (space) =>
      space.branches.reduce((kept, { resource, parameters }) => {
        const drop = (reason: string): typeof space => kept.drop(resource.name, reason);
        const obstacle = obstacleOn(resource, backends);
        if (obstacle) return isToRun ? drop(obstacle) : kept;
        if (!backends.get(resource.backend!)!.rents) return kept;
        if (caps.spendingCap === undefined) return drop('nothing is rented until the operator sets a spendingCap');
        return 'pricePerHour' in parameters ? kept : drop(`${resource.name} is rented, so it needs a pricePerHour`);
      }, space),
  };
}
