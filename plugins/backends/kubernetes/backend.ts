import type { V1Job, V1Pod } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import { batched, QuotaError, RefusedError, validate, wallClock } from 'mapek/plugin';
import type { Backend, LaunchedAttempt, Order } from 'mapek/plugin';
import { AttemptStateFiles, PartDriver } from '../../sdk/cloud/index.js';
import type { NodeGroupStatus } from '../../sdk/cloud/index.js';
import { ownerOptions, resourceOptions } from '../../sdk/kit/index.js';
import { clusterCapacity, readNodes } from './capacity.js';
import { ApiClient, isForbidden } from './api-client.js';
import { checkCluster } from './doctor.js';
import { containerHost } from './exec.js';
import { buildJob, FILES, resourceSchema, TOKEN_LABEL } from './manifest.js';
import { Namespace } from './namespace.js';
import { optionsSchema, ownerOptionsSchema, type KubernetesOptions } from './options.js';
import { partStatuses } from './pods.js';
import { checkQuotas } from './quota.js';

export type JobHandle = { namespace: string; job: string };
type LaunchedJob = LaunchedAttempt<JobHandle>;

const tokenOf = ({ metadata }: V1Job | V1Pod): string => metadata?.labels?.[TOKEN_LABEL] ?? '';
/** The pod already runs the order's image, so the wrapper must not start a container. */
const insidePod = (order: Order): Order => ({ ...order, container: undefined });

