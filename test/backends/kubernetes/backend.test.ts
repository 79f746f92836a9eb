import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { BatchV1Api, CoreV1Api, KubeConfig, loadYaml, RbacAuthorizationV1Api } from '@kubernetes/client-node';
import { RefusedError } from 'mapek';
import { kubernetes } from 'mapek/kubernetes';
import { BackendHarness } from 'mapek/testing';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { testOwnNodes } from '../../support/own-nodes.js';
import { kubelet } from './kubelet.js';

if (!process.env.DIR) throw new Error('Run these with `npm run test:backends -- kubernetes`.');
const kubeconfig = join(process.env.DIR, 'kubeconfig');
const config = new KubeConfig();
config.loadFromFile(kubeconfig);
const [core, batch, rbac] = [CoreV1Api, BatchV1Api, RbacAuthorizationV1Api].map((api) => config.makeApiClient(api));
const namespace = 'jobs';
const manual = readFileSync(join(import.meta.dirname, '../../../docs/clouds.md'), 'utf8');

/** The backend works with just the rights that the manual asks for. */
async function createNamespace(namespace, labels) {
  await core.createNamespace({ body: { metadata: { name: namespace, labels } } });
  await rbac.createNamespacedRole({ namespace, body: loadYaml(/```yaml\n(.*?)```/s.exec(manual)[1]) });
  const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'mapek' };
  const subjects = [{ kind: 'User', name: 'portal' }];
  await rbac.createNamespacedRoleBinding({ namespace, body: { metadata: { name: 'mapek' }, roleRef, subjects } });
  await vi.waitFor(() => core.readNamespacedServiceAccount({ namespace, name: 'default' }), { timeout: 60_000 });
}
await createNamespace(namespace);

const nodes = await kubelet(core, [
  { metadata: { name: 'small' }, allocatable: { cpu: '3900m', memory: '1288490188800m' } },
  { metadata: { name: 'large' }, allocatable: { cpu: '7800m', memory: '16Gi' } },
  {
    metadata: { name: 'gpu', labels: { pool: 'gpu' } },
    spec: { taints: [{ key: 'reserved', effect: 'NoSchedule' }] },
    allocatable: { cpu: '16', memory: '64Gi', 'nvidia.com/gpu': '2' },
  },
]);
afterAll(nodes.stop);

const PATIENTLY = { timeout: 60_000, interval: 200 };
const GPU_POOL = { nodeSelector: { pool: 'gpu' }, tolerations: [{ key: 'reserved', operator: 'Exists' }] };
const plugin = (changes) => kubernetes({ kubeconfig, context: 'portal', defaults: { image: 'debian' }, ...changes });
const trying = (check, changes) => () => BackendHarness.run({ create: () => plugin(changes).backends[0] }, check);
const podsOf = async ({ token }) =>
  (await core.listNamespacedPod({ namespace, labelSelector: `mapek/token=${token}` })).items;
const isRunning = ([part]) => part.status === 'running';
const says =
  (text) =>
  ([part]) =>
    part.reason?.includes(text);

testOwnNodes(plugin, { secret: 'secret-token' });

test.concurrent(
  'a container that is killed for its memory is out of memory, and its folder is kept',
  trying(async (harness) => {
    const attempt = await harness.start(
      harness.order('echo half >state; echo growing; sleep 600', { keepsWork: true }),
    );
    await harness.until(attempt, () =>
      (async () => nodes.logsOf(attempt.order.token) === 'growing\n')().catch(() => false),
    );
    nodes.killForMemory(attempt.order.token);
    expect(await harness.finish(attempt)).toMatchObject([{ status: 'out-of-memory', runtimeS: expect.any(Number) }]);
    expect(await harness.read(attempt.order, 'part-0/work/state')).toBe('half\n');
  }),
);

test.concurrent(
  'an evicted pod loses its part alone, and is not replaced',
  trying(async (harness) => {
    const parts = ['sleep 600', 'sleep 5'].map((script, index) => ({
      index,
      command: ['sh', '-c', script],
      inputs: [],
    }));
    const attempt = await harness.start(harness.order('', { parts }));
    await harness.until(attempt, isRunning);
    const { name } = (await podsOf(attempt.order))[0].metadata;
    await core.createNamespacedPodEviction({ namespace, name, body: { metadata: { name } } });
    expect(await harness.finish(attempt)).toMatchObject([{ status: 'lost' }, { status: 'succeeded' }]);
    await vi.waitUntil(async () => (await podsOf(attempt.order)).length === 1, PATIENTLY);
  }),
);

