import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Node, V1Pod, V1PodSpec, V1ResourceQuota, V1Taint, V1Toleration } from '@kubernetes/client-node';
import { sum, type Capacity } from 'mapek/plugin';
import { ignoreStatus, type ApiClient } from './api-client.js';
import { filesResources, scheduling, type KubernetesResourceOptions, type OperatorSettings } from './manifest.js';
import { quantity } from './quantity.js';
import { podTotal, quotaLimits } from './quota.js';

/** A monitor has 5 s, and listing all pods of a large cluster takes longer. */
const POD_LISTING_TIMEOUT_MS = 2000;

/** Either list is missing where it could not be read. */
interface NodeInventory {
  nodes?: V1Node[];
  /** The live pods of all namespaces. */
  pods?: V1Pod[];
}

const max = (values: readonly number[]): number => values.reduce((a, b) => Math.max(a, b), 0);

export async function readNodes(cluster: ApiClient): Promise<NodeInventory> {
  const fieldSelector = 'status.phase!=Succeeded,status.phase!=Failed';
  let isLate = false;
  const listing = cluster.list<V1Pod>(async ({ core }, page) =>
    isLate ? { items: [] } : core.listPodForAllNamespaces({ fieldSelector, ...page }),
  );
  const timeout = sleep(POD_LISTING_TIMEOUT_MS, undefined, { ref: false }).then(() => void (isLate = true));
  const [nodes, pods] = await Promise.all([
    cluster.list(({ core }, page) => core.listNode(page)).catch(ignoreStatus(403)),
    Promise.race([listing.catch(ignoreStatus(403)), timeout]),
  ]);
  return { nodes, pods };
}

/** The nodes that a pod with this selector and these tolerations can be scheduled on. */
export function usableNodes(
  nodes: readonly V1Node[],
  { nodeSelector = {}, tolerations = [] }: Pick<V1PodSpec, 'nodeSelector' | 'tolerations'>,
): V1Node[] {
  const repels = (taint: V1Taint): boolean =>
    taint.effect !== 'PreferNoSchedule' && !tolerations.some((each) => tolerates(each, taint));
  return nodes.filter(
    ({ metadata, spec, status }) =>
      !spec?.unschedulable &&
      !spec?.taints?.some(repels) &&
      status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') &&
      Object.entries(nodeSelector).every(([label, value]) => metadata?.labels?.[label] === value),
  );
}

function tolerates({ key, operator, value = '', effect }: V1Toleration, taint: V1Taint): boolean {
  return (
    (!effect || effect === taint.effect) &&
    (!key || key === taint.key) &&
    (operator === 'Exists' || value === (taint.value ?? ''))
  );
}

/** The result has no limit on `nodes`, since several of a job's pods can share one. */
export function clusterCapacity(
  { nodes = [], pods, quotas }: NodeInventory & { quotas: V1ResourceQuota[] },
  site: KubernetesResourceOptions,
  template: OperatorSettings,
  usesGpus: boolean,
): Capacity {
  const podsOn = new Map(nodes.map(({ metadata }) => [metadata?.name, [] as V1Pod[]]));
  for (const pod of pods ?? []) podsOn.get(pod.spec?.nodeName)?.push(pod);
  const [usable, gpuNodes] = [usesGpus, true].map((gpus) => usableNodes(nodes, scheduling(site, template, gpus)));
  const free = (resource: string, counts: (pod: V1Pod) => boolean, among = usable!): number[] =>
    among.map(({ metadata, status }) => {
      const counted = podsOn.get(metadata?.name)!.filter(counts);
      const taken = sum(counted.map(({ spec }) => podTotal(spec, 'requests', resource)));
      return Math.max(0, quantity(status?.allocatable?.[resource]) - taken);
    });

  // The limit of the `files` container comes on top of the job's own, once for each pod. `start` checks the exact sum.
  const filesCores = quantity(filesResources(template).limits.cpu);
  const limits = quotaLimits(quotas)
    .filter(({ name }) => /^((requests|limits)\.)?cpu$/.test(name))
    .map(({ name, hard, used }) => ({ hard: Math.max(0, hard - (name === 'limits.cpu' ? filesCores : 0)), used }));
  const isKnown = usable!.length > 0;
  const totalVcpus = Math.min(isKnown ? sum(free('cpu', isPermanent)) : Infinity, ...limits.map(({ hard }) => hard));
  const freeVcpus = Math.min(
    isKnown && pods ? sum(free('cpu', () => true)) : Infinity,
    ...limits.map(({ hard, used }) => Math.max(0, hard - used)),
  );
  const cores = (value: number): number => Math.round(value * 1000) / 1000;
  return {
    ...(isKnown && {
      vcpus: cores(max(free('cpu', isPermanent))),
      memoryGib: max(free('memory', isPermanent)) / 2 ** 30,
      gpus: max(free(site.gpuResource, isPermanent, gpuNodes)),
    }),
    ...(totalVcpus < Infinity && { totalVcpus: cores(totalVcpus) }),
    ...(freeVcpus < Infinity && { freeVcpus: cores(freeVcpus) }),
  };
}

/** A daemon's pod or a static pod never ends, so its share is never free. */
const isPermanent = ({ metadata }: V1Pod): boolean =>
  metadata?.ownerReferences?.some(({ kind }) => kind === 'DaemonSet' || kind === 'Node') ?? false;
