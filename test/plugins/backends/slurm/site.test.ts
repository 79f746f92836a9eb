import { rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { RefusedError } from 'mapek';
import { QuotaError } from 'mapek/plugin';
import { slurm } from 'mapek/slurm';
import { expect, test } from 'vitest';
import { fakeCluster, partsOf, started } from '../../../support/fake-cluster.js';

const HOUR_S = 3600;
const row = (id, state, reason = 'None', partition = 'main', { nodes = 1, account = 'chem' } = {}) =>
  `mapek|${id}|${state}|1|2|0:05|t|${reason}|${partition}|1|${nodes}|${account}\n`;
const parts = (count) => Array.from({ length: count }, (_, index) => ({ index, command: ['true'], inputs: [] }));

/** A site with a partition of 7 days, whose QOS have shorter limits. */
function setUp(options = {}, { memoryMib = 64_000 } = {}) {
  const cluster = fakeCluster();
  cluster.says('sbatch', '9\n');
  const node = (partition) => `mapek|n1|${partition}|up|0/32/0/32|${memoryMib}|(null)|7-00:00:00|1-infinite|(null)\n`;
  cluster.says('sinfo', node('main*') + node('debug'));
  cluster.script(
    'scontrol',
    `case $* in
    *config) printf '%s\\n' 'AccountingStorageEnforce = associations,limits,qos' 'MaxArraySize            = 1001' ;;
    *partition) printf '%s\\n' 'PartitionName=main AllowQos=ALL QoS=N/A' 'PartitionName=debug AllowQos=ALL QoS=brief' ;;
    esac`,
  );
  cluster.script(
    'sacctmgr',
    `case $4 in
    user) echo 'ada|chem' ;;
    association) printf '%s\\n' 'chem||normal|normal,long|3-00:00:00||||||||' 'physics|||free|12:00:00||4||||||' ;;
    qos) printf '%s\\n' 'normal||2-00:00:00||||||cpu=16|||||' 'brief||01:00:00|||||||||||' 'free|||||||||||cpu=1440||' 'long|OverPartQOS|30-00:00:00|||||||||||' ;;
    esac`,
  );
  return { cluster, backend: slurm({ ...cluster.options, lagS: 0, ...options }).backends[0] };
}

test.each([
  ['the default QOS', {}, 48],
  ['the QOS of the partition', { partition: 'debug' }, 1],
  ['the partition, where a QOS allows more', { partition: 'debug', qos: 'long' }, 168],
  ['the association, where no QOS has one', { account: 'physics' }, 12],
  ['an account in the flags', { flags: ['-A', 'physics'] }, 12],
])('the time limit is that of %s', async (_, options, hours) => {
  expect((await setUp().backend.capacity({ name: 'cluster', options })).maxRuntimeS).toBe(hours * HOUR_S);
});

test("a QOS's limit on cores bounds a job, and a database that is down bounds nothing", async () => {
  expect(await setUp().backend.capacity({ name: 'cluster' })).toMatchObject({ vcpus: 16, totalVcpus: 16 });
  const { cluster, backend } = setUp();
  cluster.says('sacctmgr', 'Connection refused', 1);
  expect(await backend.capacity({ name: 'cluster' })).toMatchObject({ vcpus: 32, maxRuntimeS: 168 * HOUR_S });
});

test.each([
  ['QOSMaxWallDurationPerJobLimit', 'main', 'failed'],
  ['AssocMaxCpuPerJobLimit', 'main', 'failed'],
  ['PartitionConfig', 'main', 'failed'],
  ['QOSMinGRES', 'main', 'failed'],
  ['PartitionTimeLimit', 'main', 'failed'],
  ['PartitionTimeLimit', 'main,debug', 'queued'],
  ['QOSMaxCpuPerUserLimit', 'main', 'queued'],
  ['ReqNodeNotAvail, Reserved for maintenance', 'main', 'queued'],
])('a job pending for %s in %s is %s, with that reason', async (reason, partition, status) => {
  const { cluster, backend } = setUp();
  const attempt = await started(backend, cluster.order('t'));
  cluster.says('squeue', row(9, 'PENDING', reason, partition));
  expect(await partsOf(backend, attempt)).toMatchObject([{ status, reason: expect.stringContaining(reason) }]);
});

test.each([
  ['within the limits, on nodes that are down', 3, '2-3', 'queued'],
  ['above the limit', 4, '2-3', 'failed'],
  ['below the limit', 1, '2-3', 'failed'],
  ["above the partition's size", 5, '1-infinite', 'failed'],
  ['in a partition that cannot be read', 5, undefined, 'queued'],
])('a job pending for PartitionNodeLimit %s', async (_, nodes, sizes, status) => {
  const { cluster, backend } = setUp();
  const attempt = await started(backend, cluster.order('t'));
  const down = [1, 2, 3, 4].map((i) => `mapek|n${i}|main*|up|0/0/32/32|64000|(null)|infinite|${sizes}|(null)\n`);
  cluster.says('sinfo', down.join(''), sizes ? 0 : 1);
  cluster.says('squeue', row(9, 'PENDING', 'PartitionNodeLimit', 'main', { nodes }));
  const reason = expect.stringContaining('PartitionNodeLimit');
  expect(await partsOf(backend, attempt)).toMatchObject([{ status, reason }]);
});

test.each([
  ['that the database lacks', 'closed', 'failed'],
  ['that is valid only in another partition', 'chem', 'failed', ['sacctmgr', 'chem|debug|||||||||||\n']],
  ['that slurmctld has yet to load', 'chem', 'queued'],
  ['while the database is down', 'closed', 'queued', ['sacctmgr', 'Connection refused', 1]],
  ['at a site that needs none', '(null)', 'queued', ['scontrol', 'AccountingStorageEnforce = none\n']],
])('a job pending for InvalidAccount, with an account %s', async (_, account, status, answer) => {
  const { cluster, backend } = setUp();
  const attempt = await started(backend, cluster.order('t'));
  if (answer) cluster.says(...answer);
  cluster.says('squeue', row(9, 'PENDING', 'InvalidAccount', 'main', { account }));
  const reason = expect.stringContaining('InvalidAccount');
  expect(await partsOf(backend, attempt)).toMatchObject([{ status, reason }]);
});

test.each([
  [{}, 64_000, true],
  [{}, 1, false],
  [{ requestMemory: false }, 64_000, false],
])('with the options %j and nodes of %i MiB, asking for memory is %s', async (options, memoryMib, asks) => {
  const { cluster, backend } = setUp(options, { memoryMib });
  await backend.start(cluster.order('t', { memoryGib: 1 }));
  expect(cluster.calls('sbatch')[0].includes('--mem=')).toBe(asks);
});

test('a study larger than the submit limit is submitted in pieces, and a cancel ends the rest', async () => {
  const { cluster, backend } = setUp({ account: 'physics' });
  const allow = (calls) =>
    cluster.script(
      'sbatch',
      `n=$(wc -l <"$0.calls"); [ $n -le ${calls} ] && echo $n || { echo AssocMaxSubmitJobLimit >&2; exit 1; }`,
    );
  const order = cluster.order('t', { parts: parts(6) });
  allow(0);
  await expect(backend.start(order)).rejects.toThrow(QuotaError);
  allow(2);
  const attempt = await started(backend, order);
  expect(attempt.handle).toMatchObject({ ids: ['2'], arraySize: 2 });

  allow(4);
  const [report] = await backend.poll([attempt]);
  expect(report.handle.ids).toEqual(['2', '4']);
  expect(report.parts.at(-1)).toEqual({
    index: 5,
    status: 'queued',
    reason: expect.stringContaining('AssocMaxSubmit'),
  });

  attempt.handle = report.handle;
  allow(99);
  await backend.cancel(attempt);
  expect((await partsOf(backend, attempt)).map(({ status }) => status)).toEqual(Array(6).fill('cancelled'));
  expect(cluster.calls('sbatch')).toHaveLength(5);
});

test('a job that a sibling cluster runs is not ended by its revoked copy', async () => {
  const { cluster, backend } = setUp();
  const attempt = await started(backend, cluster.order('t'));
  cluster.says('squeue', row(9, 'REVOKED'));
  cluster.says('sacct', 'JobID|JobName|State\n9|t|REVOKED');
  expect(await partsOf(backend, attempt)).toMatchObject([{ status: 'unknown' }]);
});

test("a peak that only Slurm's samples saw is a lower bound for a short run", async () => {
  const { cluster, backend } = setUp();
  const attempt = await started(backend, cluster.order('t'));
  cluster.says('sacct', 'JobID|JobName|State|ElapsedRaw|MaxRSS\n9|t|TIMEOUT|36|\n9.0|x|CANCELLED|36|16M');
  expect(await partsOf(backend, attempt)).toMatchObject([{ peakMemoryGib: 1 / 64, peakIsLowerBound: true }]);
});

test("a cancelled job that left no outcome has the scheduler's runtime and cores, so that it counts as usage", async () => {
  const { cluster, backend } = setUp();
  const attempt = await started(backend, cluster.order('t'));
  await backend.cancel(attempt);
  cluster.says('squeue', row(9, 'CANCELLED', 'None', 'main|32'));
  expect(await partsOf(backend, attempt)).toEqual([
    { index: 0, status: 'cancelled', runtimeS: 5, allocatedCores: 32, transferS: 0 },
  ]);
});

test.each([
  ['is left alone', () => {}, undefined],
  ['grows', (path) => (writeFileSync(path, 'longer'), utimesSync(path, 1000.25, 1000.25)), 'has changed'],
  ['is rewritten within the second', (path) => utimesSync(path, 1000.5, 1000.5), 'has changed'],
  ['is replaced by an older file', (path) => utimesSync(path, 900, 900), 'has changed'],
  ['is deleted', (path) => rmSync(path), 'has been deleted'],
])(
  'a job runs on a linked input only as it was submitted: one that %s while the job is queued',
  async (_, change, problem) => {
    const { cluster, backend } = setUp();
    const inputs = ['a', "it's $(b)", 'c'].map((name) => {
      const source = join(cluster.folder, name);
      writeFileSync(source, 'old');
      if (name !== 'a') utimesSync(source, 1000.25, 1000.25);
      return { name, source, bytes: 3, modifiedMs: statSync(source).mtimeMs };
    });
    const attempt = await started(backend, cluster.order('t', { parts: [{ index: 0, command: ['true'], inputs }] }));
    change(inputs[1].source);
    cluster.run(attempt.order, '9');
    expect(await partsOf(backend, attempt)).toMatchObject([
      problem
        ? { status: 'failed', reason: expect.stringContaining(`the input ${inputs[1].source} ${problem}`) }
        : { status: 'succeeded' },
    ]);
  },
);

test("the job's name and comment show the application and the owner as text", async () => {
  const { cluster, backend } = setUp();
  await backend.start(cluster.order('t', { name: 'a.b|$(c) é', owner: 'ada@x.org,--y' }));
  expect(cluster.calls('sbatch')[0]).toContain('--job-name=t.a%2Eb%7C%24%28c%29%20%C3%A9.ada%40x.org%2C--y ');
  expect(cluster.calls('sbatch')[0]).toContain('--comment={"application":"a.b\\u007c$(c) é","owner":"ada@x.org,--y"} ');
});

test("an owner's account overrides the resource's, and its time limit holds", async () => {
  const accounts = { ada: { account: 'physics' }, eve: { partition: 'debug' } };
  const { cluster, backend } = setUp({ forOwner: async (owner) => accounts[owner], flags: ['--account=chem'] });
  const start = (owner) => backend.start(cluster.order(owner, { owner, timeLimitS: 48 * HOUR_S }));
  await start('ada');
  await start('bob');
  expect(cluster.calls('sbatch')).toEqual([
    expect.stringMatching(/^--account=physics .*--time=0-12:00:00 --comment/),
    expect.stringMatching(/^--account=chem .*--time=2-00:00:00 --comment/),
  ]);
  await expect(start('eve')).rejects.toThrow(RefusedError);
});

test('a limit on core-minutes shortens the time limit of a wide job', async () => {
  const { cluster, backend } = setUp({ account: 'physics' });
  await backend.start(cluster.order('t', { vcpus: 8, timeLimitS: 12 * HOUR_S }));
  expect(cluster.calls('sbatch')[0]).toContain('--time=0-03:00:00');
});