test.concurrent(
  'a Job that someone deletes is lost',
  trying(async (harness) => {
    const attempt = await harness.start(harness.order('sleep 600'));
    await harness.backend.remove(
      (await harness.backend.machines()).filter(({ token }) => token === attempt.order.token),
    );
    expect(await harness.finish(attempt)).toMatchObject([{ status: 'lost', reason: 'its Job was deleted' }]);
  }),
);

test.concurrent(
  'an image that cannot be pulled is named while the part waits, and when it is given up',
  trying(
    async (harness) => {
      const attempt = await harness.start(
        harness.order('true', { resource: { name: 'r', options: { image: 'missing' } } }),
      );
      expect(await harness.finish(attempt)).toMatchObject([
        { status: 'lost', reason: expect.stringContaining('"missing"') },
      ]);
    },
    { startTimeoutS: 6 },
  ),
);

test.concurrent(
  'pods end by themselves when the controller does not return',
  trying(
    async (harness) => {
      const { order } = await harness.start(harness.order('true'));
      await vi.waitUntil(async () => (await podsOf(order))[0]?.status.phase === 'Failed', PATIENTLY);
    },
    { lingerS: 2 },
  ),
);

test.concurrent(
  'results come back from an image that has only BusyBox',
  trying(async (harness) => {
    const script = 'tar --help 2>&1 | grep -o BusyBox >"a b"';
    const order = harness.order(script, { container: 'busybox', outputs: ['a b'] });
    expect(await harness.complete(order)).toMatchObject([{ status: 'succeeded' }]);
    expect(await harness.read(order, 'part-0/work/a b')).toBe('BusyBox\n');
  }),
);

test.concurrent(
  'a part on a dead node is lost, and its pod, which no kubelet will remove, is deleted by force',
  trying(
    async (harness) => {
      const attempt = await harness.start(harness.order('sleep 600'));
      await harness.until(attempt, isRunning);
      await nodes.loseNodeOf(attempt.order.token);
      expect(await harness.finish(attempt)).toMatchObject([{ status: 'lost' }]);
      await vi.waitFor(() => harness.backend.release(attempt.order, attempt.handle), PATIENTLY);
      await vi.waitFor(async () => expect(await podsOf(attempt.order)).toEqual([]), PATIENTLY);
    },
    { lostAfterS: 1, pod: { terminationGracePeriodSeconds: 1 } },
  ),
);

test.concurrent(
  "an owner's job runs in their namespace under their name, and one with no rights there is refused",
  trying(
    async (harness) => {
      await createNamespace('lab');
      const owner = `né 数's "x",a=b\n${'y'.repeat(80)}`;
      const attempt = await harness.start(harness.order('echo ran', { owner, name: '-' }));
      const { token } = attempt.order;
      expect(await harness.backend.machines()).toContainEqual({ id: `lab/${token}`, token });
      await harness.restart();
      expect(await harness.backend.find(attempt.order)).toEqual({ namespace: 'lab', job: token });
      expect(await harness.finish(attempt)).toMatchObject([{ status: 'succeeded' }]);
      const { metadata } = await batch.readNamespacedJob({ namespace: 'lab', name: token });
      expect(metadata.annotations).toMatchObject({ 'mapek/owner': owner, 'mapek/application': '-' });
      await expect(harness.start(harness.order('true', { owner: 'eve' }))).rejects.toThrow(RefusedError);
    },
    { forOwner: async (owner) => ({ namespace: owner === 'eve' ? 'default' : 'lab' }) },
  ),
);

test.concurrent.each([
  ['restricted', 'violates PodSecurity', () => {}],
  [
    'counted',
    'must specify limits.memory',
    (namespace) =>
      core.createNamespacedResourceQuota({
        namespace,
        body: { metadata: { name: 'q' }, spec: { hard: { 'limits.memory': '8Gi' } } },
      }),
  ],
  [
    'ranged',
    'ratio',
    (namespace) =>
      core.createNamespacedLimitRange({
        namespace,
        body: {
          metadata: { name: 'r' },
          spec: { limits: [{ type: 'Container', maxLimitRequestRatio: { cpu: '4' } }] },
        },
      }),
  ],
])('in a %s namespace the doctor says "%s", and a job fails with those words', async (namespace, words, setUp) => {
  await createNamespace(
    namespace,
    namespace === 'restricted' ? { 'pod-security.kubernetes.io/enforce': namespace } : {},
  );
  await setUp(namespace);
  await trying(
    async (harness) => {
      const findings = () => harness.backend.doctor([{ name: 'r', parameters: { vcpus: 1 } }]);
      const fault = expect.objectContaining({ ok: false, what: expect.stringContaining(words) });
      await vi.waitFor(async () => expect(await findings()).toContainEqual(fault), PATIENTLY);
      const reports = await harness.complete(harness.order('true', { vcpus: 1 }));
      expect(reports).toMatchObject([{ status: 'failed', reason: expect.stringContaining(words) }]);
    },
    { namespace },
  )();
});

