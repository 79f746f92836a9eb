import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createController, NoCapacityError, RefusedError } from 'mapek';
import { QuotaError } from 'mapek/plugin';
import { slurm } from 'mapek/slurm';
import { expect, onTestFinished, test } from 'vitest';
import { fakeCluster, partsOf, started } from '../../../support/fake-cluster.js';

const queued = (...rows) =>
  rows.map(([id, state, name = 't']) => `mapek|${id}|${state}|1000|1030|0:05|${name}|None\n`).join('');
const accounted = (...rows) => ['JobID|JobName|State|ExitCode|MaxRSS', ...rows].join('\n');
const parts = (count, command = ['true']) =>
  Array.from({ length: count }, (_, index) => ({ index, command, inputs: [] }));

function setUp(options = {}) {
  const cluster = fakeCluster();
  cluster.says('sbatch', '9\n');
  const plugin = slurm({ ...cluster.options, ...options });
  return { cluster, plugin, backend: plugin.backends[0] };
}

async function controlled(plugin, cluster) {
  const clock = { atS: 1e9, nowS: () => clock.atS };
  const workspace = join(cluster.folder, 'jobs');
  const controller = await createController({
    knowledge: ':memory:',
    workspace,
    plugins: [plugin],
    clock,
    timer: false,
    leaseS: 1e6,
  });
  onTestFinished(() => controller.close());
  const job = {
    application: { name: 'solver', command: ['true'] },
    resources: [{ name: 'cluster', backend: 'slurm' }],
  };
  const { id } = await controller.submit(job);
  const after = async (seconds) => {
    clock.atS += seconds;
    await controller.tick();
    return controller.job(id);
  };
  return { after, token: `mapek-${id}-1` };
}

test('a predicted time becomes a limit that is rounded up, in full form and never 0', async () => {
  const { cluster, backend } = setUp();
  await backend.start(cluster.order('a', { timeLimitS: 8030.75 }));
  await backend.start(cluster.order('b', { timeLimitS: 0 }));
  expect(cluster.calls('sbatch')).toEqual([
    expect.stringContaining('--time=0-02:13:51'),
    expect.stringContaining('--time=0-00:00:01'),
  ]);
});

test("a resource's options go over the backend's", async () => {
  const { cluster, backend } = setUp({ partition: 'batch', account: 1234 });
  const resource = { name: 'big', options: { partition: 'gpu', gpuType: 'a100', exclusive: true } };
  await backend.start(cluster.order('t', { resource, launch: 'mpi', nodes: 3, vcpus: 8, gpus: 2, memoryGib: 0.0001 }));
  expect(cluster.calls('sbatch')[0]).toMatch(
    /^--partition=gpu --account=1234 --nodes=3 --ntasks-per-node=8 --mem=1M --gres=gpu:a100:2 --exclusive /,
  );
});

test.each([
  'Welcome to node 7\n2027\nYour quota: 93 of 100\n4711\n',
  '4711;north\nsbatch: charged to project 12\n',
  'Submitted batch job 4711\n',
])('the id is found in %j', async (answer) => {
  const { cluster, backend } = setUp();
  cluster.says('sbatch', answer);
  expect((await backend.start(cluster.order('t'))).ids).toEqual(['4711']);
});

test.each([
  ['Batch job submission failed: Socket timed out on send/recv operation', Error],
  ['Batch job submission failed: Unable to contact slurm controller (connect failure)', Error],
  ['QOSMaxSubmitJobPerUserLimit\nJob violates accounting/QOS policy (job submit limit)', QuotaError],
  ['AssocGrpCPUMinutesLimit', QuotaError],
  ['QOSMaxWallDurationPerJobLimit\nJob violates accounting/QOS policy (job submit limit)', NoCapacityError],
  ['Batch job submission failed: Invalid account or account/partition combination specified', RefusedError],
])('"%s" is told for what it is', async (complaint, kind) => {
  const { cluster, backend } = setUp();
  cluster.says('sbatch', `sbatch: error: ${complaint}`, 1);
  const error = await backend.start(cluster.order('t')).catch((error) => error);
  expect([error.constructor, error.message]).toEqual([kind, expect.stringContaining(complaint)]);
});

test('each element of an array is a part, a step is none, and a new state is unknown for its job alone', async () => {
  const { cluster, backend } = setUp();
  const attempt = await started(backend, cluster.order('t', { parts: parts(6) }));
  cluster.says('squeue', queued(['9_1', 'RUNNING'], ['9_2', 'HIBERNATING'], ['9_[5-6]', 'PENDING']));
  cluster.says(
    'sacct',
    accounted(
      '9_3|t|CANCELLED by 1001|0:0|',
      '9_4|t|TIMEOUT|0:0|',
      '9_4.batch|batch|CANCELLED|0:15|1.50T',
      '9_4.0|x|FAILED|1:0|2G',
    ),
  );
  const reports = await partsOf(backend, attempt);
  expect(reports.map(({ status }) => status)).toEqual([
    'running',
    'unknown',
    'cancelled',
    'timeout',
    'queued',
    'queued',
  ]);
  expect(reports[3].peakMemoryGib).toBe(1536);
});

test("another job that has our id, or an earlier attempt's end, says nothing of this attempt", async () => {
  const { cluster, backend } = setUp({ lagS: 0 });
  const attempt = await started(backend, cluster.order('t-3'));
  cluster.says('squeue', queued(['9', 'RUNNING', 'other'], ['7', 'FAILED', 't-1']));
  cluster.says('sacct', accounted('9|last-year|COMPLETED|0:0|'));
  expect(await partsOf(backend, attempt)).toMatchObject([{ status: 'unknown' }]);
});

