import { finding, type Finding, type Order, type Resource } from 'mapek/plugin';
import type { Cluster } from './cluster.js';

const OLDEST_MINOR = 30;
const RIGHTS = {
  'jobs.batch': ['create', 'get', 'list', 'delete'],
  pods: ['list', 'delete'],
  'pods/exec': ['get', 'create'],
};

/** `rehearse` has the cluster check an order without running it. */
export async function examine(
  cluster: Cluster,
  resources: readonly Resource[],
  rehearse: (order: Order) => Promise<void>,
): Promise<Finding[]> {
  const reach = await finding(
    `the cluster answers and is version 1.${OLDEST_MINOR} or later`,
    'Check the options kubeconfig and context with `kubectl version`.',
    async () => {
      const { minor, gitVersion } = await cluster.ask(({ version }) => version.getCode());
      if (parseInt(minor) < OLDEST_MINOR) throw new Error(`it is ${gitVersion}`);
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
          const { status } = await cluster.ask(({ authorization }) =>
            authorization.createSelfSubjectAccessReview({ body }),
          );
          if (!status?.allowed) throw new Error(`${verb} is forbidden`);
        }
      },
    ),
  );
  const rehearsals = resources.map((resource) =>
    finding(
      `${resource.name}: the cluster would take its jobs`,
      "Correct the resource's options, or the backend's.",
      () =>
        rehearse({
          token: 'mapek-doctor',
          name: 'doctor',
          folder: '',
          resource,
          parameters: {},
          nodes: 1,
          launch: 'single',
          env: {},
          parts: [{ index: 0, command: ['true'], inputs: [] }],
          outputs: [],
        }),
    ),
  );
  return [reach, ...(await Promise.all([...rights, ...rehearsals]))];
}