export function kubernetesBackend(options: KubernetesOptions & { name: string }): Backend<JobHandle> {
  const { name, defaults, mpi, autoscaled, forOwner } = options;
  const { startTimeoutS, lostAfterS, lingerS, pollS } = validate(optionsSchema, options);
  const cluster = new ApiClient(options);
  const driver = new PartDriver();
  const limited = pLimit(8);
  const namespaces = new Map<string, Namespace>();
  /** Batched, so that the resources of one plan share a listing. */
  const nodes = batched(async () => (autoscaled ? {} : readNodes(cluster)));

  async function namespaceNamed(given?: string): Promise<Namespace> {
    const name = given ?? (await cluster.apis()).namespace;
    if (!namespaces.has(name)) namespaces.set(name, new Namespace(cluster, name));
    return namespaces.get(name)!;
  }

  /** The choice is recorded, so that the Job is found again even if `forOwner` changes its answer. */
  async function chooseNamespace({ owner }: Order, files: AttemptStateFiles): Promise<Namespace> {
    if (forOwner && owner && !(await files.read('namespace'))) {
      const { namespace } = await ownerOptions(ownerOptionsSchema, forOwner, owner);
      await files.add('namespace', (await namespaceNamed(namespace)).name);
    }
    return namespaceNamed(await files.read('namespace'));
  }

  const recordedNamespace = async (order: Order): Promise<Namespace> =>
    namespaceNamed(await new AttemptStateFiles(order).read('namespace'));

  /** Records a forbidden call, and returns whether calls have now been forbidden for `lostAfterS`. */
  const isOutOfReach = (namespace: Namespace): boolean =>
    wallClock.nowS() - (namespace.forbiddenSinceS ??= wallClock.nowS()) >= lostAfterS;

  /** Lists rather than watches: a list cannot expire or go silent, and a restarted controller needs one anyway. */
  async function listStatuses(namespace: Namespace, attempts: readonly LaunchedJob[]): Promise<NodeGroupStatus[][]> {
    const only = attempts.length === 1 ? attempts[0]!.order.token : undefined;
    const jobs = new Map((await namespace.jobs(only)).map((job) => [tokenOf(job), job]));
    const pods = new Map(attempts.map(({ order }) => [order.token, [] as V1Pod[]]));
    for (const pod of await namespace.pods(only)) pods.get(tokenOf(pod))?.push(pod);
    namespace.forbiddenSinceS = undefined;
    const lacksPods = attempts.some(({ order }) => pods.get(order.token)!.length < order.nodes * order.parts.length);
    const createFailures = lacksPods ? await namespace.createFailures() : undefined;

    return attempts.map(({ order }) =>
      partStatuses(order, jobs.get(order.token), pods.get(order.token)!, {
        nowS: wallClock.nowS(),
        startTimeoutS,
        lostAfterS,
        mpi,
        createFailure: createFailures?.get(order.token),
        connect: ({ metadata }) => containerHost(cluster, metadata!.name!, FILES, namespace.name),
        deletePod: (pod) => namespace.deletePod(pod),
      }),
    );
  }

  /** One owner's deleted namespace must not fail the poll of the others. */
  async function statusesIn(name: string, attempts: readonly LaunchedJob[]): Promise<NodeGroupStatus[][]> {
    const namespace = await namespaceNamed(name);
    return limited(listStatuses, namespace, attempts).catch((error: unknown) => {
      if (!isForbidden(error)) throw error;
      const group = { status: isOutOfReach(namespace) ? 'lost' : 'unknown', reason: error.message } as const;
      return attempts.map(({ order }) => order.parts.map(() => ({ group })));
    });
  }

  return {
    name,
    pollS,

    async start(order) {
      const files = new AttemptStateFiles(order);
      if (await files.read('released')) throw new RefusedError(`the attempt ${order.token} is over`);
      const job = buildJob(order, resourceOptions(resourceSchema, order.resource, defaults), options, lingerS);
      const namespace = await chooseNamespace(order, files);
      const quotas = await namespace.quotas();
      try {
        checkQuotas(quotas, job.spec!.template.spec!, order.nodes);
      } catch (error) {
        // On a repeated start, this Job's own pods may be what fills the quota.
        if (!(error instanceof QuotaError && (await namespace.job(order.token)))) throw error;
      }
      await limited(() => namespace.createJob(job));
      return { namespace: namespace.name, job: order.token };
    },

    async find(order) {
      const namespace = await recordedNamespace(order);
      return (await namespace.job(order.token)) && { namespace: namespace.name, job: order.token };
    },

    async poll(attempts) {
      const polls = [...new Set(attempts.map(({ handle }) => handle.namespace))].map(async (name) => {
        const own = attempts.filter(({ handle }) => handle.namespace === name);
        const statuses = await statusesIn(name, own);
        return Promise.all(
          own.map(async ({ order }, i) => ({
            token: order.token,
            parts: await driver.poll(insidePod(order), statuses[i]!),
          })),
        );
      });
      return (await Promise.all(polls)).flat();
    },

    cancel: ({ order }) => driver.cancel(order),

    async release(order, handle) {
      await driver.release(order);
      const namespace = await (handle ? namespaceNamed(handle.namespace) : recordedNamespace(order));
      await namespace.removeAttempt(order.token).catch((error: unknown) => {
        // Without rights in the namespace, nothing was created there or its pods end by themselves after `lingerS`.
        if (!isForbidden(error) || (handle && !isOutOfReach(namespace))) throw error;
      });
    },

    async capacity(resource) {
      const site = resourceOptions(resourceSchema, resource, defaults);
      // Each owner's namespace has its own quotas, which `start` checks.
      const [inventory, quotas] = await Promise.all([nodes(), forOwner ? [] : (await namespaceNamed()).quotas()]);
      return clusterCapacity({ ...inventory, quotas }, site, options, Boolean(resource.parameters?.gpus));
    },

    logs: async (attempt, query) =>
      driver.logs(attempt.order, query, (await statusesIn(attempt.handle.namespace, [attempt]))[0]!),

    async machines() {
      const home = await namespaceNamed();
      const reachable = [...namespaces.values()].filter((each) => each === home || !each.forbiddenSinceS);
      const listings = reachable.map(async (namespace) => {
        const jobs = await limited(() => namespace.jobs()).catch((error: unknown) => {
          if (namespace === home || !isForbidden(error)) throw error;
          return [];
        });
        const prefix = namespace === home ? '' : `${namespace.name}/`;
        return jobs.map((job) => ({ id: prefix + job.metadata!.name!, token: tokenOf(job) }));
      });
      return (await Promise.all(listings)).flat();
    },

    async remove(machines) {
      const removals = machines.map(({ id }) => {
        const [job, namespace] = id.split('/').reverse();
        return limited(async () => (await namespaceNamed(namespace)).deleteJob(job!));
      });
      await Promise.all(removals);
    },

    doctor: (resources) => checkCluster(cluster, resources, { ...options, lingerS }),

    close: () => driver.close(),
  };
}
