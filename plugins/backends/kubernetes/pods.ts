import type { V1ContainerState, V1Job, V1Pod } from '@kubernetes/client-node';
import { formatDuration, type Order, type PartReport } from 'mapek/plugin';
import type { Berth, Sighting } from '../../sdk/cloud/index.js';
import { outputOf, type Host } from '../../sdk/kit/index.js';
import { FILES, JOB, ROOT } from './manifest.js';

const INDEX = 'batch.kubernetes.io/job-completion-index';
const HOPELESS = ['InvalidImageName', 'ErrImageNeverPull'];

/** What the parts of one attempt need in order to be looked at. */
export interface View {
  nowS: number;
  startTimeoutS: number;
  mpi?: string;
  /** Why the Job's controller makes no pods. */
  hindrance?: string;
  hostOf(pod: V1Pod): Host;
  remove(pod: V1Pod): Promise<unknown>;
}

const stateOf = (pod: V1Pod, container: string): V1ContainerState =>
  pod.status?.containerStatuses?.find(({ name }) => name === container)?.state ?? {};
const secondsOf = (time?: Date): number => Number(time) / 1000;
const isOver = ({ status }: V1Pod): boolean => status?.phase === 'Failed' || status?.phase === 'Succeeded';
const isUp = (pod: V1Pod): boolean =>
  Boolean(stateOf(pod, FILES).running && (stateOf(pod, JOB).running ?? stateOf(pod, JOB).terminated));
const said = (about?: { reason?: string; message?: string }): string =>
  [about?.reason, about?.message].filter(Boolean).join(': ');

/** NaN while it has no node. */
function scheduledAtS({ status }: V1Pod): number {
  const scheduled = status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'True');
  return secondsOf(scheduled?.lastTransitionTime);
}

/** What a Job and its pods show of each part. The Job must have been read before the pods. */
export function sightingsOf(order: Order, job: V1Job | undefined, pods: readonly V1Pod[], view: View): Sighting[] {
  const byIndex = new Map(pods.map((pod) => [Number(pod.metadata?.annotations?.[INDEX]), pod]));
  const spent = new Set([job?.status?.failedIndexes, job?.status?.completedIndexes].flatMap(indicesIn));
  const failure = job?.status?.conditions?.find(({ type, status }) => type === 'Failed' && status === 'True');

  return order.parts.map((_, position) => {
    const indices = Array.from({ length: order.nodes }, (_, node) => position * order.nodes + node);
    const own = indices.flatMap((index) => byIndex.get(index) ?? []);
    const left = own.filter((pod) => !isOver(pod) && !pod.metadata?.deletionTimestamp);
    const free =
      left.length > 0 ? async () => void (await Promise.all(left.map((pod) => dismiss(pod, order, view)))) : undefined;
    const lost = (reason: string): Sighting => ({ place: { status: 'lost', reason }, free });

    if (!job || job.metadata?.deletionTimestamp) return lost('its Job was deleted');
    const fall = own.map((pod) => fallOf(pod)).find(Boolean);
    if (fall) return lost(fall);
    if (indices.some((index) => !byIndex.has(index) && (spent.has(index) || failure))) {
      return lost(indices.some((index) => spent.has(index)) ? 'its pod was deleted' : said(failure));
    }
    if (own.length === order.nodes && own.every(isUp)) return { place: berthOn(own, job, order, view), free };

    const late = own.find((pod) => !isUp(pod));
    const reason = late
      ? delayOf(late)
      : job.spec?.suspend
        ? 'its Job is suspended'
        : (view.hindrance ?? 'its pods are not yet made');
    // Counted from the first pod that holds a node, so that groups which each got some nodes do not wait for ever.
    const isOverdue = own.some((pod) => view.nowS - scheduledAtS(pod) > view.startTimeoutS);
    if (late && isOverdue) return lost(`did not start within ${formatDuration(view.startTimeoutS)}: ${reason}`);
    return { place: { status: 'queued', reason }, free };
  });
}

