import { createHash } from 'node:crypto';
import type { V1Container, V1Job, V1PodSpec, V1ResourceRequirements } from '@kubernetes/client-node';
import { z } from 'zod';
import { RefusedError, type Order } from 'mapek/plugin';
import { quantity } from './quantity.js';

export const TOKEN_LABEL = 'mapek/token';
export const ROOT = '/srv/mapek';
/** The container that runs the command, and the one that stays until its files are collected. */
export const [JOB, FILES] = ['job', 'files'];

/** Autoscalers otherwise evict running pods to consolidate nodes. */
const DO_NOT_EVICT = {
  'karpenter.sh/do-not-disrupt': 'true',
  'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
};
const MAX_ANNOTATION_CHARACTERS = 1000;

const toleration = z.strictObject({
  key: z.string().optional(),
  operator: z.enum(['Equal', 'Exists']).optional(),
  value: z.string().optional(),
  effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']).optional(),
});

export const resourceSchema = z.strictObject({
  /** For jobs that name no `container`. */
  image: z.string().min(1).optional(),
  nodeSelector: z.record(z.string(), z.string()).optional(),
  tolerations: z.array(toleration).optional(),
  /** Persistent volume claims, by the path at which each is mounted. */
  claims: z.record(z.string().startsWith('/', 'must be an absolute path'), z.string()).optional(),
  gpuResource: z.string().default('nvidia.com/gpu'),
});
export type KubernetesResourceOptions = z.output<typeof resourceSchema>;

/** Settings that a job cannot give, since they can widen its rights. */
export interface OperatorSettings {
  /** For the Job and its pods, such as a queue's name. */
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  /** More of the pod's spec: `serviceAccountName`, `imagePullSecrets`, `securityContext`, `volumes`, … */
  pod?: object;
  /** More of each container's spec: `securityContext`, `envFrom`, `volumeMounts`, … */
  container?: object;
  /** The requests and limits of the `files` container, for a namespace whose LimitRange refuses the defaults. */
  filesResources?: { requests?: Record<string, string>; limits?: Record<string, string> };
}

export function filesResources({
  filesResources: given,
}: OperatorSettings): Required<NonNullable<OperatorSettings['filesResources']>> {
  return {
    requests: { cpu: '10m', memory: '16Mi', ...given?.requests },
    limits: { cpu: '1', memory: '512Mi', ...given?.limits },
  };
}

/** GPU nodes are usually tainted with the resource's name, and not every cluster adds the toleration itself. */
export function scheduling(
  site: KubernetesResourceOptions,
  template: OperatorSettings,
  usesGpus: boolean,
): Pick<V1PodSpec, 'nodeSelector' | 'tolerations'> {
  const { nodeSelector, tolerations = [] }: Partial<V1PodSpec> = template.pod ?? {};
  const gpu = usesGpus ? [{ key: site.gpuResource, operator: 'Exists', effect: 'NoSchedule' }] : [];
  return {
    nodeSelector: { ...site.nodeSelector, ...nodeSelector },
    tolerations: [...(site.tolerations ?? []), ...tolerations, ...gpu],
  };
}

/** Free text as a label's value. Text that has to be changed gets a hash, so that two names never share a label. */
function labelValue(text: string): string {
  if (/^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i.test(text)) return text;
  const hash = createHash('sha256').update(text).digest('hex').slice(0, 8);
  return `${text.replace(/[^\w.-]+/g, '-').slice(0, 54)}-${hash}`.replace(/^[^a-z0-9]+/i, '');
}

/** Waits to be staged, then runs the wrapper. The streams are copied to the container's, for `kubectl logs`. */
const jobScript = (lingerS: number): string => `cd ${ROOT} || exit
echo $$ >pid
left=${lingerS}
until [ -e go ]; do
  [ ! -e done ] && [ $((left -= 1)) -ge 0 ] || { : >done; exit 1; }
  sleep 1
done
read -r folder part <go
tail -n +1 -F "$folder/part-$part/stdout" 2>/dev/null &
tail -n +1 -F "$folder/part-$part/stderr" >&2 2>/dev/null &
setsid sh "$folder/run.sh" "$part"
code=$?
sleep 1
[ ! -e dismissed ] || exit 0
exit $code`;

const filesScript = (lingerS: number): string => `cd ${ROOT} || exit
left=${lingerS}
until [ -e done ] || [ $left -le 0 ]; do
  { read -r pid <pid && [ -e "/proc/$pid" ]; } 2>/dev/null || left=$((left - 1))
  sleep 1
done`;

