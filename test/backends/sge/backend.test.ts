import { execFileSync } from 'node:child_process';
import { NoCapacityError, RefusedError } from 'mapek';
import { QuotaError } from 'mapek/plugin';
import { sge } from 'mapek/sge';
import { backendSuite, BackendHarness } from 'mapek/testing';
import { describe, expect, test, vi } from 'vitest';
import { buildRanks, numbers } from '../../support/mpi.js';
import { processesIn } from '../../support/processes.js';
import { scratch } from '../../support/scratch.js';
import { ssh } from '../../support/ssh.js';

const remote = { ssh, prepare: ['. ./settings.sh'], folder: 'my $jobs: a,b' };
const backendOf = (options) => sge({ lagS: 30, ...options }).backends[0];
const harnessWith = (options, check) => () => BackendHarness.run({ create: () => backendOf(options) }, check);
const resourceWith = (options, parameters = {}) => ({ name: 'cluster', backend: 'sge', options, parameters });

describe.concurrent.each([
  ['over SSH', remote],
  ['on this host', {}],
])('%s', (_, options) => {
  for (const { name, run } of backendSuite({ create: () => backendOf(options) })) test(name, run);
});

describe.concurrent('Grid Engine', () => {
  test(
    'the request reaches the scheduler, counted as the site counts',
    harnessWith(remote, async (harness) => {
      const order = harness.order('qstat -j $JOB_ID; uniq -c "$MAPEK_HOSTFILE"', {
        vcpus: 4,
        memoryGib: 16,
        gpus: 2,
        timeLimitS: 8031,
      });
      const [part] = await harness.complete(order);
      const shown = await harness.read(order, 'part-0/stdout');
      for (const fact of ['h_vmem=4096M', 'gpu=2', 'h_rt=8031', 'smp range: 4', '4 testhost'])
        expect(shown).toContain(fact);
      expect(part.peakMemoryGib).toBeGreaterThan(0);
      expect(part.waitS).toBeLessThan(60);
    }),
  );

  test(
    'a job in error fails with the reason, and is removed from the queue',
    harnessWith(remote, async (harness) => {
      const order = harness.order('true', { resource: resourceWith({ flags: ['-i', '/no/such/file'] }) });
      const attempt = await harness.start(order);
      expect(await harness.finish(attempt)).toMatchObject([
        { status: 'failed', reason: expect.stringContaining('/no/such/file') },
      ]);
      expect(execFileSync('qstat', ['-xml']).toString()).toContain(order.token);
      await harness.backend.release(order, attempt.handle);
      expect(execFileSync('qstat', ['-xml']).toString()).not.toContain(order.token);
    }),
  );

  test(
    "an operator's qdel is a cancel, and ends a process that left the job's group",
    harnessWith(remote, async (harness) => {
      const attempt = await harness.start(harness.order('setsid sleep 600 & echo up; sleep 600'));
      await harness.until(attempt, () => harness.backend.logs(attempt, { part: 0, stream: 'stdout', mostBytes: 9 }));
      execFileSync('qdel', attempt.handle.ids);
      expect(await harness.finish(attempt)).toMatchObject([{ status: 'cancelled' }]);
      await vi.waitFor(() => expect(processesIn(attempt.order)).toEqual([]), 30_000);
    }),
  );

  test(
    'the accounts of many jobs are read at once',
    harnessWith({ arraySize: 1 }, async (harness) => {
      const parts = [0, 1, 2, 3, 4].map((index) => ({ index, command: ['true'], inputs: [] }));
      const attempt = await harness.start(harness.order('', { parts }));
      await expect
        .poll(() => execFileSync('qstat', ['-xml']).toString(), { timeout: 60_000, interval: 500 })
        .not.toContain(attempt.order.token);
      expect(await harness.finish(attempt)).toMatchObject(
        Array(5).fill({ status: 'succeeded', waitS: expect.any(Number) }),
      );
    }),
  );

  test(
    'a request that no queue can ever meet is turned away, and not left waiting',
    harnessWith(remote, async (harness) => {
      for (const size of [{ gpus: 9 }, { timeLimitS: 200_000 }, { vcpus: 64 }])
        await expect(harness.start(harness.order('true', size))).rejects.toThrow(NoCapacityError);
    }),
  );

  test(
    "the accounts show the application, the owner and the owner's project",
    harnessWith(
      { forOwner: (owner) => ({ project: owner.startsWith('ada') ? 'chem' : undefined }) },
      async (harness) => {
        const attempt = await harness.start(harness.order('true', { name: 'blast: a/b*', owner: 'ada@example.org' }));
        expect(await harness.finish(attempt)).toMatchObject([{ status: 'succeeded', waitS: expect.any(Number) }]);
        const record = execFileSync('qacct', ['-j', attempt.handle.ids[0]]).toString();
        expect(record).toContain(`${attempt.order.token}.blast%3A%20a%2Fb%2A.ada%40example.org`);
        expect(record).toMatch(/^project +chem/m);
      },
    ),
  );

  test(
    'a request for a load value, which Grid Engine cannot verify, still runs and passes doctor',
    harnessWith({ memoryComplex: 'mem_free' }, async (harness) => {
      const order = harness.order('true', { memoryGib: 0.1 });
      expect(await harness.complete(order)).toMatchObject([{ status: 'succeeded' }]);
      expect((await harness.backend.doctor([resourceWith({}, { memoryGib: 0.1 })])).at(-1)).toMatchObject({ ok: true });
    }),
  );

  test(
    'a wrong queue is refused',
    harnessWith(remote, async (harness) => {
      await expect(harness.start(harness.order('true', { resource: resourceWith({ queue: 'nope' }) }))).rejects.toThrow(
        RefusedError,
      );
    }),
  );

  test(
    'capacity is that of the queue, and doctor says what to fix',
    harnessWith(remote, async ({ backend }) => {
      expect(await backend.capacity(resourceWith({ queue: 'all.q' }))).toMatchObject({
        nodes: 1,
        vcpus: 32,
        maxRuntimeS: 86_400,
      });
      const findings = await backend.doctor([
        resourceWith({}, { vcpus: 4 }),
        resourceWith({ pe: 'snp' }, { vcpus: 4 }),
      ]);
      expect(findings.map(({ ok }) => ok)).toEqual([true, true, true, true, true, false]);
      expect(findings.at(-1).what).toContain('did you mean "smp"?');
    }),
  );
});

