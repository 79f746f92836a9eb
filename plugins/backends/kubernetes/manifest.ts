import type { V1Container, V1Job, V1PodSpec, V1ResourceRequirements } from '@kubernetes/client-node';
import { z } from 'zod';
import type { Order } from 'mapek/plugin';

export const TOKEN_LABEL = 'mapek/token';
export const ROOT = '/srv/mapek';
/** The container that runs the command, and the one that stays to hand over its files. */
export const [JOB, FILES] = ['job', 'files'];

/** Taken out of the job's request, so that the pod asks for just what was planned. */
const FILES_SHARE = { millicores: 10, memoryMib: 16 };

const toleration = z.strictObject({
  key: z.string().optional(),
  operator: z.enum(['Equal', 'Exists']).optional(),
  value: z.string().optional(),
  effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']).optional(),
});

export const siteSchema = z.strictObject({
  image: z.string().min(1),
  nodeSelector: z.record(z.string(), z.string()).optional(),
  tolerations: z.array(toleration).optional(),
  /** Persistent volume claims, by the path at which each is mounted. */
  claims: z.record(z.string().startsWith('/', 'must be an absolute path'), z.string()).optional(),
  gpuResource: z.string().default('nvidia.com/gpu'),
});
export type Site = z.output<typeof siteSchema>;

/** What only the operator may set, since it can widen a job's rights. */
export interface Template {
  /** For the Job and its pods, such as a queue's name. */
  labels?: Record<string, string>;
  /** More of the pod's spec: `serviceAccountName`, `imagePullSecrets`, `securityContext`, `volumes`, … */
  pod?: object;
  /** More of each container's spec: `securityContext`, `envFrom`, `volumeMounts`, … */
  container?: object;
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
export function jobOf(order: Order, site: Site, template: Template, lingerS: number): V1Job {
  const pods = order.nodes * order.parts.length;
  const labels = { ...template.labels, 'app.kubernetes.io/managed-by': 'mapek', [TOKEN_LABEL]: order.token };
  return {
    metadata: { name: order.token, labels, annotations: { 'mapek/application': order.name } },
    spec: {
      completionMode: 'Indexed',
      completions: pods,
      parallelism: pods,
      // A pod that fails is not replaced, and does not end the others. Trying again is the controller's business.
      backoffLimitPerIndex: 0,
      podReplacementPolicy: 'Failed',
      ttlSecondsAfterFinished: lingerS,
      template: { metadata: { labels }, spec: podOf(order, site, template, lingerS) },
    },
  };
}

function podOf(order: Order, site: Site, template: Template, lingerS: number): V1PodSpec {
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
    image: site.image,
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
  const files = {
    requests: { cpu: `${FILES_SHARE.millicores}m`, memory: `${FILES_SHARE.memoryMib}Mi` },
    limits: { cpu: '1', memory: '512Mi' },
  };
  return {
    automountServiceAccountToken: pod.serviceAccountName !== undefined,
    enableServiceLinks: false,
    ...pod,
    restartPolicy: 'Never',
    // So that the wrapper can be seen and signalled from the other container.
    shareProcessNamespace: true,
    nodeSelector: { ...site.nodeSelector, ...pod.nodeSelector },
    tolerations: [...(site.tolerations ?? []), ...(pod.tolerations ?? [])],
    containers: [
      container(JOB, jobScript(lingerS), resourcesOf(order, site, more.resources)),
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

function resourcesOf(
  { vcpus, memoryGib, gpus }: Order,
  site: Site,
  more: V1ResourceRequirements = {},
): V1ResourceRequirements {
  const [requests, limits] = [{ ...more.requests }, { ...more.limits }];
  const ask = (name: string, amount: number, share: number, unit: string): void => {
    limits[name] = `${Math.ceil(amount)}${unit}`;
    requests[name] = `${Math.max(1, Math.ceil(amount) - share)}${unit}`;
  };
  if (vcpus) ask('cpu', Math.round(vcpus * 1000), FILES_SHARE.millicores, 'm');
  if (memoryGib) ask('memory', memoryGib * 1024, FILES_SHARE.memoryMib, 'Mi');
  if (gpus) ask(site.gpuResource, gpus, 0, '');
  return { requests, limits };
}
