import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, lstatSync } from 'node:fs';
import { join } from 'node:path';
import { NoCapacityError, RefusedError } from 'mapek';
import { slurm } from 'mapek/slurm';
import { backendSuite, BackendHarness } from 'mapek/testing';
import { describe, expect, test } from 'vitest';
import { remoteHome, ssh } from '../../support/ssh.js';

const plain = { prepare: [`export SLURM_CONF=${process.env.MAPEK_TEST_PLAIN_SLURM}`] };
const backendOf = (options) => slurm({ lagS: 10, ...options }).backends[0];
const harnessWith = (options, check) => () => BackendHarness.run({ create: () => backendOf(options) }, check);
const resourceWith = (options) => ({ name: 'cluster', backend: 'slurm', options });
const running = (harness, attempt) => harness.until(attempt, ([part]) => part.status === 'running');

// It comes first, as Slurm looks at time limits only twice a minute.
test.concurrent(
  'a job that Slurm ends at a limit that was shortened timed out',
  harnessWith({ ssh }, async (harness) => {
    const attempt = await harness.start(harness.order('sleep 600', { timeLimitS: 600 }));
    await running(harness, attempt);
    execFileSync('scontrol', ['update', `job=${attempt.handle.ids[0]}`, 'EndTime=now+2']);
    expect(await harness.finish(attempt)).toMatchObject([{ status: 'timeout', reason: 'TIMEOUT' }]);
  }),
);

describe.concurrent.each([
  ['over SSH, with accounting', { ssh, folder: '100% of my %jobs' }],
  ['on this host, without accounting', plain],
])('%s', (_, options) => {
  for (const { name, run } of backendSuite({ create: () => backendOf(options) })) test(name, run);

  test(
    'a job over its memory is told from a failure',
    harnessWith(options, async (harness) => {
      const command = [process.execPath, '-e', 'globalThis.kept = Buffer.alloc(4e8, 1); setTimeout(() => {}, 6e4)'];
      // Without control groups, Slurm kills only when it takes a sample.
      const resource = resourceWith({ flags: ['--acctg-freq=task=1'] });
      const [part] = await harness.complete(
        harness.order('', { resource, memoryGib: 0.2, parts: [{ index: 0, command, inputs: [] }] }),
      );
      expect(part.status).toBe('out-of-memory');
    }),
  );
});

