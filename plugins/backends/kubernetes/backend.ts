import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Job, V1Pod } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import { z } from 'zod';
import { batched, NoCapacityError, RefusedError, validate, wallClock } from 'mapek/plugin';
import type { Backend, LaunchedAttempt, Order, Resource } from 'mapek/plugin';
import { Journal, PartDriver, siteOf, siteOfOrder, type Sighting } from '../../sdk/cloud/index.js';
import { optionalObject, optionalText, seconds } from '../../sdk/cloud/index.js';
import { capacityOf, usableNodes, type Inventory } from './capacity.js';
import { Cluster, KubernetesError, unless, type ClusterAccess } from './cluster.js';
import { examine } from './doctor.js';
import { containerHost } from './exec.js';
import { FILES, jobOf, siteSchema, TOKEN_LABEL, type Site, type Template } from './manifest.js';
import { sightingsOf } from './pods.js';

const CONFIRM_WITHIN_MS = 20_000;

export interface KubernetesOptions extends ClusterAccess, Template {
  /** What a resource names as its `backend`. */
  name?: string;
  /** Options for every resource that does not give its own. */
  defaults?: Record<string, unknown>;
  /** Shell text that starts an `mpi` command. It can use `$MAPEK_RANKS` and `$MAPEK_HOSTFILE`. */
  mpi?: string;
  /** Whether the cluster adds nodes as pods need them, so that today's nodes are no limit. */
  autoscaled?: boolean;
  /** How long a part may take to start, once one of its pods has a node. Default 1,800. */
  startTimeoutS?: number;
  /** How long a pod waits for the controller to bring or fetch its files. Default 86,400. */
  lingerS?: number;
  /** Default 2. */
  pollS?: number;
}

export type JobHandle = { namespace: string; job: string };

const schema = z.strictObject({
  name: optionalText,
  kubeconfig: optionalText,
  context: optionalText,
  namespace: optionalText,
  timeoutS: z.number().positive().optional(),
  labels: z.record(z.string(), z.string()).optional(),
  pod: optionalObject,
  container: optionalObject,
  defaults: optionalObject,
  mpi: optionalText,
  autoscaled: z.boolean().optional(),
  startTimeoutS: seconds(1800),
  lingerS: z.int().positive().default(86_400),
  pollS: seconds(2),
} satisfies Record<keyof KubernetesOptions, z.ZodType>);

