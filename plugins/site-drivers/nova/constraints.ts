import type { VmReading } from 'mapek/plugin';

export type ExtraSpecs = Record<string, string>;

export interface ServerGroup {
  id: string;
  policy: 'anti-affinity' | 'soft-anti-affinity' | 'affinity' | 'soft-affinity';
  rules?: { max_server_per_host?: number | string };
  members: string[];
}

export interface Aggregate {
  hosts: string[];
  metadata: Record<string, string>;
}

export const SHARED_CPUS = 'cpus:shared';
export const DEDICATED_CPUS = 'cpus:dedicated';
const AGGREGATE_SPEC = 'aggregate_instance_extra_specs:';
const DEVICE_SPEC = /^(pci_passthrough:alias|accel:device_profile|resources[\w-]*:[VP]GPU)$/;

/** Nova cannot live-migrate a server with a passed-through device, except in a few special set-ups. */
export const hasDevice = (specs: ExtraSpecs): boolean =>
  Object.entries(specs).some(([key, value]) => DEVICE_SPEC.test(key) && value !== '0');

/** A host's aggregate metadata as features. The last one names the projects that the host is reserved for, if any. */
export function aggregateFeatures(host: string, aggregates: Aggregate[]): string[] {
  const split = (list: string): string[] => list.split(',').map((value) => value.trim());
  const entries = aggregates.flatMap(({ hosts, metadata }) => (hosts.includes(host) ? Object.entries(metadata) : []));
  const features = entries.flatMap(([key, list]) => split(list).map((value) => toFeature(`aggregate:${key}=${value}`)));
  const isTenantKey = (key: string): boolean => key.startsWith('filter_tenant_id');
  if (aggregates.some(({ metadata }) => Object.keys(metadata).some(isTenantKey))) {
    const projects = entries.flatMap(([key, list]) => (isTenantKey(key) ? split(list) : []));
    features.push(toFeature(`projects:${projects.sort().join() || 'any'}`));
  }
  return features;
}

/** Descriptors allow 200 characters. */
const toFeature = (text: string): string => text.slice(0, 200);

/**
 * The features that a server needs of any host, given its flavour and its present host's features. Which scheduler filters are
 * enabled is unknown, so a constraint other than a trait counts only if the present host meets it.
 */
export function serverNeeds(specs: ExtraSpecs, hostFeatures: string[]): string[] {
  const entries = Object.entries(specs);
  const traits = entries.flatMap(([key, value]) => (value === 'required' && /^trait:(.+)/.exec(key)?.[1]) || []);
  const wanted = entries.flatMap(([key, value]) =>
    key.startsWith(AGGREGATE_SPEC) ? toFeature(`aggregate:${key.slice(AGGREGATE_SPEC.length)}=${value}`) : [],
  );
  const isDedicated = specs['hw:cpu_policy'] === 'dedicated' || Number(specs['resources:PCPU']) > 0;
  // The image can ask for dedicated CPUs too, which shows only in the kind of host that the server is on.
  wanted.push(isDedicated || !hostFeatures.includes(SHARED_CPUS) ? DEDICATED_CPUS : SHARED_CPUS);
  return [...hostFeatures.filter((it) => /^(zone|projects):/.test(it) || wanted.includes(it)), ...traits];
}

/** Gives the members of anti-affinity groups a `spread` key, and pins those of affinity groups. */
export function applyServerGroups(groups: ServerGroup[], servers: Map<string, { vm: VmReading; host: string }>): void {
  for (const { id, policy, rules, members } of groups) {
    const present = members.toSorted().flatMap((member) => servers.get(member) ?? []);
    const maxPerHost = policy === 'anti-affinity' ? Number(rules?.max_server_per_host ?? 1) : Infinity;
    const counts = new Map<string, number>();
    for (const { vm, host } of present) {
      if (!policy.endsWith('anti-affinity')) {
        vm.pinned ||= present.length > 1;
        continue;
      }
      // Where members may share a host, the second on each host gets a second key, and so on.
      const rank = Math.min((counts.get(host) ?? 0) + 1, maxPerHost);
      counts.set(host, rank);
      vm.spread = rank > 1 ? `${id}#${rank}` : id;
    }
  }
}
