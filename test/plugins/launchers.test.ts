import { once } from 'node:events';
import { createServer } from 'node:http';
import { createController } from 'mapek';
import { hadoop } from 'mapek/hadoop';
import { spark } from 'mapek/spark';
import { describe, expect, onTestFinished, test } from 'vitest';
import { scratch } from '../support/scratch.js';

const wrapped = (plugin, command, settings, parameters = {}) =>
  plugin.launchers[0].wrap(command.split(' '), settings, parameters).join(' ');
const jobOf = (launch, parameters, more = {}) => ({
  application: { name: 'count', launch, command: ['count.jar'] },
  environments: [{ name: launch, parameters }],
  resources: [{ name: 'cluster' }],
  ...more,
});

async function planWith(plugin, job) {
  const controller = await createController({ knowledge: ':memory:', plugins: [plugin] });
  return controller.plan(job).finally(() => controller.close());
}

async function findingsWith(plugin, ...jobs) {
  const controller = await createController({ knowledge: ':memory:', plugins: [plugin] });
  const findings = await controller.doctor(jobs).finally(() => controller.close());
  return findings.filter(({ backend }) => backend !== 'local');
}

/** Serves `answer(url)`, which gives a status and a body, and returns the address. */
async function serve(answer) {
  const server = createServer((request, response) => {
    const [status, body] = answer(new URL(request.url, 'http://host'));
    response.writeHead(status).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

describe('Spark', () => {
  test('short and full names become --conf, before the application', () => {
    const settings = { executors: 3, executorCores: 2, executorMemoryGib: 1.5, 'spark.speculation': true, note: 1 };
    expect(wrapped(spark(), 'app.py --conf x', settings)).toBe(
      'spark-submit --conf spark.executor.instances=3 --conf spark.executor.cores=2 --conf spark.executor.memory=1536m' +
        ' --conf spark.speculation=true --conf spark.cores.max=6 --conf spark.dynamicAllocation.enabled=false app.py --conf x',
    );
  });

  test('a command may name its own spark-submit, and the master may hold parameters', () => {
    const plugin = spark({ master: 'local[${vcpus}]', aliases: { codec: 'spark.io.compression.codec' } });
    expect(wrapped(plugin, '/opt/spark-submit app.py', { codec: 'zstd' }, { vcpus: 4 })).toBe(
      '/opt/spark-submit --master local[4] --conf spark.io.compression.codec=zstd app.py',
    );
  });

  test('a misspelt name is an error, and one that a formula reads is not', async () => {
    await expect(planWith(spark(), jobOf('spark', { executorCore: 2 }))).rejects.toThrow(
      'did you mean "executorCores"?',
    );
    const { ranked } = await planWith(
      spark(),
      jobOf('spark', { waves: { values: [1, 2] }, parallelism: { formula: '8 * waves' } }),
    );
    expect(ranked).toHaveLength(2);
  });

  test('executors that the live workers cannot start are rejected', async () => {
    const worker = { cores: 8, memory: 8192 };
    const masterUi = await serve(() => [
      200,
      {
        workers: [
          { ...worker, state: 'ALIVE' },
          { ...worker, state: 'DEAD' },
        ],
      },
    ]);
    const { ranked } = await planWith(
      spark({ masterUi }),
      jobOf('spark', { executors: { min: 1, max: 4 }, executorMemoryGib: 3 }),
    );
    expect(ranked.map(({ configuration }) => configuration.parameters.executors).sort()).toEqual([1, 2]);
  });

  test('a standby master is no empty cluster, and the active one is asked as well', async () => {
    const standby = await serve(() => [200, { status: 'STANDBY', workers: [] }]);
    const active = await serve(() => [200, { status: 'ALIVE', workers: [{ state: 'ALIVE', cores: 2, memory: 8192 }] }]);
    const job = jobOf('spark', { executors: { min: 1, max: 4 } });
    expect((await planWith(spark({ masterUi: standby }), job)).best.deferred).toBeUndefined();
    expect((await planWith(spark({ masterUi: [standby, active] }), job)).ranked).toHaveLength(2);
  });

  test('cluster mode is refused except on YARN, and is never taken from the defaults of the site', async () => {
    const job = (...args) => jobOf('spark', {}, { application: { name: 'a', launch: 'spark', command: args } });
    const standalone = spark({ master: 'spark://master:7077' });
    for (const option of [
      ['--deploy-mode', 'cluster'],
      ['--deploy-mode=cluster'],
      ['-c', 'spark.submit.deployMode=cluster'],
    ]) {
      await expect(planWith(standalone, job('--verbose', ...option, 'a.jar'))).rejects.toThrow('Use client mode');
      expect((await planWith(spark({ master: 'yarn' }), job(...option, 'a.jar'))).ranked).toHaveLength(1);
    }
    expect((await planWith(standalone, job('a.jar', '--deploy-mode', 'cluster'))).ranked).toHaveLength(1);
    const run = { jobId: 'j', attempt: 1, part: 0 };
    expect(standalone.launchers[0].wrap(['a.jar'], {}, {}, run)).toContain('spark.submit.deployMode=client');
    const onYarn = spark({ master: 'yarn' }).launchers[0].wrap(['--deploy-mode', 'cluster', 'a.jar'], {}, {}, run);
    expect(onYarn).toEqual(expect.arrayContaining(['mapek-yarn', 'spark.yarn.tags=mapek-j-0']));
  });

  test.each([
    [{}, { executors: 6, executorCores: 4, executorMemoryGib: 10, parallelism: 48 }],
    [{ executorCores: 2 }, { executors: 12, executorMemoryGib: 5 }],
    [
      { executors: 3, parallelism: 7 },
      { executorCores: 8, executorMemoryGib: 20, parallelism: 7 },
    ],
  ])('on 3 nodes of 8 cores and 24 GiB, a cluster of its own completes %j', async (given, derived) => {
    const resources = [{ name: 'r', parameters: { nodes: 3, vcpus: 8, memoryGib: 24 } }];
    const { best } = await planWith(spark({ startCluster: true }), jobOf('spark', given, { resources }));
    expect(best.configuration.parameters).toMatchObject(derived);
  });

  test('the doctor finds a master with no worker, and an address that is no master', async () => {
    for (const [body, what] of [
      [{ workers: [] }, 'no worker is alive'],
      ['<html>', 'not in the expected form'],
    ]) {
      expect(await findingsWith(spark({ masterUi: await serve(() => [200, body]) }))).toMatchObject([
        { ok: false, what: expect.stringContaining(what), fix: expect.stringContaining('masterUi') },
      ]);
    }
  });
});

describe('Hadoop', () => {
  test.each([
    ['count.jar org.x.Count in out', 'hadoop jar count.jar org.x.Count * in out'],
    ['yarn jar count.jar /in /out', 'yarn jar count.jar * /in /out'],
    ['hadoop --config c jar examples.jar wordcount in', 'hadoop --config c jar examples.jar wordcount * in'],
    ['mapred streaming -input in', 'mapred streaming * -input in'],
    ['count.jar @options in out', 'hadoop jar count.jar * in out'],
    ['mosys --out x', 'mosys * --out x'],
  ])('the options of %j go where Hadoop reads them', (command, expected) => {
    expect(wrapped(hadoop(), command, { compress: true, mapMemoryGib: 2 })).toBe(
      expected.replace('*', '-D mapreduce.map.output.compress=true -D mapreduce.map.memory.mb=2048'),
    );
  });

  test("slots are for each node, and come from the nodes' cores unless one node is only the client", async () => {
    const resources = [{ name: 'r', parameters: { nodes: 8, vcpus: 8 } }];
    const { parameters } = (await planWith(hadoop(), jobOf('hadoop', {}, { resources }))).best.configuration;
    expect(wrapped(hadoop(), 'a.jar', {}, parameters)).toBe(
      'hadoop jar a.jar -D mapreduce.job.running.map.limit=64 -D mapreduce.job.running.reduce.limit=32',
    );
    expect(wrapped(hadoop(), 'a.jar', { mapSlots: 2 }, parameters)).toContain('map.limit=16');
    expect(wrapped(hadoop(), 'a.jar', {}, { ...parameters, nodes: 1 })).toBe('hadoop jar a.jar');
  });

  test("the site's files fix final properties, bound containers and describe the store", async () => {
    const site = (...properties) =>
      `<?xml version="1.0"?><?xml-stylesheet href="configuration.xsl"?><configuration>${properties
        .map(
          ([name, value, final = false]) =>
            `<property><name> ${name} </name><value>${value}</value><final>${final}</final></property>`,
        )
        .join('')}</configuration>`;
    const configFolder = scratch({
      'core-site.xml': site(['most', 4096], ['mapreduce.map.output.compress', true, true]),
      'hdfs-site.xml': site(['dfs.blocksize', '256m'], ['dfs.replication', 2]),
      'mapred-site.xml': site(['mapreduce.map.output.compress', false]),
      'yarn-site.xml': site(['yarn.scheduler.maximum-allocation-mb', '${most}']),
    });
    const parameters = { compress: { values: [true, false] }, mapMemoryGib: { values: [4, 8] } };
    const job = jobOf('hadoop', parameters, { storage: [{ name: 'hdfs', parameters: { replication: 5 } }] });
    expect((await planWith(hadoop({ configFolder }), job)).ranked).toMatchObject([
      { configuration: { parameters: { compress: true, mapMemoryGib: 4, blockMb: 256, replication: 5 } } },
    ]);
  });
});

describe('HDFS', () => {
  const storing = (path) => jobOf('hadoop', {}, { storage: [{ name: 'hdfs', extensions: { path } }] });
  const refusal = (status, exception) => [status, { RemoteException: { exception, message: 'token hunter2' } }];
  const entry = (pathSuffix, type, length = 0, blockSize = 0, replication = 0) => ({
    pathSuffix,
    type,
    length,
    blockSize,
    replication,
  });
  const page = (...FileStatus) => [
    200,
    { DirectoryListing: { partialListing: { FileStatuses: { FileStatus } }, remainingEntries: 0 } },
  ];
  const ANSWERS = {
    'GETFILESTATUS /': [200, { FileStatus: entry('', 'DIRECTORY') }],
    'GETCONTENTSUMMARY /my%20logs%3F': [200, { ContentSummary: { length: 5e12, fileCount: 700, spaceConsumed: 1e13 } }],
    'LISTSTATUS_BATCH /my%20logs%3F': page(entry('_SUCCESS', 'FILE', 0, 1, 1), entry('day=1', 'DIRECTORY')),
    'LISTSTATUS_BATCH /my%20logs%3F/day%3D1': page(
      entry('a', 'FILE', 9, 2 ** 20, 1),
      entry('b', 'FILE', 1e9, 2 ** 27, 2),
    ),
  };
  const nameNode = () =>
    serve(({ pathname, searchParams }) => {
      if (searchParams.get('delegation') !== 'hunter2') return refusal(401, 'SecurityException');
      return (
        ANSWERS[`${searchParams.get('op')} ${pathname.replace('/webhdfs/v1', '')}`] ??
        refusal(404, 'FileNotFoundException')
      );
    });

  test('size, block size and replication come from the active name node', async () => {
    const url = [await serve(() => refusal(403, 'StandbyException')), await nameNode()];
    const { best } = await planWith(hadoop({ webhdfs: { url, token: 'hunter2' } }), storing('hdfs://prod/my logs?/'));
    expect(best.configuration.parameters).toMatchObject({
      inputBytes: 5e12,
      inputFiles: 700,
      blockMb: 128,
      replication: 2,
    });
  });

  test('a missing path does not stop the plan, which shows the cause and not the token', async () => {
    const plan = JSON.stringify(
      await planWith(hadoop({ webhdfs: { url: await nameNode(), token: 'hunter2' } }), storing('/gone')),
    );
    expect(plan).toContain('/webhdfs/v1/gone: status 404 FileNotFoundException');
    expect(plan).not.toContain('hunter2');
  });

  test('the doctor names a wrong folder, token or path, and shows no token', async () => {
    const url = await nameNode();
    const plugin = (token) => hadoop({ configFolder: scratch(), webhdfs: { url, token } });
    const findings = await findingsWith(plugin('hunter2'), storing(['/my logs?', '/gone']));
    expect(findings).toMatchObject([
      { ok: false, what: expect.stringContaining('holds none of core-site.xml') },
      { ok: true, what: `the name node: ${url}` },
      { ok: true, what: '/my logs?: 700 files' },
      { ok: false, what: expect.stringContaining('FileNotFoundException') },
    ]);
    expect(JSON.stringify(findings)).not.toContain('hunter2');
    expect((await findingsWith(plugin('old'))).at(-1)).toMatchObject({ what: expect.stringContaining('401') });
  });

  test.each(['logs', '/../../jmx', 7])('the path %j is refused', async (path) => {
    await expect(planWith(hadoop({ webhdfs: { url: await nameNode() } }), storing(path))).rejects.toThrow(/path/);
  });
});
