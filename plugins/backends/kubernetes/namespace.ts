import { setTimeout as sleep } from 'node:timers/promises';
import type { CoreV1Event, V1Job, V1Pod } from '@kubernetes/client-node';
import { backoff, batched, NoCapacityError, QuotaError, RefusedError, wallClock } from 'mapek/plugin';
import { KubernetesError, ignoreStatus, type ApiClient } from './api-client.js';
import { TOKEN_LABEL } from './manifest.js';
import { hasEnded } from './pods.js';

const RELEASE_TIMEOUT_MS = 20_000;
/** A pod that outlives its grace period by this long is on a node that does not answer. */
const FORCE_DELETE_AFTER_S = 30;

const selector = (token?: string): string => (token ? `${TOKEN_LABEL}=${token}` : TOKEN_LABEL);

/** Our Jobs and pods in one namespace. */
export class Namespace {
  /** Set while the API server forbids our listings, as it does once the namespace is deleted. */
  forbiddenSinceS?: number;

  /** Empty where the account may not read them. */
  readonly quotas = batched(async () => {
    const quotas = this.cluster.list(({ core }, page) => core.listNamespacedResourceQuota({ ...this.scope, ...page }));
    return (await quotas.catch(ignoreStatus(403))) ?? [];
  });

  private readonly scope: { namespace: string };

  constructor(
    private readonly cluster: ApiClient,
    readonly name: string,
  ) {
    this.scope = { namespace: name };
  }

  /** The Jobs of one attempt, or with no token those of all. */
  jobs(token?: string): Promise<V1Job[]> {
    const query = { ...this.scope, labelSelector: selector(token) };
    return this.cluster.list(({ batch }, page) => batch.listNamespacedJob({ ...query, ...page }));
  }

  pods(token?: string): Promise<V1Pod[]> {
    const query = { ...this.scope, labelSelector: selector(token) };
    return this.cluster.list(({ core }, page) => core.listNamespacedPod({ ...query, ...page }));
  }

  job(name: string): Promise<V1Job | undefined> {
    return this.cluster
      .request(({ batch }) => batch.readNamespacedJob({ ...this.scope, name }))
      .catch(ignoreStatus(404));
  }

  /** The latest reason why each Job could not create a pod. A quota or an admission rule shows only in events. */
  async createFailures(): Promise<Map<string | undefined, string | undefined>> {
    const query = { ...this.scope, fieldSelector: 'involvedObject.kind=Job,reason=FailedCreate' };
    const events = await this.cluster
      .list(({ core }, page) => core.listNamespacedEvent({ ...query, ...page }))
      .catch(() => []);
    const time = (event: CoreV1Event): number => Number(event.lastTimestamp ?? 0);
    events.sort((a, b) => time(a) - time(b));
    return new Map(events.map(({ involvedObject, message }) => [involvedObject.name, message]));
  }

  /** Does nothing if the Job exists. */
  async createJob(body: V1Job, dryRun?: 'All'): Promise<void> {
    try {
      await this.cluster.request(({ batch }) => batch.createNamespacedJob({ ...this.scope, body, dryRun }));
    } catch (error) {
      if (!(error instanceof KubernetesError)) throw error;
      if (error.status === 409 && error.message.includes('already exists')) return;
      if (error.status === 403 && error.message.includes('exceeded quota')) {
        throw new (/limited: \S+=0$/.test(error.message) ? NoCapacityError : QuotaError)(error.message);
      }
      throw [400, 403, 404, 413, 422].includes(error.status) ? new RefusedError(error.message) : error;
    }
  }

  async deleteJob(name: string): Promise<void> {
    await this.cluster
      .request(({ batch }) => batch.deleteNamespacedJob({ ...this.scope, name, propagationPolicy: 'Background' }))
      .catch(ignoreStatus(404));
  }

  async deletePod({ metadata }: V1Pod, gracePeriodSeconds?: number): Promise<void> {
    await this.cluster
      .request(({ core }) => core.deleteNamespacedPod({ ...this.scope, name: metadata!.name!, gracePeriodSeconds }))
      .catch(ignoreStatus(404));
  }

  /** Deletes an attempt's Job, and returns once none of its pods runs. Kubernetes never removes a dead node's pods. */
  async removeAttempt(token: string): Promise<void> {
    await this.deleteJob(token);
    const deadlineMs = performance.now() + RELEASE_TIMEOUT_MS;
    for (let tries = 1; ; tries++) {
      let isRunning = false;
      for (const pod of await this.pods(token)) {
        const overdueS = wallClock.nowS() - Number(pod.metadata?.deletionTimestamp) / 1000;
        if (overdueS > FORCE_DELETE_AFTER_S) await this.deletePod(pod, 0);
        // Normally the garbage collector has deleted it by now.
        else if (tries > 5 && Number.isNaN(overdueS)) await this.deletePod(pod);
        isRunning ||= !(overdueS > FORCE_DELETE_AFTER_S) && !hasEnded(pod);
      }
      if (!isRunning) return;
      if (performance.now() > deadlineMs) throw new Error(`the pods of the Job ${token} are still ending`);
      await sleep(backoff(tries, 100, 2000));
    }
  }
}
