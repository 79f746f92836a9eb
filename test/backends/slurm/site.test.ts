// What production sites do that a cluster of one's own does not.
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { slurm } from 'mapek/slurm';
import { BackendHarness } from 'mapek/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { controllerIn } from '../../support/cluster-cycle.js';
import { processesIn } from '../../support/processes.js';
import { scratch } from '../../support/scratch.js';
import { ssh } from '../../support/ssh.js';

const run = (program, ...args) => execFileSync(program, args).toString().trim();
const harnessWith = (options, check) => () =>
  BackendHarness.run({ create: () => slurm({ lagS: 10, ...options }).backends[0] }, check);
const resourceWith = (options, parameters) => ({ name: 'cluster', backend: 'slurm', options, parameters });
const untilPrinting = (harness, attempt) =>
  harness.until(
    attempt,
    async ([{ status }]) =>
      status === 'running' && harness.backend.logs(attempt, { part: 0, stream: 'stdout', mostBytes: 9 }),
  );

test('a first job runs under a QOS with a shorter limit than its partition, and sacct shows whose it is', async () => {
  const forOwner = (owner) => (owner === 'ada@example.org' ? { account: 'chem', qos: 'strict' } : undefined);
  const controller = await controllerIn(scratch(), [slurm({ ssh, pollS: 0.5, forOwner })]);
  const job = { application: { name: 'blast | $(id)', command: ['true'] }, resources: [resourceWith({})] };
  const records = ['ada@example.org', 'bob'].map(async (owner) => {
    const { status, reason, attempts } = await controller.wait((await controller.submit(job, { owner })).id);
    expect(status, reason).toBe('succeeded');
    const rows = run('sacct', '-XnP', '--format=JobName,Account,QOS,Timelimit,Comment').split('\n');
    return rows
      .find((row) => row.startsWith(attempts[0].token))
      .slice(attempts[0].token.length)
      .split('|');
  });
  const [ada, bob] = await Promise.all(records);
  expect(ada.slice(0, 4)).toEqual(['.blast%20%7C%20%24%28id%29.ada%40example.org', 'chem', 'strict', '01:00:00']);
  expect(JSON.parse(ada[4])).toEqual({ application: 'blast | $(id)', owner: 'ada@example.org' });
  expect(bob.slice(1, 4)).toEqual(['root', 'normal', '2-00:00:00']);
});

test('a pending job fails when its account is deleted', async () => {
  run('sacctmgr', '-i', 'add', 'account', 'closing');
  run('sacctmgr', '-i', 'add', 'user', 'root', 'account=closing');
  await harnessWith({ account: 'closing', flags: ['--begin=now+3600'] }, async (harness) => {
    const attempt = await harness.start(harness.order('true'));
    run('sacctmgr', '-i', 'delete', 'user', 'root', 'account=closing');
    const reason = expect.stringContaining('InvalidAccount');
    expect(await harness.finish(attempt)).toMatchObject([{ status: 'failed', reason }]);
  })();
});