/** `1,3-5` */
function indicesIn(ranges = ''): number[] {
  return (ranges.match(/[\d-]+/g) ?? []).flatMap((range) => {
    const [first, last = first] = range.split('-').map(Number) as [number, number?];
    return Array.from({ length: last - first + 1 }, (_, i) => first + i);
  });
}

/** Why nothing more can be had from the pod. */
function fallOf(pod: V1Pod): string | undefined {
  const disruption = pod.status?.conditions?.find(
    ({ type, status }) => type === 'DisruptionTarget' && status === 'True',
  );
  const { waiting, terminated } = stateOf(pod, FILES);
  const name = `the pod ${pod.metadata?.name}`;
  if (pod.metadata?.deletionTimestamp) return `${name} was removed${disruption ? `: ${said(disruption)}` : ''}`;
  if (HOPELESS.includes(waiting?.reason ?? '')) return `${name} cannot start: ${said(waiting)}`;
  if (!terminated && !isOver(pod)) return undefined;
  return `${name} ended before its files were collected: ${said(disruption) || said(pod.status) || said(terminated)}`;
}

function delayOf(pod: V1Pod): string {
  const unscheduled = pod.status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  return (
    said(unscheduled) || said(stateOf(pod, JOB).waiting) || said(stateOf(pod, FILES).waiting) || 'its pod is starting'
  );
}

/** A pod that runs is let go to its own end, so that the Job does not count it as failed. */
async function dismiss(pod: V1Pod, { token }: Order, view: View): Promise<unknown> {
  if (!isUp(pod)) return view.remove(pod);
  const script = `cd ${ROOT}; for holder in "$1"/part-*/claim/holder; do
  [ -e "\${holder%/*}/outcome" ] || { read -r pid rest <"$holder" && : >dismissed && kill "$pid"; }
done 2>/dev/null; : >done`;
  return outputOf(view.hostOf(pod), ['sh', '-c', script, 'sh', token]).catch(() => view.remove(pod));
}

function berthOn(pods: readonly V1Pod[], job: V1Job, order: Order, view: View): Berth {
  const states = pods.map((pod) => stateOf(pod, JOB));
  const end = states[0]!.terminated;
  return {
    root: ROOT,
    mpi: view.mpi,
    isBusy: !end,
    connect: async () => pods.map((pod) => ({ host: view.hostOf(pod), address: pod.status?.podIP ?? '' })),

    async arrive() {
      const placedAtS = Math.max(...pods.map(scheduledAtS));
      const startedAtS = Math.max(...pods.map((pod) => secondsOf(stateOf(pod, FILES).running?.startedAt)));
      const times = { waitS: placedAtS - secondsOf(job.metadata?.creationTimestamp), bootS: startedAtS - placedAtS };
      return Object.fromEntries(
        Object.entries(times).flatMap(([name, s]) => (Number.isNaN(s) ? [] : [[name, Math.max(0, s)]])),
      );
    },

    async begin({ nodes, index }) {
      const go = ['sh', '-c', `cd ${ROOT} && echo "$1" >go.$$ && mv go.$$ go`, 'sh', `${order.token} ${index}`];
      await Promise.all(nodes.map(({ host }) => outputOf(host, go)));
    },

    async explain(report, _, begunAtS): Promise<PartReport> {
      const killed = states.find(({ terminated }) => terminated?.reason === 'OOMKilled')?.terminated;
      if (killed && ['failed', 'lost', 'queued'].includes(report.status)) {
        const runtimeS = report.runtimeS ?? Math.max(1, secondsOf(killed.finishedAt) - begunAtS || 1);
        return { ...report, status: 'out-of-memory', runtimeS, reason: 'its container went over its memory limit' };
      }
      if (report.status !== 'queued' || !end) return report;
      return {
        ...report,
        status: 'lost',
        reason: `its container ended with status ${end.exitCode} before the command began`,
      };
    },
  };
}
