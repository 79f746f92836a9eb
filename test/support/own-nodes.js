import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createController } from 'mapek';
import { backendSuite, BackendHarness } from 'mapek/testing';
import { expect, test } from 'vitest';
import { buildRanks, numbers } from './mpi.js';
import { scratch } from './scratch.js';

// The sandboxes have only loopback, which Open MPI leaves out by default. Debian's MPICH will not do here: over TCP
// it often hangs in MPI_Finalize.
const MPIRUN = `mpirun.openmpi --mca oob_tcp_if_include lo --mca btl_tcp_if_include lo --mca pml ob1 \
  -np "$MAPEK_RANKS" -machinefile "$MAPEK_HOSTFILE"`;

/** What every backend must do that gives each part nodes of its own. `plugin(changes)` makes it anew. */
export function testOwnNodes(plugin, { secret }) {
  const suite = { create: () => plugin().backends[0], order: { keepsWork: true } };
  for (const { name, run } of backendSuite(suite)) test.concurrent(name, run);

  test.concurrent('peak memory is measured', () =>
    BackendHarness.run(suite, async (harness) => {
      const [part] = await harness.complete(harness.order('head -c 256M /dev/zero | tail | { head -c 1; sleep 4; }'));
      expect(part.peakMemoryGib).toBeGreaterThan(0.25);
      expect(part.peakMemoryGib).toBeLessThan(0.4);
    }),
  );

  test.concurrent("a resumed job gets each node's newest files", () =>
    BackendHarness.run(suite, async (harness) => {
      const onSecond = (script) => `"$MAPEK_SSH" "$(tail -n 1 "$MAPEK_HOSTFILE")" '${script}'; exit 1`;
      let resumes;
      for (const step of ['one', 'two']) {
        const order = harness.order(onSecond(`sleep 1; echo ${step} >>state`), { nodes: 2, resumes });
        await harness.complete(order);
        resumes = { token: order.token, folder: order.folder };
      }
      expect(await harness.read(resumes, 'part-0/work/state')).toBe('one\ntwo\n');
    }),
  );

  test.concurrent('an output that cannot be read on the second node is named', () =>
    BackendHarness.run(suite, async (harness) => {
      const script = `"$MAPEK_SSH" "$(tail -n 1 "$MAPEK_HOSTFILE")" 'ln -s out out'`;
      const order = harness.order(script, { nodes: 2, outputs: ['out'] });
      await harness.complete(order);
      expect(await harness.read(order, 'part-0/uncollected')).toMatch(/out.* cannot be read/);
    }),
  );

  test('an MPI program runs on two nodes, each with the inputs and the set-up, and both send files back', () =>
    BackendHarness.run({ create: () => plugin({ mpi: MPIRUN }).backends[0] }, async (harness) => {
      const program = buildRanks(scratch(), 'openmpi');
      const inputs = [
        await harness.input('ranks', readFileSync(program), 0o755),
        await harness.input('numbers', numbers),
      ];
      const command = ['sh', '-c', 'echo "$LOADED $GIVEN" >>"from-$(uname -n)"; ./ranks numbers sum'];
      const order = harness.order('', {
        nodes: 2,
        vcpus: 2,
        launch: 'mpi',
        env: { GIVEN: "it's $HOME" },
        outputs: ['sum', 'from-*'],
        parts: [{ index: 0, command, inputs }],
      });
      order.resource.setup = ['export LOADED=solver'];
      const [part] = await harness.complete(order);
      expect(part.status, await harness.read(order, 'part-0/stderr')).toBe('succeeded');
      expect(await harness.read(order, 'part-0/work/sum')).toBe('500500 from 4 ranks\n');
      const notes = readdirSync(join(order.folder, 'part-0/work')).filter((name) => name.startsWith('from-'));
      expect(notes).toHaveLength(2);
      for (const note of notes)
        expect(await harness.read(order, `part-0/work/${note}`)).toBe("solver it's $HOME\n".repeat(2));
    }));

  test('a study is planned, run across a restart, merged and learnt, and leaves no machine and no secret', async () => {
    const folder = scratch({ 'a.txt': '1\n2\n', 'b.txt': '3\n', 'c.txt': '4\n' });
    const [{ name: backend }] = plugin().backends;
    const job = {
      directory: folder,
      application: {
        name: 'count',
        command: ['sh', '-c', 'sleep 2; cat "$@" >part-${part}.out; echo counted', 'sh', '${files}'],
        inputs: { files: '*.txt' },
        outputs: ['part-*.out'],
        split: { over: 'files', parts: 2, merge: { command: ['sort', '-o', 'all', '${outputs}'], outputs: ['all'] } },
      },
      resources: [{ name: 'site', backend, parameters: { nodes: 1, vcpus: 1, memoryGib: 1, pricePerHour: 0.1 } }],
    };
    const knowledge = join(folder, 'state/knowledge.db');
    const open = () => createController({ knowledge, spendingCap: 100, plugins: [plugin({ pollS: 0.5 })] });

    const first = await open();
    expect((await first.doctor([job])).filter(({ ok }) => !ok)).toEqual([]);
    const { id } = await first.submit(job);
    await expect.poll(() => first.job(id), { timeout: 120_000, interval: 200 }).toMatchObject({ status: 'running' });
    await first.close();

    const second = await open();
    const ended = await second.wait(id);
    expect(ended).toMatchObject({ status: 'succeeded', attempts: [{ kind: 'work' }, { kind: 'merge' }] });
    expect(readFileSync(ended.outputs.find(({ name }) => name === 'all').path, 'utf8')).toBe('1\n2\n3\n4\n');
    expect(await second.logs(id, { attempt: 1 })).toBe('counted\n');
    const [run] = await second.history.list();
    expect(run).toMatchObject({ status: 'succeeded', bootS: expect.any(Number), transferS: expect.any(Number) });
    const { p50 } = (await second.plan(job)).best.runtimeS;
    expect(Math.abs(Math.log(p50 / run.runtimeS))).toBeLessThan(0.5);
    await second.close();

    const machines = await plugin().backends[0].machines();
    expect(machines.filter(({ token }) => token.includes(id))).toEqual([]);
    for (const file of readdirSync(join(folder, 'state'), { recursive: true, withFileTypes: true })) {
      const text = file.isFile() ? readFileSync(join(file.parentPath, file.name), 'latin1') : '';
      expect([file.name, text.includes(secret), text.includes('PRIVATE KEY')]).toEqual([file.name, false, false]);
    }
  });
}