describe.concurrent('a site', () => {
  test.for([
    ['QOSMaxWallDurationPerJobLimit', { flags: ['--time=3-0'] }],
    ['QOSMinCpuNotSatisfied', { qos: 'wide' }],
    ['PartitionTimeLimit', { partition: 'short', flags: ['--time=60'] }],
    ['PartitionNodeLimit', { partition: 'large' }],
  ])('ends a job that is pending for %s', ([reason, options]) =>
    harnessWith(options, async (harness) => {
      const attempt = await harness.start(harness.order('true'));
      expect(await harness.finish(attempt)).toMatchObject([
        { status: 'failed', reason: expect.stringContaining(reason) },
      ]);
      await harness.release(attempt.order, attempt.handle);
      expect(run('squeue', '-h', '-j', attempt.handle.ids[0])).toBe('');
    })(),
  );

  test(
    'says why a job waits',
    harnessWith({ partition: 'retired' }, async (harness) => {
      await harness.until(await harness.start(harness.order('true')), ([{ reason }]) => reason === 'PartitionDown');
    }),
  );

  test(
    'takes a study that is larger than its submit limit in pieces',
    harnessWith({ qos: 'few' }, async (harness) => {
      const parts = Array.from({ length: 9 }, (_, index) => ({ index, command: ['sleep', '2'], inputs: [] }));
      const attempt = await harness.start(harness.order('', { parts }));
      expect(attempt.handle.ids.length).toBeLessThan(5);
      expect((await harness.finish(attempt)).map(({ status }) => status)).toEqual(Array(9).fill('succeeded'));
    }),
  );

  test(
    'has `module` in set-up lines, though its profile skips that inside a job',
    harnessWith({}, async (harness) => {
      const order = harness.order('echo $LOADEDMODULES $SLURM_NODELIST');
      order.resource.setup = ['module load solver'];
      await harness.complete(order);
      expect(await harness.read(order, 'part-0/stdout')).toMatch(/^solver node\d\n$/);
    }),
  );

  test(
    "has the peak of a short MPI job count as a lower bound, since only Slurm's samples see the ranks",
    harnessWith({ flags: ['--acctg-freq=task=1'] }, async (harness) => {
      expect(await harness.complete(harness.order('sleep 4', { launch: 'mpi' }))).toMatchObject([
        { peakIsLowerBound: true },
      ]);
    }),
  );

  test(
    'suspends a job, which costs it no time',
    harnessWith({}, async (harness) => {
      const attempt = await harness.start(harness.order('echo up; sleep 5', { timeLimitS: 10 }));
      await untilPrinting(harness, attempt);
      run('scontrol', 'suspend', attempt.handle.ids[0]);
      await sleep(12_000);
      run('scontrol', 'resume', attempt.handle.ids[0]);
      const [part] = await harness.finish(attempt);
      expect(part.status).toBe('succeeded');
      expect(part.runtimeS).toBeLessThan(10);
    }),
  );

  test.for([{ clusters: 'north' }, { flags: ['-M', 'north'] }])(
    'runs and cancels jobs on a second cluster, which has no memory configured, with %j',
    (options) =>
      harnessWith({ ssh, ...options }, async (harness) => {
        const order = harness.order('echo $SLURM_CLUSTER_NAME', { memoryGib: 1 });
        expect(await harness.complete(order)).toMatchObject([{ status: 'succeeded', waitS: expect.any(Number) }]);
        expect(await harness.read(order, 'part-0/stdout')).toBe('north\n');
        const attempt = await harness.start(harness.order('echo up; sleep 600'));
        await untilPrinting(harness, attempt);
        await harness.backend.cancel(attempt);
        expect(await harness.finish(attempt)).toMatchObject([{ status: 'cancelled' }]);
        expect(run('squeue', '-M', 'north', '-h', '-o', '%j')).not.toContain(attempt.order.token);
      })(),
  );

  test.for([process.env.MAPEK_TEST_IMAGE_FILE, 'localhost/tiny'])(
    'runs and cancels a job in the container %s',
    (container) =>
      harnessWith({ ssh }, async (harness) => {
        const parts = [
          { index: 0, command: ['sh', '-c', 'cat /etc/image in >out'], inputs: [await harness.input('in', 'x')] },
        ];
        const order = harness.order('', { container, parts, outputs: ['out'] });
        expect(await harness.complete(order)).toMatchObject([{ status: 'succeeded' }]);
        expect(await harness.read(order, 'part-0/work/out')).toBe('tiny\nx');

        const attempt = await harness.start(harness.order('echo up; sleep 600; :', { container }));
        await untilPrinting(harness, attempt);
        expect(processesIn(attempt.order)).not.toEqual([]);
        await harness.backend.cancel(attempt);
        expect(await harness.finish(attempt)).toMatchObject([{ status: 'cancelled' }]);
        await vi.waitFor(() => expect(processesIn(attempt.order)).toEqual([]), 30_000);
      })(),
  );

  test.for([
    [{ partition: 'retired' }, {}, 'is in the state down'],
    [{ partition: 'large' }, { nodes: 1 }, 'only jobs of 3 nodes or more'],
    [{ partition: 'short' }, { nodes: 3 }, 'at most 2 nodes'],
    [{ qos: 'closed' }, {}, 'allows no jobs'],
    [{ qos: 'wide' }, { vcpus: 2 }, 'only jobs of 4 cores or more'],
    [{ account: 'spent' }, {}, 'has 600 core-minutes left, and a first run needs 2880'],
    [{ account: 'spent', qos: 'strict' }, {}, undefined],
    [{ qos: 'rationed' }, {}, 'has 60 core-minutes left'],
    [{ qos: 'nope' }, {}, 'Invalid qos'],
    [{ constraint: 'quantum' }, {}, 'meets the constraint'],
    [{ flags: ['--time=3-0'] }, {}, 'more time than the site allows'],
    [{ partition: 'large' }, { nodes: { min: 1, max: 4 } }, undefined],
    [{ qos: 'strict' }, {}, undefined],
    [{ clusters: 'north' }, { memoryGib: 1 }, undefined],
  ])('with %j and %j has doctor find: %s', async ([options, parameters, fault]) => {
    const findings = await slurm().backends[0].doctor([resourceWith(options, parameters)]);
    expect(findings.filter(({ ok }) => !ok)).toMatchObject(fault ? [{ what: expect.stringContaining(fault) }] : []);
  });
});

