import type { V1Job, V1Pod } from '@kubernetes/client-node';
import type { Order, PartReport } from 'mapek/plugin';
import type { NodeGroup, NodeGroupStatus, NoNodes } from '../../sdk/cloud/index.js';
import { outputOf, shellCommand, type Host } from '../../sdk/kit/index.js';
import { FILES, JOB, ROOT } from './manifest.js';
import { condition, containerState, describe, pendingStatus, scheduledAtS, toSeconds } from './pending.js';
import type { PendingContext } from './pending.js';

const INDEX = 'batch.kubernetes.io/job-completion-index';

export interface PodContext extends PendingContext {
  lostAfterS: number;
  mpi?: string;
  connect(pod: V1Pod): Host;
  deletePod(pod: V1Pod): Promise<unknown>;
}

export const hasEnded = ({ status }: V1Pod): boolean => status?.phase === 'Failed' || status?.phase === 'Succeeded';

function isUp(pod: V1Pod): boolean {
  const { running, terminated } = containerState(pod, JOB);
  return Boolean(containerState(pod, FILES).running && (running ?? terminated));
}

/** Each part's status, from a Job and its pods. The Job must have been read before the pods. */
export function partStatuses(
  order: Order,
  job: V1Job | undefined,
  allPods: readonly V1Pod[],
  context: PodContext,
): NodeGroupStatus[] {
  const byIndex = new Map(allPods.map((pod) => [Number(pod.metadata?.annotations?.[INDEX]), pod]));
  const finished = new Set([job?.status?.failedIndexes, job?.status?.completedIndexes].flatMap(parseIndices));
  const failure = job?.status?.conditions?.find(({ type, status }) => type === 'Failed' && status === 'True');

  function groupAt(indices: number[], pods: V1Pod[]): NodeGroup | NoNodes {
    if (!job || job.metadata?.deletionTimestamp) return { status: 'lost', reason: 'its Job was deleted' };
    const ended = pods.map(endOfPod).find(Boolean);
    if (ended) return ended;
    const missing = indices.filter((index) => !byIndex.has(index));
    if (missing.some((index) => finished.has(index))) return { status: 'lost', reason: 'its pod was deleted' };
    if (missing.length > 0 && failure) return { status: 'lost', reason: describe(failure) };
    if (missing.length === 0 && pods.every(isUp)) return podGroup(pods, job, order, context);
    return pendingStatus(job, pods, order.nodes, context);
  }

  return order.parts.map((_, position) => {
    const indices = Array.from({ length: order.nodes }, (_, node) => position * order.nodes + node);
    const pods = indices.flatMap((index) => byIndex.get(index) ?? []);
    const live = pods.filter((pod) => !hasEnded(pod) && !pod.metadata?.deletionTimestamp);
    const free = async (): Promise<void> => void (await Promise.all(live.map((pod) => stopPod(pod, order, context))));
    return { group: groupAt(indices, pods), free: live.length > 0 ? free : undefined };
  });
}

/** `1,3-5` */
function parseIndices(ranges = ''): number[] {
  return (ranges.match(/[\d-]+/g) ?? []).flatMap((range) => {
    const [first, last = first] = range.split('-').map(Number) as [number, number?];
    return Array.from({ length: last - first + 1 }, (_, i) => first + i);
  });
}

/** Set if the pod's files can no longer be reached. */
function endOfPod(pod: V1Pod): NoNodes | undefined {
  const disruption = describe(condition(pod, 'DisruptionTarget', 'True'));
  const { terminated } = containerState(pod, FILES);
  const name = `the pod ${pod.metadata?.name}`;
  if (pod.metadata?.deletionTimestamp) {
    return { status: 'lost', reason: `${name} was removed${disruption && `: ${disruption}`}` };
  }
  if (
    /^(StartError|ContainerCannotRun)$/.test(terminated?.reason ?? '') &&
    /not found/.test(terminated?.message ?? '')
  ) {
    return { status: 'failed', reason: `${name} cannot start: ${describe(terminated)}` };
  }
  if (!terminated && !hasEnded(pod)) return undefined;
  const cause = disruption || describe(pod.status) || describe(terminated);
  return { status: 'lost', reason: `${name} ended before its files were collected: ${cause}` };
}

/** A running pod is told to exit, so that the Job does not count it as failed. */
async function stopPod(pod: V1Pod, { token }: Order, context: PodContext): Promise<unknown> {
  if (!isUp(pod)) return context.deletePod(pod);
  const script = `cd ${ROOT}; for holder in "$1"/part-*/claim/holder; do
  [ -e "\${holder%/*}/outcome" ] || { read -r pid rest <"$holder" && : >dismissed && kill "$pid"; }
done 2>/dev/null; : >done`;
  return outputOf(context.connect(pod), shellCommand(script, token)).catch(() => context.deletePod(pod));
}

function podGroup(pods: readonly V1Pod[], job: V1Job, order: Order, context: PodContext): NodeGroup {
  const states = pods.map((pod) => containerState(pod, JOB));
  const end = states[0]!.terminated;
  return {
    root: ROOT,
    mpi: context.mpi,
    lostAfterS: context.lostAfterS,
    // On a dead node the containers still show as running, but the pod is marked as not ready.
    isBusy: end ? false : condition(pods[0]!, 'Ready', 'False') ? undefined : true,
    connect: async () => pods.map((pod) => ({ host: context.connect(pod), address: pod.status?.podIP ?? '' })),

    async checkReady() {
      const placedAtS = Math.max(...pods.map(scheduledAtS));
      const startedAtS = Math.max(...pods.map((pod) => toSeconds(containerState(pod, FILES).running?.startedAt)));
      const times = { waitS: placedAtS - toSeconds(job.metadata?.creationTimestamp), bootS: startedAtS - placedAtS };
      return Object.fromEntries(
        Object.entries(times).flatMap(([name, s]) => (Number.isNaN(s) ? [] : [[name, Math.max(0, s)]])),
      );
    },

    async begin({ nodes, index }) {
      const go = shellCommand(`cd ${ROOT} && echo "$1" >go.$$ && mv go.$$ go`, `${order.token} ${index}`);
      await Promise.all(nodes.map(({ host }) => outputOf(host, go)));
    },

    async refine(report, _, begunAtS): Promise<PartReport> {
      const killed = states.find(({ terminated }) => terminated?.reason === 'OOMKilled')?.terminated;
      if (killed && ['failed', 'lost', 'queued'].includes(report.status)) {
        const runtimeS = report.runtimeS ?? Math.max(1, toSeconds(killed.finishedAt) - begunAtS || 1);
        return { ...report, status: 'out-of-memory', runtimeS, reason: 'its container went over its memory limit' };
      }
      if (report.status !== 'queued' || !end) return report;
      const reason = `its container ended with status ${end.exitCode} before the command began`;
      return { ...report, status: 'lost', reason };
    },
  };
}
