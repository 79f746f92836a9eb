import type { V1Container, V1PodSpec, V1ResourceQuota } from '@kubernetes/client-node';
import { formatNumber, NoCapacityError, QuotaError, sum } from 'mapek/plugin';
import { quantity } from './quantity.js';

/** One entry of a quota, such as `limits.cpu`, in cores, bytes or a count. */
export interface QuotaLimit {
  quota: string;
  name: string;
  hard: number;
  used: number;
}

/** Leaves out quotas with scopes, which may not apply to our pods. */
export function quotaLimits(quotas: readonly V1ResourceQuota[]): QuotaLimit[] {
  return quotas
    .filter(({ spec }) => !spec?.scopes?.length && !spec?.scopeSelector)
    .flatMap(({ metadata, status }) =>
      Object.entries(status?.hard ?? {}).map(([name, hard]) => ({
        quota: metadata?.name ?? '',
        name,
        hard: quantity(hard),
        used: quantity(status?.used?.[name]),
      })),
    );
}

/** A pod's total for one resource, as the scheduler and quotas count it. */
export function podTotal(spec: V1PodSpec | undefined, kind: 'requests' | 'limits', resource: string): number {
  const amount = ({ resources }: V1Container): number => quantity(resources?.[kind]?.[resource]);
  const { containers = [], initContainers = [], overhead } = spec ?? {};
  const lasting = [...containers, ...initContainers.filter(({ restartPolicy }) => restartPolicy === 'Always')];
  return Math.max(sum(lasting.map(amount)), ...initContainers.map(amount)) + quantity(overhead?.[resource]);
}

/**
 * Throws a `NoCapacityError` if the quotas can never admit a part's `nodes` pods. Throws a `QuotaError` if a part has
 * several pods and they do not all fit now, since those that fit would hold their share idle.
 */
export function checkQuotas(quotas: readonly V1ResourceQuota[], pod: V1PodSpec, nodes: number): void {
  const needs = quotaLimits(quotas).map((limit) => {
    const [, kind = 'requests', resource] = /^(?:(requests|limits)\.)?(.*)$/.exec(limit.name)!;
    const each = /^(count\/)?pods$/.test(limit.name) ? 1 : podTotal(pod, kind as 'requests' | 'limits', resource!);
    // Rounded, since 1.99 + 0.01 need not be 2.
    return { ...limit, need: Math.round(1000 * nodes * each) / 1000 };
  });
  const describe = ({ quota, name, need, hard }: (typeof needs)[number], used = 0): string => {
    const [scale, unit] = /memory|storage/.test(name) ? [2 ** 30, ' GiB'] : [1, ''];
    const show = (amount: number): string => formatNumber(amount / scale) + unit;
    const left = used ? `${show(Math.max(0, hard - used))} left of ` : '';
    return `a part needs ${show(need)} of ${name}, and the quota "${quota}" has ${left}${show(hard)}`;
  };
  const tooSmall = needs.find(({ need, hard }) => need > hard);
  if (tooSmall) throw new NoCapacityError(describe(tooSmall));
  const full = needs.find(({ need, hard, used }) => nodes > 1 && need > 0 && need + used > hard + 1e-9);
  if (full) throw new QuotaError(describe(full, full.used));
}

/** Reads "exceeded quota: q, requested: cpu=4, used: cpu=1, limited: cpu=3", for a pod that waiting cannot help. */
export function exceedsWholeQuota(message: string): boolean {
  const [, requested = '', limited = ''] = /requested: (\S+), used: \S+, limited: (\S+)/.exec(message) ?? [];
  const amounts = (list: string): number[] => list.split(',').map((entry) => quantity(entry.split('=')[1]));
  return amounts(requested).some((amount, i) => amount > amounts(limited)[i]!);
}
