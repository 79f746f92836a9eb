import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { InfeasibleError, logNormal, openKnowledge } from 'mapek';
import { describe, expect, test } from 'vitest';
import { knowing, scratchController } from '../../../support/controller.js';
import { endsOf, jobOf, World } from '../../../support/loop.js';
import { scratch } from '../../../support/scratch.js';

const teach = (world, changes, runs) =>
  world.controller.record(runs.map((run) => ({ job: jobOf(changes), configuration: { resource: 'site' }, ...run })));
const usual = Array.from({ length: 30 }, (_, i) => ({ runtimeS: 100 + i, peakMemoryGib: 1 + i / 100 }));
const declared = { resource: { maxRuntimeS: 7200, parameters: { memoryGib: 16 } } };

test('whatever the history, a job that succeeds under its declared limits succeeds', async () => {
  const magnitude = (min, max) => fc.integer({ min: 10 * min, max: 10 * max }).map((tenths) => 10 ** (tenths / 10));
  const measures = { runtimeS: magnitude(-1, 4), peakMemoryGib: magnitude(-2, 2) };
  const run = fc.record({
    ...measures,
    status: fc.constantFrom('succeeded', 'succeeded', 'succeeded', 'timeout', 'out-of-memory', 'failed'),
  });
  const history = fc
    .tuple(fc.array(run, { maxLength: 3 }), run, fc.nat(25))
    .map(([odd, same, count]) => [...odd, ...Array(count).fill(same)]);
  const headroom = fc.option(fc.constantFrom(1.01, 3, 100), { nil: undefined, freq: 3 });
  const cases = fc.record({
    history,
    truth: fc.record(measures),
    time: headroom,
    memory: headroom,
    attempts: fc.integer({ min: 1, max: 3 }),
    pool: fc.constantFrom(undefined, 'host'),
  });
  const check = async ({ history: runs, truth, time, memory, attempts, pool }) => {
    const backend = { script: () => truth, pollS: 20_000, capacity: { pool, totalVcpus: 4, memoryGib: 1e5 } };
    const world = new World(await openKnowledge(':memory:'), backend, {});
    await world.start();
    const parameters = memory ? { memoryGib: memory * truth.peakMemoryGib } : {};
    const changes = { retry: { attempts }, resource: { maxRuntimeS: time && time * truth.runtimeS, parameters } };
    await teach(world, changes, runs);
    const job = await world.finish(changes).finally(() => world.close());
    expect([job.status, job.attempts.length <= attempts]).toEqual(['succeeded', true]);
  };
  await fc.assert(fc.asyncProperty(cases, check), { numRuns: 60 });
});

describe('a learnt limit', () => {
  const limitsWith = async (changes, { backend, ...options } = {}) => {
    const world = await World.forTest({ backend, ...options });
    await teach(world, changes, usual);
    return (await world.controller.plan(jobOf(changes))).best.limits;
  };
  const asDeclared = { timeS: 7200, memoryGib: 16 };

  test('applies on a shared cluster', async () => {
    const { timeS, memoryGib } = await limitsWith(declared);
    expect([timeS < 3600, memoryGib < 4]).toEqual([true, true]);
  });

  test.each([
    ['with one attempt', { retry: { attempts: 1 } }, {}],
    ['under a budget', { budget: 1000 }, {}],
    ['when the operator has switched them off', {}, { learntLimits: false }],
    ['on an idle machine of our own', {}, { backend: { capacity: { pool: 'host', totalVcpus: 8, memoryGib: 64 } } }],
    [
      'on a machine that is rented whole',
      { resource: { maxRuntimeS: 7200, parameters: { memoryGib: 16, pricePerHour: 1 } } },
      { backend: { rents: true }, spendingCap: 100 },
    ],
  ])('does not apply %s', async (_, changes, options) => {
    expect(await limitsWith({ ...declared, ...changes }, options)).toEqual(asDeclared);
  });

  test.each([
    ['that may lack memory runs again with all that was declared', {}, ['failed', 'succeeded']],
    ['that was far below its limit is not repeated', { peakMemoryGib: 0.01 }, ['failed']],
  ])('a program that exits with an error and %s', async (_, measured, ends) => {
    const script = ({ memoryGib }) => (memoryGib < 16 ? { exitCode: 1, ...measured } : {});
    const world = await World.forTest({ backend: { script } });
    await teach(world, declared, usual);
    expect(endsOf(await world.finish(declared))).toEqual(ends);
  });

  test('lets more jobs share a machine whose memory is short', async () => {
    const world = await World.forTest({ backend: { capacity: { pool: 'host', totalVcpus: 8, memoryGib: 24 } } });
    await teach(world, declared, usual);
    const ids = [await world.submit(declared), await world.submit(declared), await world.submit(declared)];
    expect(await world.statuses(ids)).toEqual(['queued', 'queued', 'queued']);
  });
});

