import type { V1ContainerState, V1Job, V1Pod, V1PodCondition } from '@kubernetes/client-node';
import { formatDuration } from 'mapek/plugin';
import type { NoNodes } from '../../sdk/cloud/index.js';
import { FILES, JOB } from './manifest.js';
import { exceedsWholeQuota } from './quota.js';

/** How long to wait for a registry that does not answer. */
const PULL_TIMEOUT_S = 300;
const PULL_FAILED = /^(ErrImagePull|ImagePullBackOff)/;
const NO_SUCH_IMAGE = /not ?found|manifest unknown|does not exist|access denied|unauthorized|forbidden/i;
const CANNOT_START = /^(InvalidImageName|ErrImageNeverPull|CreateContainerConfigError(?!.*timed out))/;
const POD_REJECTED = /is forbidden|is invalid|denied the request/;
/** Rejections that a new namespace gives for a moment. */
const NOT_YET_READY = /status unknown for quota|service account \S+\/default/;
/** Reasons of the scheduler that clear when other pods end, unless it adds that freeing a node would not help. */
const BUSY = /Insufficient|Too many pods|free ports|anti-affinity|^SchedulingGated/;
const FITS_NO_NODE = /preemption: 0\/(\d+) nodes are available: \1 Preemption is not helpful/;

export const containerState = (pod: V1Pod, container: string): V1ContainerState =>
  pod.status?.containerStatuses?.find(({ name }) => name === container)?.state ?? {};
export const condition = (pod: V1Pod, type: string, status: 'True' | 'False'): V1PodCondition | undefined =>
  pod.status?.conditions?.find((each) => each.type === type && each.status === status);
/** NaN for a missing time, so that no comparison with it holds. */
export const toSeconds = (time?: Date): number => Number(time) / 1000;
export const scheduledAtS = (pod: V1Pod): number =>
  toSeconds(condition(pod, 'PodScheduled', 'True')?.lastTransitionTime);
export const describe = (about?: { reason?: string; message?: string }): string =>
  [about?.reason, about?.message].filter(Boolean).join(': ');

export interface PendingContext {
  nowS: number;
  startTimeoutS: number;
  /** The Job's latest `FailedCreate` event. */
  createFailure?: string;
}

/** Why a part has not started, and whether to go on waiting. It needs `nodes` pods, of which `pods` exist. */
export function pendingStatus(job: V1Job, pods: readonly V1Pod[], nodes: number, context: PendingContext): NoNodes {
  const { nowS, startTimeoutS, createFailure = '' } = context;
  const waitUpTo = (limitS: number, sinceS: number[], reason: string): NoNodes =>
    sinceS.some((atS) => nowS - atS > limitS)
      ? { status: 'lost', reason: `did not start within ${formatDuration(limitS)}: ${reason}` }
      : { status: 'queued', reason };
  // A part that holds some of its nodes always times out, so that two such parts cannot block each other for ever.
  const holdsSinceS = pods.map(scheduledAtS);

  const waiting = pods.flatMap((pod) => [JOB, FILES].map((name) => describe(containerState(pod, name).waiting)));
  const fatal = waiting.find((text) => CANNOT_START.test(text) || (PULL_FAILED.test(text) && NO_SUCH_IMAGE.test(text)));
  if (fatal) return { status: 'failed', reason: `its pod cannot start: ${fatal}` };
  const failedPull = waiting.find((text) => PULL_FAILED.test(text));
  if (failedPull) return waitUpTo(Math.min(PULL_TIMEOUT_S, startTimeoutS), holdsSinceS, failedPull);

  if (pods.length < nodes) {
    if (job.spec?.suspend) return { status: 'queued', reason: 'its Job is suspended' };
    if (createFailure.includes('exceeded quota') && !exceedsWholeQuota(createFailure)) {
      return waitUpTo(startTimeoutS, holdsSinceS, createFailure);
    }
    if (POD_REJECTED.test(createFailure) && !NOT_YET_READY.test(createFailure)) {
      return { status: 'failed', reason: createFailure };
    }
    const sinceS = toSeconds(job.status?.startTime ?? job.metadata?.creationTimestamp);
    return waitUpTo(startTimeoutS, [sinceS, ...holdsSinceS], createFailure || 'its pods are not yet created');
  }

  const unscheduled = pods.find((pod) => Number.isNaN(scheduledAtS(pod)));
  if (!unscheduled) return waitUpTo(startTimeoutS, holdsSinceS, waiting.find(Boolean) ?? 'its pod is starting');
  const reason = describe(condition(unscheduled, 'PodScheduled', 'False')) || 'its pod is not yet scheduled';
  const isBusy = BUSY.test(reason) && !FITS_NO_NODE.test(reason);
  const createdAtS = isBusy ? NaN : toSeconds(unscheduled.metadata?.creationTimestamp);
  return waitUpTo(startTimeoutS, [createdAtS, ...holdsSinceS], reason);
}
