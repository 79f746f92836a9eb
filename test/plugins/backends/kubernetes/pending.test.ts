import { NoCapacityError, QuotaError, RefusedError } from 'mapek/plugin';
import { expect, test } from 'vitest';
import { orderIn } from '../../sdk/cloud/order.js';
import { backendOn, job, labels, never } from './stand-in.js';

const ago = (s) => new Date(Date.now() - 1000 * s).toISOString();
const handle = { namespace: 'default', job: 't' };
const items =
  (...items) =>
  () => ({ items });
const pod = (ageS, status, metadata) => ({
  metadata: {
    name: 'p',
    labels,
    annotations: { 'batch.kubernetes.io/job-completion-index': '0' },
    creationTimestamp: ago(ageS),
    ...metadata,
  },
  status,
});
const scheduled = (ageS, state) =>
  pod(ageS, {
    conditions: [{ type: 'PodScheduled', status: 'True', lastTransitionTime: ago(ageS) }],
    containerStatuses: ['job', 'files'].map((name) => ({ name, state })),
  });
const waiting = (ageS, reason, message) => scheduled(ageS, { waiting: { reason, message } });
const unschedulable = (ageS, message) =>
  pod(ageS, { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message }] });
const quota = (hard, used) => ({ metadata: { name: 'q' }, status: { hard, used } });
const FULL = 'pods "p" is forbidden: exceeded quota: q, requested: cpu=2, used: cpu=2, limited: cpu=3';

async function partWith({ pods = [], event, ageS = 3600, nodes = 1, spec }) {
  const backend = await backendOn({
    jobs: items({ ...job({ startTime: ago(ageS) }), spec }),
    pods: items(...pods),
    events: items(...(event ? [{ involvedObject: { name: 't' }, metadata: {}, message: event }] : [])),
  });
  return (await backend.poll([{ order: orderIn({ nodes }), handle }]))[0].parts[0];
}

test.each([
  ['a full quota', { event: FULL }, 'queued', 'exceeded quota'],
  ['a suspended Job', { spec: { suspend: true, template: {} } }, 'queued', 'suspended'],
  ['busy nodes', { pods: [unschedulable(9000, '2 Insufficient cpu')] }, 'queued', 'Insufficient cpu'],
  ['a new taint', { pods: [unschedulable(60, 'had untolerated taint')] }, 'queued', 'taint'],
  ['a registry that just failed', { pods: [waiting(20, 'ErrImagePull', 'i/o timeout')] }, 'queued', 'timeout'],
  ['a new Job', { ageS: 5 }, 'queued', 'not yet created'],
  ['a quota below one pod', { event: FULL.replace('requested: cpu=2', 'requested: cpu=3500m') }, 'failed', 'quota'],
  ['pod security', { event: 'pods "p" is forbidden: violates PodSecurity', ageS: 1 }, 'failed', 'PodSecurity'],
  ['a mistyped image', { pods: [waiting(1, 'ErrImagePull', 'debain:12: not found')] }, 'failed', 'debain:12'],
  ['a missing secret', { pods: [waiting(1, 'CreateContainerConfigError', 'secret "s" not found')] }, 'failed', '"s"'],
  ['a registry that stays down', { pods: [waiting(400, 'ImagePullBackOff', 'Back-off')] }, 'lost', 'within 5 min'],
  ['a webhook that stays down', { event: 'failed calling webhook' }, 'lost', 'webhook'],
  ['pods that never come', {}, 'lost', 'not yet created'],
  ['a lasting taint', { pods: [unschedulable(3600, 'had untolerated taint')] }, 'lost', 'taint'],
  ['a quota for half of it', { pods: [scheduled(3600, { running: {} })], nodes: 2, event: FULL }, 'lost', 'quota'],
])('a part held up by %s', async (_, state, status, reason) => {
  expect(await partWith(state)).toMatchObject({ status, reason: expect.stringContaining(reason) });
});

test("a dead node's pod is deleted by force, and does not hold up the release though it stays listed", async () => {
  const graces = [];
  const backend = await backendOn({
    pods: items(pod(900, { phase: 'Running' }, { deletionTimestamp: ago(60) })),
    p: (query) => (graces.push(query.get('gracePeriodSeconds')), {}),
  });
  await backend.release(orderIn(), handle);
  expect(graces).toEqual(['0']);
});

