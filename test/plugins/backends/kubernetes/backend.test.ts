import { join } from 'node:path';
import { inspect } from 'node:util';
import { NoCapacityError, RefusedError } from 'mapek';
import { kubernetes } from 'mapek/kubernetes';
import { expect, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { ApiClient } from '../../../../plugins/backends/kubernetes/api-client.js';
import { containerHost } from '../../../../plugins/backends/kubernetes/exec.js';
import { quantity } from '../../../../plugins/backends/kubernetes/quantity.js';
import { scratch } from '../../../support/scratch.js';
import { orderIn } from '../../sdk/cloud/order.js';
import { backendOn, job, never, serverWith } from './stand-in.js';

test.each([
  ['1288490188800m', 1288490188.8],
  ['129e6', 129_000_000],
  ['123Mi', 128_974_848],
  ['7800m', 7.8],
  ['1.5Gi', 1_610_612_736],
  ['2E', 2e18],
  ['.5k', 500],
])('the quantity %s is %d', (text, value) => expect(quantity(text)).toBe(value));

test.each(['', 'Gi', '1GB'])('%j is no quantity', (text) => expect(() => quantity(text)).toThrow('not a Kubernetes'));

test('a listing that expires or goes silent changes nothing, and the end is still seen, and stays as it was seen', async () => {
  const secondPages = [() => [410, { message: 'The provided continue parameter is too old' }], never];
  let status = { failedIndexes: '0' };
  const jobs = (query) =>
    query.has('continue')
      ? (secondPages.shift() ?? (() => ({ items: [job(status)] })))()
      : { items: [], metadata: { continue: 'b' } };
  const backend = await backendOn({ jobs }, { timeoutS: 1.5 });
  const attempts = [{ order: orderIn(), handle: { namespace: 'default', job: 't' } }];
  await expect(backend.poll(attempts)).rejects.toThrow('410 The provided');
  await expect(backend.poll(attempts)).rejects.toThrow('no answer in time');
  const reports = await backend.poll(attempts);
  expect(reports).toEqual([{ token: 't', parts: [{ index: 0, status: 'lost', reason: 'its pod was deleted' }] }]);
  status = {};
  expect(await backend.poll(attempts)).toEqual(reports);
});

test("a Job asks for what was planned, holds none of the job's variables, and lets no resource override the operator", async () => {
  let sent;
  const pod = { nodeSelector: { pool: 'batch' }, restartPolicy: 'Always' };
  const backend = await backendOn({ jobs: (_, body) => (sent = body) }, { pod, labels: { queue: 'q' } });
  const options = {
    nodeSelector: { pool: 'system', disk: 'ssd' },
    claims: { '/data': 'genomes' },
    gpuResource: 'amd.com/gpu',
  };
  await backend.start(
    orderIn({ nodes: 3, vcpus: 2, memoryGib: 1.5, gpus: 1, env: { KEY: 'hunter2' }, resource: { name: 'r', options } }),
  );
  const { spec } = sent.spec.template;
  expect(sent).toMatchObject({ metadata: { labels: { queue: 'q' } }, spec: { completions: 3 } });
  expect(spec).toMatchObject({
    nodeSelector: { pool: 'batch', disk: 'ssd' },
    restartPolicy: 'Never',
    automountServiceAccountToken: false,
  });
  const requested = (name) =>
    spec.containers.reduce((sum, { resources }) => sum + quantity(resources.requests[name]), 0);
  expect(['cpu', 'memory', 'amd.com/gpu'].map(requested)).toEqual([2, 1.5 * 2 ** 30, 1]);
  expect(spec.volumes.at(-1).persistentVolumeClaim).toEqual({ claimName: 'genomes' });
  expect(JSON.stringify(sent)).not.toContain('hunter2');
  await expect(backend.start(orderIn({ resource: { name: 'r', options: { pod: {} } } }))).rejects.toThrow(RefusedError);
});

test('a throttled start is sent again, a full quota is no capacity, and a server error is neither', async () => {
  const answers = [
    [429, {}],
    [403, { message: 'exceeded quota: jobs' }],
    [504, {}],
  ];
  const backend = await backendOn({ jobs: () => answers.shift() });
  await expect(backend.start(orderIn())).rejects.toThrow(NoCapacityError);
  await expect(backend.start(orderIn())).rejects.toMatchObject({ name: 'KubernetesError', status: 504 });
});

test("the monitor sets a daemon's share aside for good, and leaves out nodes that take no pods", async () => {
  const node = (name, cpu, more) => ({
    metadata: { name },
    status: { allocatable: { cpu, memory: '8Gi' }, conditions: [{ type: 'Ready', status: 'True' }] },
    ...more,
  });
  const pod = (kind, cpu) => ({
    metadata: { ownerReferences: [{ kind }] },
    spec: { nodeName: 'a', containers: [{ resources: { requests: { cpu } } }] },
  });
  const answers = {
    nodes: () => ({
      items: [node('a', '8'), node('b', '64', { spec: { unschedulable: true } }), node('c', '64', { status: {} })],
    }),
    pods: () => ({ items: [pod('DaemonSet', '200m'), pod('Job', '3')] }),
  };
  const capacity = async (options) => (await backendOn(answers, options)).capacity({ name: 'r' });
  expect(await capacity()).toEqual({ vcpus: 7.8, memoryGib: 8, gpus: 0, totalVcpus: 7.8, freeVcpus: 4.8 });
  expect(await capacity({ autoscaled: true })).toEqual({});
});

test('a kubeconfig that is not YAML is named by line, and not quoted', async () => {
  const kubeconfig = join(scratch({ config: 'users:\n- user:\n    token: secret-token\n   name: [' }), 'config');
  const [finding] = await kubernetes({ kubeconfig }).backends[0].doctor([]);
  expect(finding.what).toMatch(/not YAML at line 4$/);
});

test('an exec that is cut, silent or forbidden is an error that holds no token', async () => {
  const { server, kubeconfig } = await serverWith({});
  const verifyClient = ({ req }) => !req.url.includes('forbidden');
  new WebSocketServer({ server, verifyClient }).on('connection', (socket, { url }) => {
    socket.send(Buffer.from('\x01half'));
    if (url.includes('cut')) socket.close();
  });
  const host = containerHost(new ApiClient({ kubeconfig }), 'p', 'c');
  const failure = (word, timeoutS) => host.run([word], { timeoutS }).catch((error) => inspect(error, { depth: 20 }));
  expect(await failure('cut')).toContain('the connection broke');
  expect(await failure('silent', 0.2)).toContain('no answer within 0.2 s');
  expect(await failure('forbidden')).toMatch(/^(?!.*secret-token).*401/s);
});