test(
  'a disabled queue still takes jobs, and a limit on submitted jobs is a quota',
  harnessWith({}, async (harness) => {
    const limitJobs = (count) =>
      execFileSync('sh', [
        '-c',
        `qconf -sconf | sed '1d; s/^max_u_jobs.*/max_u_jobs ${count}/' >"$DIR/global"; qconf -Mconf "$DIR/global" 2>&1`,
      ]);
    execFileSync('qmod', ['-d', 'all.q']);
    limitJobs(1);
    try {
      await harness.start(harness.order('true'));
      await expect(harness.start(harness.order('true'))).rejects.toThrow(QuotaError);
      expect((await harness.backend.doctor([resourceWith({})])).at(-1).what).toContain('is disabled');
    } finally {
      limitJobs(0);
      execFileSync('qmod', ['-e', 'all.q']);
    }
  }),
);

describe('MPI', () => {
  test(
    'runs with a rank for each slot',
    harnessWith(
      { ...remote, mpi: 'mpirun.mpich -launcher fork -np "$MAPEK_RANKS" -machinefile "$MAPEK_HOSTFILE"' },
      async (harness) => {
        const inputs = [{ name: 'ranks', source: buildRanks(scratch()) }, await harness.input('numbers', numbers)];
        const parts = [{ index: 0, command: ['./ranks', 'numbers', 'sum'], inputs }];
        const order = harness.order('', { parts, launch: 'mpi', nodes: 2, vcpus: 2, outputs: ['sum'] });
        expect(await harness.complete(order)).toMatchObject([{ status: 'succeeded' }]);
        expect(await harness.read(order, 'part-0/work/sum')).toBe('500500 from 4 ranks\n');
      },
    ),
  );
});