/** One Indexed Job for the attempt. Pod `i` is node `i % nodes` of the part at position `i / nodes`. */
export function buildJob(
  order: Order,
  site: KubernetesResourceOptions,
  template: OperatorSettings,
  lingerS: number,
): V1Job {
  const pods = order.nodes * order.parts.length;
  const labels: Record<string, string> = {
    ...template.labels,
    'app.kubernetes.io/managed-by': 'mapek',
    [TOKEN_LABEL]: order.token,
  };
  const annotations: Record<string, string> = { ...DO_NOT_EVICT, ...template.annotations };
  for (const [key, text] of Object.entries({ 'mapek/application': order.name, 'mapek/owner': order.owner })) {
    if (text) [labels[key], annotations[key]] = [labelValue(text), text.slice(0, MAX_ANNOTATION_CHARACTERS)];
  }
  return {
    metadata: { name: order.token, labels, annotations },
    spec: {
      completionMode: 'Indexed',
      completions: pods,
      parallelism: pods,
      // A pod that fails is not replaced, and does not end the others. The controller does the retrying.
      backoffLimitPerIndex: 0,
      podReplacementPolicy: 'Failed',
      ttlSecondsAfterFinished: lingerS,
      template: { metadata: { labels, annotations }, spec: buildPod(order, site, template, lingerS) },
    },
  };
}

function buildPod(
  order: Order,
  site: KubernetesResourceOptions,
  template: OperatorSettings,
  lingerS: number,
): V1PodSpec {
  const image = order.container?.replace(/^docker:\/\//, '') ?? site.image;
  if (!image)
    throw new RefusedError(
      `the resource ${order.resource.name} needs the option image, or the application a container`,
    );
  const pod: Partial<V1PodSpec> = template.pod ?? {};
  const more: Partial<V1Container> = template.container ?? {};
  const claims = Object.entries(site.claims ?? {}).map(([mountPath, claimName], i) => ({
    name: `claim-${i}`,
    mountPath,
    claimName,
  }));
  const container = (name: string, script: string, resources: V1ResourceRequirements): V1Container => ({
    ...more,
    name,
    image,
    // The kubelet expands `$(NAME)` in a command, and reads `$$` as `$`.
    command: ['sh', '-c', script.split('$').join('$$')],
    resources,
    volumeMounts: [
      { name: 'mapek', mountPath: ROOT },
      { name: 'mapek-shm', mountPath: '/dev/shm' },
      ...claims.map(({ name, mountPath }) => ({ name, mountPath })),
      ...(more.volumeMounts ?? []),
    ],
  });
  const files = filesResources(template);
  return {
    automountServiceAccountToken: pod.serviceAccountName !== undefined,
    enableServiceLinks: false,
    ...pod,
    restartPolicy: 'Never',
    // So that the wrapper can be seen and signalled from the other container.
    shareProcessNamespace: true,
    ...scheduling(site, template, Boolean(order.gpus)),
    containers: [
      container(JOB, jobScript(lingerS), jobResources(order, site, files.requests, more.resources)),
      container(FILES, filesScript(lingerS), files),
    ],
    volumes: [
      { name: 'mapek', emptyDir: {} },
      // A runtime's own 64 MiB are too few for MPI.
      { name: 'mapek-shm', emptyDir: { medium: 'Memory' } },
      ...claims.map(({ name, claimName }) => ({ name, persistentVolumeClaim: { claimName } })),
      ...(pod.volumes ?? []),
    ],
  };
}

/** The `files` container's requests are taken out of the job's, so that the pod requests just what was planned. */
function jobResources(
  { vcpus, memoryGib, gpus }: Order,
  site: KubernetesResourceOptions,
  files: Record<string, string>,
  more: V1ResourceRequirements = {},
): V1ResourceRequirements {
  const [requests, limits] = [{ ...more.requests }, { ...more.limits }];
  const set = (name: string, amount: number, filesShare: number, unit: string): void => {
    limits[name] = `${Math.ceil(amount)}${unit}`;
    // Never under half, which keeps a small job within a LimitRange's ratio of limit to request.
    requests[name] = `${Math.ceil(Math.max(amount / 2, Math.ceil(amount) - Math.round(filesShare)))}${unit}`;
  };
  if (vcpus) set('cpu', Math.round(vcpus * 1000), quantity(files.cpu) * 1000, 'm');
  if (memoryGib) set('memory', memoryGib * 1024, quantity(files.memory) / 2 ** 20, 'Mi');
  if (gpus) set(site.gpuResource, gpus, 0, '');
  return { requests, limits };
}