test('a quota counts the files container: a part over it has no capacity, and one that must wait holds nothing', async () => {
  let quotas = [quota({ 'limits.cpu': '8' })];
  const backend = await backendOn({ resourcequotas: () => ({ items: quotas }), t: () => [404, {}] });
  const start = () => backend.start(orderIn({ nodes: 2, vcpus: 4 })).catch((error) => error);
  expect(await backend.capacity({ name: 'r' })).toMatchObject({ totalVcpus: 7 });
  expect(await start()).toMatchObject({
    name: 'NoCapacityError',
    message: expect.stringContaining('10 of limits.cpu'),
  });
  quotas = [quota({ 'limits.cpu': '12' }, { 'limits.cpu': '5' })];
  expect(await start()).toMatchObject({ name: 'QuotaError', message: expect.stringContaining('7 left of 12') });
  quotas = [quota({ 'limits.cpu': '12' }, { 'limits.cpu': '2' })];
  expect(await start()).toEqual(handle);
});

test('a limit on the number of Jobs is a quota, unless it is 0', async () => {
  const answers = [5, 0].map((n) => [403, { message: `exceeded quota: q, limited: count/jobs.batch=${n}` }]);
  const backend = await backendOn({ jobs: () => answers.shift() });
  await expect(backend.start(orderIn())).rejects.toThrow(QuotaError);
  await expect(backend.start(orderIn())).rejects.toMatchObject({ name: NoCapacityError.name });
});

test('tainted GPU nodes count only for a resource with GPUs, and a slow listing of pods leaves the totals', async () => {
  const node = (name, allocatable, taints) => ({
    metadata: { name },
    spec: { taints },
    status: { allocatable, conditions: [{ type: 'Ready', status: 'True' }] },
  });
  const taints = [{ key: 'nvidia.com/gpu', value: 'present', effect: 'NoSchedule' }];
  const nodes = items(node('a', { cpu: '8' }), node('b', { cpu: '96', 'nvidia.com/gpu': '8' }, taints));
  const backend = await backendOn({ nodes, pods: never });
  const [plain, gpu] = await Promise.all(
    [{}, { gpus: 1 }].map((parameters) => backend.capacity({ name: 'r', parameters })),
  );
  expect(plain).toEqual({ vcpus: 8, memoryGib: 0, gpus: 8, totalVcpus: 8 });
  expect(gpu).toMatchObject({ vcpus: 96 });
});

test('a Job shows its application and owner, runs their container, tolerates GPUs and is kept from autoscalers', async () => {
  let sent;
  const backend = await backendOn({ jobs: (_, body) => (sent = body) }, { annotations: { team: 'x' } });
  const metadataFor = async (owner) => {
    await backend.start(orderIn({ name: 'blast', owner, container: 'docker://blast:2', gpus: 1 }));
    return sent.spec.template.metadata;
  };
  const { labels, annotations } = await metadataFor('ada@example.org');
  expect(labels).toMatchObject({
    'mapek/application': 'blast',
    'mapek/owner': expect.stringMatching(/^ada-example.org-/),
  });
  expect(annotations).toMatchObject({
    'mapek/owner': 'ada@example.org',
    'karpenter.sh/do-not-disrupt': 'true',
    team: 'x',
  });
  expect((await metadataFor('ada+example.org')).labels['mapek/owner']).not.toBe(labels['mapek/owner']);
  expect(sent.spec.template.spec).toMatchObject({
    containers: [{ image: 'blast:2' }, { image: 'blast:2' }],
    tolerations: [{ key: 'nvidia.com/gpu', operator: 'Exists' }],
  });
});

test('a forOwner that fails or gives no valid namespace refuses the job', async () => {
  for (const forOwner of [() => ({ namespace: '../kube-system' }), () => Promise.reject(new Error('unknown user'))]) {
    await expect((await backendOn({}, { forOwner })).start(orderIn({ owner: 'ada' }))).rejects.toThrow(RefusedError);
  }
});

test('a part in a namespace that we can no longer read waits, is then lost, and is released', async () => {
  const forbidden = () => [403, { message: 'forbidden' }];
  const backend = await backendOn({ jobs: forbidden, t: forbidden }, { lostAfterS: 0.3 });
  const attempt = { order: orderIn(), handle };
  const status = async () => (await backend.poll([attempt]))[0].parts[0].status;
  expect(await status()).toBe('queued');
  await expect.poll(status).toBe('lost');
  await backend.release(attempt.order, handle);
});