describe.concurrent('Slurm', () => {
  test(
    'memory, CPU time, wait and transfer are measured',
    harnessWith({ ssh }, async (harness) => {
      const command = [
        process.execPath,
        '-e',
        'globalThis.kept = Buffer.alloc(2 ** 28, 1); setTimeout(() => {}, 3000)',
      ];
      const order = harness.order('', { memoryGib: 1, parts: [{ index: 0, command, inputs: [] }] });
      const attempt = await harness.start(order);
      const [part] = await harness.finish(attempt);
      expect(part.peakMemoryGib).toBeGreaterThan(0.25);
      expect(part.peakMemoryGib).toBeLessThan(0.4);
      expect(part.peakIsLowerBound).toBeUndefined();
      expect(part.cpuS).toBeGreaterThan(0);
      expect(part.waitS).toBeLessThan(60);
      expect(part.transferS).toBeGreaterThan(0);

      await harness.backend.release(order, attempt.handle);
      expect(existsSync(join(remoteHome, '.mapek/attempts', order.token))).toBe(false);
      await expect(harness.backend.start(order)).rejects.toThrow(/is over/);
    }),
  );

  test(
    'the request reaches the scheduler, and a shared input is not copied',
    harnessWith({ partition: 'short' }, async (harness) => {
      const script = 'scontrol -o show job $SLURM_JOB_ID; uniq -c "$MAPEK_HOSTFILE"';
      const parts = [{ index: 0, command: ['sh', '-c', script], inputs: [await harness.input('data', 'x')] }];
      const resource = resourceWith({ gpuType: 'demo', flags: ['--comment=a b'] });
      const order = harness.order('', {
        parts,
        resource,
        nodes: 2,
        vcpus: 3,
        gpus: 2,
        memoryGib: 1.5,
        timeLimitS: 600,
      });
      await harness.complete(order);
      const shown = await harness.read(order, 'part-0/stdout');
      for (const fact of [
        'Partition=short',
        'NumCPUs=6',
        'gpu:demo:2',
        'MinMemoryNode=1.50G',
        'TimeLimit=00:10:00',
        'Comment=a b',
        '3 node1',
        '3 node2',
      ]) {
        expect(shown).toContain(fact);
      }
      expect(lstatSync(join(order.folder, 'part-0/work/data')).isSymbolicLink()).toBe(true);
    }),
  );

  test(
    "a job sees none of the controller's secrets",
    harnessWith({}, async (harness) => {
      process.env.DATABASE_PASSWORD = 'hunter2';
      const order = harness.order('env');
      await harness.complete(order);
      expect(await harness.read(order, 'part-0/stdout')).toContain('MAPEK_PART=0');
      expect(await harness.read(order, 'part-0/stdout')).not.toContain('hunter2');
    }),
  );

  test(
    'a study larger than one array is sent as several',
    harnessWith({ ssh, arraySize: 2 }, async (harness) => {
      const parts = [1, 3, 4, 8, 9].map((index) => ({ index, command: ['sh', '-c', 'echo $MAPEK_PART'], inputs: [] }));
      const order = harness.order('', { parts });
      const attempt = await harness.start(order);
      expect((await harness.backend.start(order)).ids).toEqual(attempt.handle.ids);
      expect((await harness.finish(attempt)).map(({ status }) => status)).toEqual(Array(5).fill('succeeded'));
      for (const { index } of parts) expect(await harness.read(order, `part-${index}/stdout`)).toBe(`${index}\n`);
    }),
  );

  test(
    "an operator's scancel is a cancel, even if the program then exits with 0",
    harnessWith({ ssh }, async (harness) => {
      const attempt = await harness.start(harness.order('trap "exit 0" TERM; sleep 600 & wait'));
      await running(harness, attempt);
      execFileSync('scancel', attempt.handle.ids);
      expect(await harness.finish(attempt)).toMatchObject([{ status: 'cancelled', reason: 'CANCELLED by 0' }]);
    }),
  );

  test(
    'a wrong partition is refused, and a size that no node has is no capacity',
    harnessWith({ ssh }, async (harness) => {
      const start = (changes) => harness.start(harness.order('true', changes));
      await expect(start({ resource: resourceWith({ partition: 'nope' }) })).rejects.toThrow(RefusedError);
      await expect(start({ resource: resourceWith({ partiton: 'short' }) })).rejects.toThrow(
        /did you mean "partition"/,
      );
      for (const size of [{ memoryGib: 999 }, { gpus: 9 }]) await expect(start(size)).rejects.toThrow(NoCapacityError);
    }),
  );

  test(
    'capacity is that of the partition',
    harnessWith({ ssh }, async ({ backend }) => {
      const node = { vcpus: 8, memoryGib: 16, gpus: 2 };
      expect(await backend.capacity(resourceWith({}))).toMatchObject({
        ...node,
        nodes: 4,
        totalVcpus: 32,
        maxRuntimeS: 2 * 86_400,
      });
      expect(await backend.capacity(resourceWith({ partition: 'short' }))).toMatchObject({
        nodes: 2,
        maxRuntimeS: 1800,
      });
    }),
  );

  test('doctor says what is well and what to fix', async () => {
    const findings = async (options, ...resources) => {
      const backend = backendOf(options);
      return backend.doctor(resources).finally(() => backend.close());
    };
    expect((await findings({ ssh }, resourceWith({}))).map(({ ok }) => ok)).toEqual(Array(5).fill(true));
    expect(await findings(plain)).toContainEqual({ ok: true, what: expect.stringMatching(/accounting: is not kept/) });
    expect((await findings({ ssh }, resourceWith({ partition: 'shrot' }))).at(-1)).toMatchObject({
      ok: false,
      what: expect.stringContaining('did you mean "short"?'),
    });
    expect(await findings({ ssh: { ...ssh, knownHostsFile: '/dev/null' } })).toMatchObject([
      { ok: false, fix: expect.stringContaining('known_hosts') },
    ]);
  });
});

describe('a node that goes down', () => {
  test(
    'loses its job',
    harnessWith({ ssh }, async (harness) => {
      const attempt = await harness.start(
        harness.order('sleep 600', { resource: resourceWith({ flags: ['--nodelist=node4'] }) }),
      );
      await running(harness, attempt);
      execFileSync('scontrol', ['update', 'node=node4', 'state=down', 'reason=test']);
      // This is refused if the node has already registered again, which also returns it to service.
      spawnSync('scontrol', ['update', 'node=node4', 'state=resume']);
      expect(await harness.finish(attempt)).toMatchObject([{ status: 'lost', reason: 'NODE_FAIL' }]);
    }),
  );
});
