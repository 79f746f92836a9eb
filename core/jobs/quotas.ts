import type { Clock } from '../clock.js';
import { formatNumber } from '../format.js';
import type { JobStore } from '../knowledge/job-store.js';
import type { Analyzer } from './analyze/analyzer.js';
import { DiskQuotaError } from './errors.js';
import type { Monitor } from './monitor/monitor.js';
import { quotaCapsOf, quotasOf, type CapOptions } from './plan/caps.js';

/** One limit of an owner's quota, and how much of it is taken. */
export interface QuotaStatus {
  measure: 'coreHours' | 'cost' | 'diskGib';
  limit: number;
  used: number;
  /** The worst case of the owner's open attempts. */
  reserved: number;
  days?: number;
  resource?: string;
  /** The next time at which some of the counted usage expires. */
  freesAtS?: number;
}

export interface QuotaDeps {
  settings: CapOptions;
  store: JobStore;
  clock: Clock;
  retention?: { days: number };
}

export async function quotaStatuses(owner: string, deps: QuotaDeps): Promise<QuotaStatus[]> {
  const caps = quotaCapsOf(deps.settings, owner);
  const usage = caps.length ? (await deps.store.pollChanges(undefined, [], deps.clock.nowS())).usage : undefined;
  const statuses = caps.map(({ name, measure, limit, days, resource }): QuotaStatus => {
    const { live = 0, spent = 0, expiresAtS } = usage!.get(name) ?? {};
    return { measure, limit, used: spent, reserved: live, days, resource, freesAtS: days && expiresAtS };
  });
  return [...statuses, ...[(await diskStatus(owner, deps)) ?? []].flat()];
}

export async function checkDiskQuota(owner: string, deps: QuotaDeps): Promise<void> {
  const problem = await diskProblem(owner, deps);
  if (problem) throw new DiskQuotaError(problem);
}

/** Defers the accepted jobs of an owner whose earlier jobs have since filled the disk quota. */
export function diskQuotaRule(deps: QuotaDeps): { monitor: Monitor; analyzer: Analyzer } {
  const monitor: Monitor<string | undefined> = {
    name: 'disk quota',
    freshS: 0,
    read: (_, { owner }) => diskProblem(owner, deps),
  };
  const check: Analyzer['check'] = (_, { reading }) => {
    const defer = reading(monitor);
    return defer ? { defer } : undefined;
  };
  return { monitor, analyzer: { name: monitor.name, check } };
}

async function diskProblem(owner: string, deps: QuotaDeps): Promise<string | undefined> {
  const { used = 0, limit = Infinity } = (await diskStatus(owner, deps)) ?? {};
  if (used < limit) return undefined;
  const frees = deps.retention
    ? `, or wait: each is deleted ${formatNumber(deps.retention.days)} days after it has ended`
    : '';
  return `the jobs' files take ${formatNumber(used)} GiB of the disk quota of ${formatNumber(limit)} GiB; remove some ended jobs${frees}`;
}

async function diskStatus(owner: string, { settings, store }: QuotaDeps): Promise<QuotaStatus | undefined> {
  const limit = Math.min(...quotasOf(settings, owner).map(({ diskGib = Infinity }) => diskGib));
  if (limit === Infinity) return undefined;
  return { measure: 'diskGib', limit, used: (await store.totals({ owner })).diskBytes / 2 ** 30, reserved: 0 };
}