test.concurrent(
  'a pod that fits no node is given up, in the words of the scheduler',
  trying(
    async (harness) => {
      const reports = await harness.complete(harness.order('true', { vcpus: 100 }));
      expect(reports).toMatchObject([{ status: 'lost', reason: expect.stringContaining('Insufficient cpu') }]);
    },
    { startTimeoutS: 8 },
  ),
);

test(
  'parts that each take all GPUs run in turn, and the Job ends with no failure',
  trying(async (harness) => {
    const parts = [0, 1].map((index) => ({ index, command: ['sleep', '1'], inputs: [] }));
    const resource = { name: 'r', options: GPU_POOL };
    const attempt = await harness.start(harness.order('', { parts, resource, vcpus: 16, memoryGib: 64, gpus: 2 }));
    await harness.until(attempt, (parts) =>
      parts.some(({ reason }) => reason?.includes('Insufficient nvidia.com/gpu')),
    );
    const reports = await harness.finish(attempt);
    expect(reports).toMatchObject([{ status: 'succeeded' }, { status: 'succeeded' }]);
    expect(Math.max(...reports.map(({ waitS }) => waitS))).toBeGreaterThanOrEqual(2);
    expect((await batch.readNamespacedJob({ namespace, name: attempt.order.token })).status.failed).toBeUndefined();
  }),
);

test(
  'files far larger than any buffer go in and come back whole',
  trying(async (harness) => {
    const bytes = randomBytes(64 * 2 ** 20);
    const parts = [{ index: 0, command: ['cp', 'in', 'out'], inputs: [await harness.input('in', bytes)] }];
    const order = harness.order('', { parts, outputs: ['out'] });
    await harness.complete(order);
    expect(readFileSync(join(order.folder, 'part-0/work/out')).equals(bytes)).toBe(true);
  }),
);

test(
  'the monitor reads nodes, their pods and the quota, and a part that the quota holds back says so',
  trying(async (harness) => {
    const capacity = (context, options) => plugin({ context }).backends[0].capacity({ name: 'r', options });
    await harness.until(await harness.start(harness.order('sleep 600', { vcpus: 2 })), isRunning);
    expect(await capacity('admin')).toEqual({ vcpus: 7.8, memoryGib: 16, gpus: 0, totalVcpus: 11.7, freeVcpus: 9.7 });
    expect(await capacity('admin', GPU_POOL)).toMatchObject({ vcpus: 16, gpus: 2, freeVcpus: 16 });
    expect(await capacity('portal')).toEqual({});

    await core.createNamespacedResourceQuota({
      namespace,
      body: { metadata: { name: 'q' }, spec: { hard: { cpu: '3' } } },
    });
    onTestFinished(() => core.deleteNamespacedResourceQuota({ namespace, name: 'q' }));
    await expect.poll(() => capacity('portal'), { timeout: 20_000 }).toEqual({ totalVcpus: 3, freeVcpus: 1 });
    const [held] = await harness.until(
      await harness.start(harness.order('true', { vcpus: 2 })),
      says('exceeded quota'),
    );
    expect(held.status).toBe('queued');
  }),
);

test(
  'what the cluster turns down is refused, and the doctor names what to fix',
  trying(async (harness) => {
    const resource = { name: 'r', options: { nodeSelector: { 'not a label': 'x' } } };
    await expect(harness.start(harness.order('true', { resource }))).rejects.toThrow(RefusedError);
    const faults = async (context, options) =>
      (await plugin({ context }).backends[0].doctor([{ name: 'r', options }])).flatMap(({ ok, what }) =>
        ok ? [] : what,
      );
    expect(await faults('admin', { nodeSelector: { pool: 'gpu' } })).toEqual([
      expect.stringContaining('no ready node'),
    ]);
    expect(await faults('portal', { claims: { '/data': 'genomes' } })).toEqual([
      expect.stringContaining('"genomes" not found'),
    ]);
    expect(await faults('stranger')).toContain('we may get, create pods/exec in jobs: get is forbidden');
    expect(await faults('Portal')).toEqual([expect.stringContaining('did you mean "portal"')]);
  }),
);