test('of two jobs for one part, the one that claimed it counts', async () => {
  const { cluster, backend } = setUp();
  const attempt = await started(
    backend,
    cluster.order('t', { parts: parts(1, ['sh', '-c', 'echo ran >>runs; exit 4']) }),
  );
  cluster.run(attempt.order, '8');
  cluster.run(attempt.order, '9');
  cluster.says('squeue', queued(['8', 'FAILED'], ['9', 'COMPLETED']));
  cluster.says('sacct', accounted('8|t|FAILED|4:0|', '9|t|COMPLETED|0:0|'));
  expect(await partsOf(backend, attempt)).toMatchObject([{ status: 'failed', exitCode: 4 }]);
  expect(readFileSync(join(attempt.order.folder, 'part-0/work/runs'), 'utf8')).toBe('ran\n');
});

test('a job that Slurm has forgotten is found and ended by its folder', async () => {
  const { cluster, backend } = setUp();
  const { order } = await started(backend, cluster.order('t'));
  cluster.run(order, '9');
  cluster.says('sacct', 'Slurm accounting storage is disabled', 1);
  expect(await partsOf(backend, { order, handle: await backend.find(order) })).toMatchObject([{ status: 'succeeded' }]);
});

test("the runtime is the wrapper's, though the scheduler's clock jumped by a day", async () => {
  const { cluster, backend } = setUp();
  const attempt = await started(backend, cluster.order('t'));
  cluster.run(attempt.order, '9');
  cluster.says('sacct', 'JobID|JobName|State|ElapsedRaw\n9|t|COMPLETED|86400');
  expect((await partsOf(backend, attempt))[0].runtimeS).toBeLessThan(60);
});

test('a job that left no trace is lost only if the accounts can be read', async () => {
  const { cluster, backend } = setUp({ lagS: 0, lostAfterS: 0 });
  const attempt = await started(backend, cluster.order('t'));
  cluster.says('sacct', 'sacct: error: Problem talking to the database: Connection refused', 1);
  expect(await partsOf(backend, attempt)).toMatchObject([{ status: 'unknown' }]);
  cluster.says('sacct', accounted());
  expect(await partsOf(backend, attempt)).toMatchObject([{ status: 'lost' }]);
});

test('a job that ended without reaching its folder fails, and says what to look at', async () => {
  const { cluster, backend } = setUp({ lagS: 0 });
  const attempt = await started(backend, cluster.order('t'));
  cluster.says('sacct', accounted('9|t|FAILED|2:0|'));
  expect(await partsOf(backend, attempt)).toMatchObject([
    { status: 'failed', reason: expect.stringContaining('do the nodes see') },
  ]);
});

test("a job that was killed with no outcome fails with the scheduler's last words", async () => {
  const { cluster, backend } = setUp({ lagS: 0 });
  const attempt = await started(backend, cluster.order('t'));
  writeFileSync(join(attempt.order.folder, 't.1.log'), 'prolog\nslurmstepd: error: TaskProlog failed status=1\n');
  cluster.says('sacct', accounted('9|t|FAILED|1:0|'));
  expect(await partsOf(backend, attempt)).toMatchObject([
    { status: 'failed', reason: expect.stringContaining('TaskProlog failed') },
  ]);
});

test('a thousand live jobs take one call', async () => {
  const { cluster, backend } = setUp();
  const attempts = Array.from({ length: 1000 }, (_, i) => ({
    order: cluster.order(`t-${i}`),
    handle: { ids: [`${i}`], arraySize: 10 },
  }));
  cluster.says('squeue', queued(...attempts.map(({ order }, i) => [i, 'RUNNING', order.token])));
  expect((await backend.poll(attempts)).filter(({ parts }) => parts[0].status === 'running')).toHaveLength(1000);
  expect([cluster.calls('squeue').length, cluster.calls('sacct').length]).toEqual([1, 0]);
});

test('a job whose sbatch timed out after it was accepted is found by its token, and not sent again', async () => {
  const { cluster, plugin } = setUp({ timeoutS: 1 });
  cluster.script('sbatch', 'sleep 60');
  const { after, token } = await controlled(plugin, cluster);
  cluster.says('squeue', queued(['9', 'RUNNING', token]));
  await expect.poll(async () => (await after(30)).status, { timeout: 30_000 }).toBe('running');
  expect(cluster.calls('sbatch')).toHaveLength(1);
});

test('while squeue is unreachable a job keeps its state and is marked stale, and polls back off', async () => {
  const { cluster, plugin } = setUp();
  const { after, token } = await controlled(plugin, cluster);
  cluster.says('squeue', queued(['9', 'RUNNING', token]));
  await expect.poll(async () => (await after(10)).status, { timeout: 30_000 }).toBe('running');

  cluster.says('squeue', 'slurm_load_jobs error: Unable to contact slurm controller', 1);
  const before = cluster.calls('squeue').length;
  let pollsDue = 0;
  for (; cluster.calls('squeue').length < before + 10; pollsDue++) await after(10);
  expect(pollsDue).toBeGreaterThan(20);
  expect(await after(0)).toMatchObject({ status: 'running', stale: expect.anything() });

  cluster.says('squeue', queued(['9', 'RUNNING', token]));
  expect(await after(3600)).toMatchObject({ status: 'running', stale: undefined });
});

test.each([
  [{ partiton: 'x' }, 'did you mean "partition"?'],
  [{ ssh: '-oProxyCommand=x' }, 'must be a plain name'],
  [{ ssh: 'login', folder: '~/jobs' }, 'with no ~'],
  [{ shared: true, folder: '/scratch' }, 'has no use'],
])('the options %j are refused', (options, message) => {
  expect(() => slurm(options)).toThrow(message);
});
