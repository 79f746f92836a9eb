import type { V1Container, V1Node, V1Pod, V1ResourceQuota, V1Taint, V1Toleration } from '@kubernetes/client-node';
import { sum, type Capacity } from 'mapek/plugin';
import type { Site } from './manifest.js';
import { quantity } from './quantity.js';

/** Either list is missing where we may not read it. */
export interface Inventory {
  nodes?: V1Node[];
  /** Those that have not ended, of all namespaces. */
  pods?: V1Pod[];
  quotas: V1ResourceQuota[];
}

const most = (values: readonly number[]): number => values.reduce((a, b) => Math.max(a, b), 0);

/** The nodes that the resource's pods can be placed on. */
export function usableNodes(
  nodes: readonly V1Node[],
  { nodeSelector = {}, tolerations = [], gpuResource }: Site,
): V1Node[] {
  // Clusters add the toleration of a GPU node's usual taint to each pod that asks for a GPU.
  const bars = (taint: V1Taint): boolean =>
    taint.effect !== 'PreferNoSchedule' &&
    taint.key !== gpuResource &&
    !tolerations.some((each) => tolerates(each, taint));
  return nodes.filter(
    ({ metadata, spec, status }) =>
      !spec?.unschedulable &&
      !spec?.taints?.some(bars) &&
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

/** It has no `nodes`, since several of a job's pods can share one. */
export function capacityOf({ nodes = [], pods, quotas }: Inventory, site: Site): Capacity {
  const usable = usableNodes(nodes, site);
  const podsOn = new Map(usable.map(({ metadata }) => [metadata?.name, [] as V1Pod[]]));
  for (const pod of pods ?? []) podsOn.get(pod.spec?.nodeName)?.push(pod);
  const room = (resource: string, counts: (pod: V1Pod) => boolean): number[] =>
    usable.map(({ metadata, status }) => {
      const taken = podsOn
        .get(metadata?.name)!
        .filter(counts)
        .map((pod) => requestOf(pod, resource));
      return Math.max(0, quantity(status?.allocatable?.[resource]) - sum(taken));
    });

  const limits = quotas.flatMap(({ spec, status }) =>
    // A quota with scopes may not be about our pods.
    spec?.scopes?.length || spec?.scopeSelector
      ? []
      : ['cpu', 'requests.cpu', 'limits.cpu'].flatMap((name) => {
          const hard = status?.hard?.[name];
          return hard === undefined ? [] : { hard: quantity(hard), used: quantity(status?.used?.[name]) };
        }),
  );
  const isKnown = usable.length > 0;
  const totalVcpus = Math.min(isKnown ? sum(room('cpu', isPermanent)) : Infinity, ...limits.map(({ hard }) => hard));
  const freeVcpus = Math.min(
    isKnown && pods ? sum(room('cpu', () => true)) : Infinity,
    ...limits.map(({ hard, used }) => Math.max(0, hard - used)),
  );
  const cores = (value: number): number => Math.round(value * 1000) / 1000;
  return {
    ...(isKnown && {
      vcpus: cores(most(room('cpu', isPermanent))),
      memoryGib: most(room('memory', isPermanent)) / 2 ** 30,
      gpus: most(room(site.gpuResource, isPermanent)),
    }),
    ...(totalVcpus < Infinity && { totalVcpus: cores(totalVcpus) }),
    ...(freeVcpus < Infinity && { freeVcpus: cores(freeVcpus) }),
  };
}

/** Such a pod never makes way for a job. */
const isPermanent = ({ metadata }: V1Pod): boolean =>
  metadata?.ownerReferences?.some(({ kind }) => kind === 'DaemonSet' || kind === 'Node') ?? false;

function requestOf({ spec }: V1Pod, resource: string): number {
  const of = ({ resources }: V1Container): number => quantity(resources?.requests?.[resource]);
  const { containers = [], initContainers = [], overhead } = spec ?? {};
  const lasting = [...containers, ...initContainers.filter(({ restartPolicy }) => restartPolicy === 'Always')];
  return most([sum(lasting.map(of)), ...initContainers.map(of)]) + quantity(overhead?.[resource]);
}