test('jobs beyond the submit limit wait with its name, and then run', async () => {
  const folder = scratch();
  const controller = await controllerIn(folder, [slurm({ qos: 'few', pollS: 0.5 })]);
  const command = ['sh', '-c', 'until [ -e "$0" ]; do sleep 0.5; done', `${folder}/go`];
  const job = { application: { name: 'many', command }, resources: [resourceWith({})] };
  const jobs = await Promise.all(Array.from({ length: 5 }, () => controller.submit(job)));
  const reasons = async () => (await controller.jobs()).map(({ reason }) => reason).join();
  await expect.poll(reasons, { timeout: 60_000 }).toContain('QOSMaxSubmitJobPerUserLimit');
  run('touch', `${folder}/go`);
  for (const { id } of jobs) expect(await controller.wait(id)).toMatchObject({ status: 'succeeded', attempts: [{}] });
});

test(
  'each rank of an MPI job gets a container',
  harnessWith({}, async (harness) => {
    const container = process.env.MAPEK_TEST_IMAGE_FILE;
    const order = harness.order('echo $(cat /etc/image) $SLURM_PROCID', { container, launch: 'mpi', nodes: 2 });
    await harness.complete(order);
    expect((await harness.read(order, 'part-0/stdout')).trim().split('\n').sort()).toEqual(['tiny 0', 'tiny 1']);
  }),
);

test(
  'an MPI job that is preempted with a grace time is lost, and so runs again',
  harnessWith({ partition: 'scavenge' }, async (harness) => {
    const attempt = await harness.start(harness.order('echo up; sleep 600', { launch: 'mpi', vcpus: 2 }));
    await untilPrinting(harness, attempt);
    run('sbatch', '--partition=urgent', '--ntasks=8', '--output=/dev/null', '--wrap=true');
    expect(await harness.finish(attempt)).toMatchObject([{ status: 'lost', reason: 'PREEMPTED' }]);
  }),
);

test(
  'in a federation, a job that starts on a sibling is followed there',
  harnessWith({}, async (harness) => {
    run('sacctmgr', '-i', 'add', 'federation', 'both', 'clusters=full,north');
    run('scontrol', 'update', 'partition=batch', 'state=down');
    onTestFinished(() => {
      run('scontrol', 'update', 'partition=batch', 'state=up');
      run('sacctmgr', '-i', 'delete', 'federation', 'both');
    });
    await expect.poll(() => run('scontrol', 'show', 'federation'), { timeout: 30_000 }).toContain('north');
    const attempt = await harness.start(harness.order('echo $SLURM_CLUSTER_NAME; until [ -e go ]; do sleep 0.2; done'));
    await untilPrinting(harness, attempt);
    run('touch', `${attempt.order.folder}/part-0/work/go`);
    expect(await harness.finish(attempt)).toMatchObject([{ status: 'succeeded' }]);
    expect(await harness.read(attempt.order, 'part-0/stdout')).toBe('north\n');
  }),
);
