import { errorMessage, finding, QuotaError, type Finding, type Order, type Resource } from 'mapek/plugin';
import { resourceOptions, smallestRequest } from '../../sdk/kit/index.js';
import { usableNodes } from './capacity.js';
import { isForbidden, ignoreStatus, type ApiClient } from './api-client.js';
import { buildJob, resourceSchema } from './manifest.js';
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

type DoctorOptions = KubernetesOptions & { lingerS: number };

export async function checkCluster(
  cluster: ApiClient,
  resources: readonly Resource[],
  options: DoctorOptions,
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
  return {
    ...smallestRequest(resource, {}),
    token: 'mapek-doctor',
    name: 'doctor',
    folder: '',
    resource,
    parameters: {},
    env: {},
    parts: [{ index: 0, command: ['true'], inputs: [] }],
    outputs: [],
  };
}

/** Throws if the resource's first job would stay pending. Returns notes on the checks that had to be skipped. */
async function dryRun(cluster: ApiClient, resource: Resource, options: DoctorOptions): Promise<string> {
  const { namespace } = await cluster.apis();
  const [order, site] = [smallestOrder(resource), resourceOptions(resourceSchema, resource, options.defaults)];
  const job = buildJob(order, { image: 'none', ...site }, options, options.lingerS);
  const { metadata, spec } = job.spec!.template;
  const notes = site.image ? [] : ['it has no image, so each job must name a container'];
  const ignoreFullQuota = (error: unknown): void => {
    if (!(error instanceof QuotaError)) throw error;
  };

  const home = new Namespace(cluster, namespace);
  await home.createJob(job, 'All').catch(ignoreFullQuota);
  await home
    .quotas()
    .then((quotas) => checkQuotas(quotas, spec!, order.nodes))
    .catch(ignoreFullQuota);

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
      .catch(ignoreStatus(403));
  }

  const nodes = options.autoscaled
    ? undefined
    : await cluster.list(({ core }, page) => core.listNode(page)).catch(ignoreStatus(403));
  const usable = nodes && usableNodes(nodes, spec!);
  if (usable?.length === 0) throw new Error('no ready node matches its nodeSelector and tolerations');
  const resources = ['cpu', 'memory', site.gpuResource];
  const fits = usable?.some(({ status }) =>
    resources.every((name) => podTotal(spec, 'requests', name) <= quantity(status?.allocatable?.[name]) + 1e-9),
  );
  if (fits === false) throw new Error('no node that it may use has its vcpus, memoryGib and gpus');
  return notes.join('; ');
}
