import { errorMessage, finding, QuotaError, type Finding, type Order, type Resource } from 'mapek/plugin';
import { resourceOptions } from '../../sdk/cloud/index.js';
import { usableNodes } from './capacity.js';
import { isForbidden, unless, type Cluster } from './cluster.js';
import { buildJob, siteSchema } from './manifest.js';
import { Namespace } from './namespace.js';
import type { KubernetesOptions } from './options.js';
import { quantity } from './quantity.js';
import { checkQuotas, exceedsWholeQuota, podTotal } from './quota.js';

const MIN_MINOR_VERSION = 30;
const RIGHTS = {
  'jobs.batch': ['create', 'get', 'list', 'delete'],
  pods: ['list', 'delete'],
  'pods/exec': ['get', 'create'],
};

type Options = KubernetesOptions & { lingerS: number };

export async function checkCluster(
  cluster: Cluster,
  resources: readonly Resource[],
  options: Options,
): Promise<Finding[]> {
  const reach = await finding(
    `the cluster answers and is version 1.${MIN_MINOR_VERSION} or later`,
    'Check the options kubeconfig and context with `kubectl version`.',
    async () => {
      const { minor, gitVersion } = await cluster.request(({ version }) => version.getCode());
      if (parseInt(minor) < MIN_MINOR_VERSION) throw new Error(`it is ${gitVersion}`);
    },
  );
  if (!reach.ok) return [reach];

  const { namespace } = await cluster.apis();
  const rights = Object.entries(RIGHTS).map(([name, verbs]) =>
    finding(
      `we may ${verbs.join(', ')} ${name} in ${namespace}`,
      'Bind our account to a Role that allows it.',
      async () => {
        const [, resource, group = '', subresource] = /^(\w+)(?:\.(\w+))?(?:\/(\w+))?$/.exec(name)!;
        for (const verb of verbs) {
          const body = { spec: { resourceAttributes: { namespace, verb, group, resource, subresource } } };
          const { status } = await cluster.request(({ authorization }) =>
            authorization.createSelfSubjectAccessReview({ body }),
          );
          if (!status?.allowed) throw new Error(`${verb} is forbidden`);
        }
      },
    ),
  );
  const dryRuns = resources.map((resource) =>
    finding(
      `${resource.name}: the cluster would take its jobs`,
      "Correct the resource's options, or the backend's.",
      () => dryRun(cluster, resource, options),
    ),
  );
  return [reach, ...(await Promise.all([...rights, ...dryRuns]))];
}

/** The smallest order that the resource allows. */
function smallestOrder(resource: Resource): Order {
  const min = (name: string): number | undefined => {
    const given = resource.parameters?.[name];
    if (typeof given !== 'object') return typeof given === 'number' ? given : undefined;
    return 'min' in given ? given.min : 'values' in given ? Math.min(...given.values.map(Number)) : undefined;
  };
  return {
    token: 'mapek-doctor',
    name: 'doctor',
    folder: '',
    resource,
    parameters: {},
    nodes: min('nodes') ?? 1,
    vcpus: min('vcpus'),
    memoryGib: min('memoryGib'),
    gpus: min('gpus'),
    launch: 'single',
    env: {},
    parts: [{ index: 0, command: ['true'], inputs: [] }],
    outputs: [],
  };
}

/** Throws what would leave the resource's first job pending. Returns a note on what could not be checked. */
async function dryRun(cluster: Cluster, resource: Resource, options: Options): Promise<string> {
  const { namespace } = await cluster.apis();
  const [order, site] = [smallestOrder(resource), resourceOptions(siteSchema, resource, options.defaults)];
  const job = buildJob(order, { image: 'none', ...site }, options, options.lingerS);
  const { metadata, spec } = job.spec!.template;
  const notes = site.image ? [] : ['it has no image, so each job must name a container'];
  const unlessBusy = (error: unknown): void => {
    if (!(error instanceof QuotaError)) throw error;
  };

  const home = new Namespace(cluster, namespace);
  await home.createJob(job, 'All').catch(unlessBusy);
  await home
    .quotas()
    .then((quotas) => checkQuotas(quotas, spec!, order.nodes))
    .catch(unlessBusy);

  // Pod security, limit ranges and quotas are enforced on pods, not on the Job that creates them.
  const body = { metadata: { ...metadata, name: order.token }, spec };
  await cluster
    .request(({ core }) => core.createNamespacedPod({ namespace, body, dryRun: 'All' }))
    .catch((error: unknown) => {
      const message = errorMessage(error);
      if (isForbidden(error) && message.includes('cannot create resource')) {
        notes.push('admission was not checked, as we may not create pods');
      } else if (!message.includes('exceeded quota') || exceedsWholeQuota(message)) throw error;
    });

  for (const name of Object.values(site.claims ?? {})) {
    await cluster
      .request(({ core }) => core.readNamespacedPersistentVolumeClaim({ namespace, name }))
      .catch(unless(403));
  }

  const nodes = options.autoscaled
    ? undefined
    : await cluster.list(({ core }, page) => core.listNode(page)).catch(unless(403));
  const usable = nodes && usableNodes(nodes, spec!);
  if (usable?.length === 0) throw new Error('no ready node matches its nodeSelector and tolerations');
  const resources = ['cpu', 'memory', site.gpuResource];
  const fits = usable?.some(({ status }) =>
    resources.every((name) => podTotal(spec, 'requests', name) <= quantity(status?.allocatable?.[name]) + 1e-9),
  );
  if (fits === false) throw new Error('no node that it may use has its vcpus, memoryGib and gpus');
  return notes.join('; ');
}