export function kubernetesBackend(options: KubernetesOptions & { name: string }): Backend<JobHandle> {
  const { name, defaults, mpi, autoscaled } = options;
  const { startTimeoutS, lingerS, pollS } = validate(schema, options);
  const cluster = new Cluster(options);
  const driver = new PartDriver();
  const inTurn = pLimit(8);

  const handleOf = async ({ token }: Order): Promise<JobHandle> => ({
    namespace: (await cluster.apis()).namespace,
    job: token,
  });
  const tokenOf = ({ metadata }: V1Job | V1Pod): string => metadata?.labels?.[TOKEN_LABEL] ?? '';
  const ours = { labelSelector: TOKEN_LABEL };
  const jobs = (only = ours): Promise<V1Job[]> =>
    cluster.list(({ batch, namespace }, page) => batch.listNamespacedJob({ namespace, ...only, ...page }));
  const pods = (only = ours): Promise<V1Pod[]> =>
    cluster.list(({ core, namespace }, page) => core.listNamespacedPod({ namespace, ...only, ...page }));
  const only = ({ token }: Order): typeof ours => ({ labelSelector: `${TOKEN_LABEL}=${token}` });

  /** The resources of one plan share a reading. */
  const inventory = batched(async (): Promise<Inventory> => {
    const fieldSelector = 'status.phase!=Succeeded,status.phase!=Failed';
    const quotas = await cluster
      .list(({ core, namespace }, page) => core.listNamespacedResourceQuota({ namespace, ...page }))
      .catch(unless(403));
    const nodes = autoscaled
      ? undefined
      : await cluster.list(({ core }, page) => core.listNode(page)).catch(unless(403));
    const pods =
      nodes &&
      (await cluster
        .list(({ core }, page) => core.listPodForAllNamespaces({ fieldSelector, ...page }))
        .catch(unless(403)));
    return { nodes, pods, quotas: quotas ?? [] };
  });

  /** The site as the scheduler will see it. */
  function placingOf(resource: Resource): Site {
    const site = siteOf(siteSchema, resource, defaults);
    const { nodeSelector, tolerations = [] }: Partial<Site> = options.pod ?? {};
    return {
      ...site,
      nodeSelector: { ...site.nodeSelector, ...nodeSelector },
      tolerations: [...(site.tolerations ?? []), ...tolerations],
    };
  }

  async function create(order: Order, dryRun?: 'All'): Promise<void> {
    const body = jobOf(order, siteOfOrder(siteSchema, order, defaults), options, lingerS);
    try {
      await cluster.ask(({ batch, namespace }) => batch.createNamespacedJob({ namespace, body, dryRun }));
    } catch (error) {
      if (!(error instanceof KubernetesError)) throw error;
      if (error.status === 409 && error.message.includes('already exists')) return;
      if (error.status === 403 && error.message.includes('exceeded quota')) throw new NoCapacityError(error.message);
      throw [400, 403, 404, 413, 422].includes(error.status) ? new RefusedError(error.message) : error;
    }
  }

  const remove = (name: string): Promise<unknown> =>
    inTurn(() =>
      cluster
        .ask(({ batch, namespace }) => batch.deleteNamespacedJob({ namespace, name, propagationPolicy: 'Background' }))
        .catch(unless(404)),
    );

  /** A quota or an admission rule that turns a Job's pods down shows only in its events. */
  async function hindrances(): Promise<Map<string | undefined, string | undefined>> {
    const fieldSelector = 'involvedObject.kind=Job,reason=FailedCreate';
    const events = await cluster
      .list(({ core, namespace }, page) => core.listNamespacedEvent({ namespace, fieldSelector, ...page }))
      .catch(() => []);
    return new Map(events.map(({ involvedObject, message }) => [involvedObject.name, message]));
  }

  /** Lists rather than watches: a list cannot expire or go silent, and a restarted controller needs one anyway. */
  async function sight(attempts: readonly LaunchedAttempt<JobHandle>[]): Promise<Sighting[][]> {
    const which = attempts.length === 1 ? only(attempts[0]!.order) : ours;
    const jobsByToken = new Map((await jobs(which)).map((job) => [tokenOf(job), job]));
    const podsByToken = new Map(attempts.map(({ order }) => [order.token, [] as V1Pod[]]));
    for (const pod of await pods(which)) podsByToken.get(tokenOf(pod))?.push(pod);
    const lacksPods = attempts.some(
      ({ order }) => podsByToken.get(order.token)!.length < order.nodes * order.parts.length,
    );
    const hindered = lacksPods ? await hindrances() : undefined;
    const { namespace } = await cluster.apis();

    return attempts.map(({ order, handle }) => {
      if (handle.namespace !== namespace) {
        return order.parts.map(() => ({
          place: { status: 'unknown', reason: `it is in the namespace ${handle.namespace}` },
        }));
      }
      return sightingsOf(order, jobsByToken.get(order.token), podsByToken.get(order.token)!, {
        nowS: wallClock.nowS(),
        startTimeoutS,
        mpi,
        hindrance: hindered?.get(order.token),
        hostOf: ({ metadata }) => containerHost(cluster, metadata!.name!, FILES),
        remove: ({ metadata }) =>
          cluster.ask(({ core }) => core.deleteNamespacedPod({ namespace, name: metadata!.name! })).catch(unless(404)),
      });
    });
  }

  return {
    name,
    pollS,

    async start(order) {
      if (await new Journal(order).read('released')) throw new RefusedError(`the attempt ${order.token} is over`);
      await inTurn(create, order);
      return handleOf(order);
    },

    async find(order) {
      const job = await cluster
        .ask(({ batch, namespace }) => batch.readNamespacedJob({ namespace, name: order.token }))
        .catch(unless(404));
      return job && handleOf(order);
    },

    async poll(attempts) {
      const sightings = await sight(attempts);
      return Promise.all(
        attempts.map(async ({ order }, i) => ({ token: order.token, parts: await driver.poll(order, sightings[i]!) })),
      );
    },

    cancel: ({ order }) => driver.cancel(order),

    async release(order) {
      await driver.release(order);
      await remove(order.token);
      const giveUpMs = performance.now() + CONFIRM_WITHIN_MS;
      for (let pauseMs = 100; (await inTurn(pods, only(order))).length > 0; pauseMs *= 1.5) {
        if (performance.now() > giveUpMs) throw new Error(`the pods of the Job ${order.token} are still ending`);
        await sleep(pauseMs);
      }
    },

    async capacity(resource) {
      const site = placingOf(resource);
      return capacityOf(await inventory([]), site);
    },

    logs: async (attempt, query) => driver.logs(attempt.order, query, (await sight([attempt]))[0]!),

    machines: async () => (await jobs()).map((job) => ({ id: job.metadata!.name!, token: tokenOf(job) })),

    remove: async (machines) => void (await Promise.all(machines.map(({ id }) => remove(id)))),

    doctor: (resources) =>
      examine(cluster, resources, async (order) => {
        await create(order, 'All');
        const { nodes } = await inventory([]);
        if (nodes && usableNodes(nodes, placingOf(order.resource)).length === 0) {
          throw new Error('no ready node matches its nodeSelector and tolerations');
        }
      }),

    close: () => driver.close(),
  };
}