test('the request is the limit until there is evidence', async () => {
  const world = await World.forTest();
  const job = await world.finish({ application: { parameters: { requestedMemoryGib: 3, requestedTimeS: 500 } } });
  expect(job.attempts).toMatchObject([{ memoryGib: 3, timeLimitS: 500 }]);
});

test("one run's timeout does not bar its application", async () => {
  let runtimeS = 1e6;
  const world = await World.forTest({ backend: { script: () => ({ runtimeS }), pollS: 60 } });
  await world.finish({ resource: { maxRuntimeS: 600 } });
  runtimeS = 60;
  expect(endsOf(await world.finish({ resource: { maxRuntimeS: 600 } }))).toEqual(['succeeded']);
});

test.each([{}, { pricePerHour: 1 }])('memory that is not needed is not taken, with %j', async (price) => {
  const controller = await scratchController({ plugins: [knowing(() => 100)] });
  const parameters = { vcpus: 4, memoryGib: { values: [64, 16, 8, 32] }, ...price };
  const { ranked } = await controller.plan({ application: { name: 'a' }, resources: [{ name: 'r', parameters }] });
  expect(ranked.map(({ configuration }) => configuration.parameters.memoryGib)).toEqual([8, 16, 32, 64]);
});

test.each(['deadline', 'budget'])('a refused %s says what would do', async (bound) => {
  const controller = await scratchController({ plugins: [knowing(({ nodes }) => logNormal(500 + 4000 / nodes, 0.1))] });
  const job = {
    application: { name: 'a' },
    resources: [{ name: 'r', parameters: { nodes: { min: 1, max: 4 }, pricePerHour: 1 } }],
  };
  const error = await controller.plan({ ...job, [bound]: 0.5 }).catch((thrown) => thrown);
  expect([error instanceof InfeasibleError, error.message]).toEqual([
    true,
    expect.stringMatching(`a ${bound} of .* would do`),
  ]);
  await controller.plan({ ...job, [bound]: error.wouldDo[bound] });
  await expect(controller.plan({ ...job, [bound]: 0.98 * error.wouldDo[bound] })).rejects.toThrow(InfeasibleError);
});

test('a study is learnt whole: all its parts, whichever attempt ran them, and its merge', async () => {
  const directory = scratch();
  for (const name of 'abcd') writeFileSync(join(directory, `${name}.dat`), 'x');
  const script = ({ isMerge, token }, part) =>
    isMerge
      ? { runtimeS: 200 }
      : part
        ? { runtimeS: 1000, cpuS: 1 }
        : token.endsWith('-1')
          ? { status: 'lost', runtimeS: 5 }
          : { runtimeS: 10, cpuS: 1 };
  const world = await World.forTest({ backend: { script, pollS: 60 }, workspace: scratch() });
  const changes = {
    directory,
    application: { inputs: { data: '*.dat' }, split: { over: 'data', parts: 4, merge: { command: ['cat'] } } },
  };
  const job = await world.finish(changes);
  expect([endsOf(job), job.runtimeS]).toEqual([['lost', 'succeeded', 'succeeded'], 1200]);
  expect(await world.runs()).toMatchObject([{ runtimeS: 1200, mergeS: 200, cpuS: 4, parameters: { splits: 4 } }]);
  const { best } = await world.controller.plan(jobOf(changes));
  expect((3600 * best.cost.p50) / best.runtimeS.p50).toBeCloseTo((4 * 1000 + 200) / 1200);
  const statuses = (await world.controller.changes()).changes.map(({ status }) => status);
  expect(statuses.slice(statuses.lastIndexOf('queued'))).toEqual(['queued', 'running', 'succeeded']);
});
