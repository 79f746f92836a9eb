import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { InfeasibleError, logNormal, openKnowledge } from 'mapek';
import { describe, expect, test } from 'vitest';
import { experimenting, knowing, scratchController } from '../../../support/controller.js';
import { endsOf, jobOf, World } from '../../../support/loop.js';
import { scratch } from '../../../support/scratch.js';

const teach = (world, changes, runs) =>
  world.controller.record(runs.map((run) => ({ job: jobOf(changes), configuration: { resource: 'site' }, ...run })));
const usual = Array.from({ length: 30 }, (_, i) => ({ runtimeS: 100 + i, peakMemoryGib: 1 + i / 100 }));
const declared = { resource: { maxRuntimeS: 7200, parameters: { memoryGib: 16 } } };

test('whatever the history, a job that succeeds under its declared limits succeeds', async () => {
  const directory = scratch();
  for (const name of 'abc') writeFileSync(join(directory, `${name}.dat`), 'x');
  const magnitude = (min, max) => fc.integer({ min: 10 * min, max: 10 * max }).map((tenths) => 10 ** (tenths / 10));
  const measures = { runtimeS: magnitude(-1, 4), peakMemoryGib: magnitude(-2, 2) };
  const run = fc.record({
    ...measures,
    status: fc.constantFrom('succeeded', 'succeeded', 'succeeded', 'timeout', 'out-of-memory', 'failed'),
  });
  const history = fc
    .tuple(fc.array(run, { maxLength: 3 }), run, fc.nat(25))
    .map(([odd, same, count]) => [...odd, ...Array(count).fill(same)]);
  // The request and the declared limit are multiples of the need. A request alone has to suffice.
  const limit = fc.constantFrom(
    ...[{}, { request: 1.01 }, { request: 0.2, declared: 3 }],
    ...[1.01, 3, 100].map((declared) => ({ declared })),
  );
  // A task is a job, a part or a merge. It is lost either at its first starts, or only in those that would have succeeded.
  const task = fc.record({ ...measures, isLostEarly: fc.boolean() });
  const cases = fc.record({
    history,
    tasks: fc.tuple(task, task, task, task),
    isStudy: fc.boolean(),
    time: limit,
    memory: limit,
    attempts: fc.integer({ min: 1, max: 4 }),
    // Memory may be the planner's choice, and lack of it a failed allocation.
    hasChoice: fc.boolean(),
    isKilled: fc.boolean(),
    pool: fc.constantFrom(undefined, 'host'),
    restarts: fc.nat(4),
    // The planner experiments with a method that cannot succeed.
    experimentEnd: fc.constantFrom(undefined, undefined, 'failed', 'timeout', 'out-of-memory'),
  });
  const check = async ({
    history: runs,
    tasks,
    isStudy,
    time,
    memory,
    attempts,
    hasChoice,
    isKilled,
    pool,
    restarts,
    experimentEnd,
  }) => {
    // As many attempts are lost as the job can survive. Its merge has attempts of its own.
    const lost = { work: new Set(), merge: new Set() };
    // Where the history rules out the sound method, the other is no experiment but the job's only choice, and works.
    const hasExperimented = () => world.events.some(({ best }) => best?.experiment);
    const script = ({ token, isMerge, parameters, timeLimitS = Infinity, memoryGib = Infinity }, part) => {
      if (parameters.method === 'broken' && part === 0 && hasExperimented())
        return { status: experimentEnd, runtimeS: 0.01 };
      const { isLostEarly, ...need } = tasks[isMerge ? 3 : part];
      const tokens = lost[isMerge ? 'merge' : 'work'];
      const fits = need.runtimeS <= timeLimitS && need.peakMemoryGib <= memoryGib;
      if (!isKilled && need.peakMemoryGib > memoryGib) return { exitCode: 1, runtimeS: 0.01, peakMemoryGib: 0.001 };
      if (!(isLostEarly || fits) || tokens.size >= attempts - 1) return need;
      tokens.add(token);
      return { status: 'lost', runtimeS: 0.01 };
    };
    const backend = { script, pollS: 20_000, capacity: { pool, totalVcpus: 4, memoryGib: 1e5 } };
    const plugins = experimentEnd ? [experimenting({ method: 'broken' })] : [];
    const world = new World(await openKnowledge(':memory:'), backend, { workspace: scratch(), plugins });
    await world.start();
    const scaled = (factor, key) =>
      factor && factor * Math.max(...tasks.slice(0, isStudy ? 4 : 1).map((one) => one[key]));
    const maxGib = scaled(memory.declared, 'peakMemoryGib');
    const parameters = Object.entries({
      memoryGib:
        maxGib && hasChoice && attempts > 1 ? { values: [maxGib, maxGib / 4, maxGib / 8, maxGib / 1000] } : maxGib,
      method: experimentEnd && { values: ['sound', 'broken'] },
      requestedMemoryGib: scaled(memory.request, 'peakMemoryGib'),
      requestedTimeS: scaled(time.request, 'runtimeS'),
    }).filter(([, value]) => value);
    const changes = {
      directory,
      retry: { attempts },
      application: isStudy && {
        inputs: { data: '*.dat' },
        split: { over: 'data', parts: 3, merge: { command: ['cat'] } },
      },
      resource: { maxRuntimeS: scaled(time.declared, 'runtimeS'), parameters: Object.fromEntries(parameters) },
    };
    try {
      const configuration = {
        resource: 'site',
        parameters: { ...(maxGib && { memoryGib: maxGib }), ...(experimentEnd && { method: 'sound' }) },
      };
      await teach(
        world,
        changes,
        runs.map((each) => ({ ...each, configuration })),
      );
      const id = await world.submit(changes);
      for (let i = 0; i < restarts; i++) {
        await world.run(25_000);
        await world.restart();
      }
      await world.run(1e6);
      const job = await world.job(id);
      expect([job.status, job.reason]).toEqual(['succeeded', undefined]);
      // After kills for time alone, a choice of memory may still be too small once.
      for (const kind of ['work', 'merge']) {
        const ends = job.attempts.filter((attempt) => attempt.kind === kind).map(({ end }) => end);
        expect(ends.filter((end) => end === 'timeout' || end === 'out-of-memory').length).toBeLessThan(
          attempts + Number(hasChoice),
        );
      }
    } finally {
      await world.close();
    }
  };
  await fc.assert(fc.asyncProperty(cases, check), { numRuns: 60 });
});

describe('a kill at a lowered limit', () => {
  const finish = async (script, changes, options) => {
    const world = await World.forTest({ backend: { script, pollS: 600 }, ...options });
    await teach(world, changes, usual);
    const id = await world.submit(changes);
    await world.run(1e6);
    return world.job(id);
  };

  test("leaves the job's own attempts, and no more", async () => {
    const job = await finish(() => ({ runtimeS: 6000, status: 'lost' }), declared);
    expect(endsOf(job)).toEqual(['timeout', 'timeout', 'lost', 'lost', 'lost']);
    expect(job.attempts.slice(2)).toMatchObject(Array(3).fill({ timeLimitS: 7200, memoryGib: 16 }));
    expect(job.reason).toBe('lost with its machine, after 5 attempts');
  });

  test('that a rolling quota set does not fail the last attempt', async () => {
    const changes = { resource: { maxRuntimeS: 36_000 } };
    const job = await finish(() => ({ runtimeS: 35_900 }), changes, { quotas: { coreHours: 10, days: 1 } });
    expect(endsOf(job)).toEqual(['timeout', 'timeout', 'timeout', 'succeeded']);
  });

  const sizes = [2, 4, 8, 16, 32, 64];
  const resourcesOf = (fields) =>
    sizes.map((size, i) => ({ name: i ? `r${i}` : 'site', backend: 'fake', ...fields(size) }));
  test.each([
    ['memory', { resource: { parameters: { memoryGib: { min: 1, max: 64 } } } }],
    [
      'derived memory',
      {
        resource: { parameters: { vcpus: { min: 1, max: 40 }, memoryGib: { formula: '2 * vcpus' } } },
        constraints: ['vcpus < 33'],
      },
    ],
    ['machines', { resources: resourcesOf((size) => ({ parameters: { memoryGib: size, pricePerHour: size } })) }],
    [
      'queues',
      { resources: resourcesOf((size) => ({ maxRuntimeS: 100 * size, parameters: { pricePerHour: size ** 2 } })) },
    ],
  ])('includes one after too small a choice of %s, and the last attempt takes the largest', async (_, changes) => {
    let losses = 2;
    const script = ({ memoryGib = 64, timeLimitS = 6400 }) =>
      memoryGib === 64 && timeLimitS === 6400 && losses--
        ? { status: 'lost' }
        : { runtimeS: 6300, peakMemoryGib: 63.5 };
    const world = await World.forTest({ backend: { script, pollS: 600 } });
    expect(endsOf(await world.finish(changes)).slice(2)).toEqual(['lost', 'lost', 'succeeded']);
  });

  test.each([
    [
      'nodes',
      { application: { launch: 'mpi' }, resource: { maxRuntimeS: 100, parameters: { nodes: { min: 1, max: 64 } } } },
    ],
    ['cores', { resource: { maxRuntimeS: 100, parameters: { vcpus: { min: 1, max: 64 } } } }],
  ])('includes a timeout on too few %s, and the last attempt takes the most', async (_, changes) => {
    let losses = 2;
    const script = ({ nodes, vcpus = 1 }) =>
      nodes * vcpus === 64 && losses-- ? { status: 'lost' } : { runtimeS: 6350 / (nodes * vcpus) };
    const world = await World.forTest({ backend: { script, pollS: 600 } });
    const job = await world.finish({ ...changes, utility: 'cost' });
    expect(endsOf(job)).toEqual(['timeout', 'timeout', 'lost', 'lost', 'succeeded']);
  });

  test.each([
    ['its choice of memory', { resource: { parameters: { memoryGib: { min: 1, max: 64 } } } }],
    [
      'derived memory',
      {
        application: { launch: 'mpi' },
        resource: { parameters: { nodes: 2, vcpus: { min: 1, max: 20 }, memoryGib: { formula: '4 * vcpus' } } },
        constraints: ['nodes > 1', 'vcpus < 17'],
      },
    ],
    ['its machines', { resources: resourcesOf((size) => ({ parameters: { memoryGib: size, pricePerHour: size } })) }],
  ])("lets a study's merge outgrow its parts, within %s", async (_, changes) => {
    const merge = { command: ['cat', '${k}', '${splits}'] };
    const application = {
      parameters: { k: { min: 1, max: 9 } },
      command: ['solve', '${k}'],
      inputs: { data: '*.dat' },
      split: { over: 'data', parts: 2, merge },
      ...changes.application,
    };
    const script = ({ isMerge }) => ({ peakMemoryGib: isMerge ? 63.5 : 0.5 });
    const world = await World.forTest({ backend: { script }, workspace: scratch() });
    const directory = scratch({ 'a.dat': '', 'b.dat': '' });
    const job = await world.finish({ ...changes, application, directory, utility: 'cost' });
    expect(endsOf(job)).toEqual(['succeeded', 'out-of-memory', 'out-of-memory', 'succeeded']);
    const [work, last] = [world.orders[0], world.orders.at(-1)];
    expect(last).toMatchObject({
      nodes: 1,
      memoryGib: 64,
      parts: [{ command: ['cat', work.parts[0].command[1], '2'] }],
    });
  });

  const withChoice = { resource: { parameters: { memoryGib: { values: [2, 8, 64] }, pricePerHour: 1 } } };
  const small = usual.map((run) => ({ ...run, configuration: { resource: 'site', parameters: { memoryGib: 2 } } }));
  test("includes an error under the memory that a pipeline's plan chose", async () => {
    const script = ({ memoryGib }) => (memoryGib < 64 ? { exitCode: 1 } : {});
    const world = await World.forTest({ backend: { script } });
    await teach(world, withChoice, small);
    const { application, resources } = jobOf(withChoice);
    const { id } = await world.controller.submit({ resources, steps: { only: { application } } });
    await world.run();
    expect([(await world.job(id)).status, world.orders.length]).toEqual(['succeeded', 2]);
  });

  test('a program that always exits with an error runs only once more, and not at all on a rented machine', async () => {
    const script = () => ({ exitCode: 1 });
    expect(endsOf(await finish(script, declared))).toEqual(['failed', 'failed']);
    for (const rents of [false, true]) {
      const world = await World.forTest({ backend: { script, rents }, spendingCap: 1000, experiments: false });
      await teach(world, withChoice, small);
      expect(endsOf(await world.finish(withChoice))).toEqual(rents ? ['failed'] : ['failed', 'failed']);
    }
  });

  test('is survived where the budget rules out the largest choice', async () => {
    const resources = resourcesOf((size) => ({
      parameters: { memoryGib: size, pricePerHour: size < 64 ? size : 1e9 },
    }));
    const world = await World.forTest({ backend: { script: () => ({ peakMemoryGib: 20 }) } });
    expect((await world.finish({ resources, budget: 100 })).status).toBe('succeeded');
  });

  test('does not include an error at a declared limit that is below the request', async () => {
    const changes = { resource: { parameters: { memoryGib: 1, requestedMemoryGib: 2 } } };
    expect(endsOf(await finish(() => ({ exitCode: 1 }), changes))).toEqual(['failed']);
  });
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
    ['no measured peak', {}],
    ['a tiny peak, as after one large allocation', { peakMemoryGib: 0.01 }],
  ])('a program that exits with an error and %s runs again with all that was declared', async (_, measured) => {
    const script = ({ memoryGib }) => (memoryGib < 16 ? { exitCode: 1, ...measured } : {});
    const world = await World.forTest({ backend: { script } });
    await teach(world, declared, usual);
    expect(endsOf(await world.finish(declared))).toEqual(['failed', 'succeeded']);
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

test('a deadline and a budget that are both too tight are refused with a pair that would do', async () => {
  const controller = await scratchController({ plugins: [knowing(({ nodes }) => logNormal(500 + 4000 / nodes, 0.1))] });
  const job = {
    application: { name: 'a' },
    resources: [{ name: 'r', parameters: { nodes: { min: 1, max: 4 }, pricePerHour: 1 } }],
  };
  const { message, wouldDo } = await controller.plan({ ...job, deadline: 9, budget: 0.1 }).catch((error) => error);
  expect(message).toMatch(`a deadline of ${wouldDo.deadline} s (28.5 min) with a budget of ${wouldDo.budget} would do`);
  await controller.plan({ ...job, ...wouldDo });
});

test('a job that ends between two polls still has a start time', async () => {
  const world = await World.forTest({ backend: { script: () => ({ waitS: 550, runtimeS: 20 }), pollS: 600 } });
  const { startedAtS, submittedAtS } = await world.finish();
  expect(startedAtS - submittedAtS).toBe(580);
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

test.each([
  ['one huge run of another application', 'other', [{ runtimeS: 1e7, peakMemoryGib: 3000 }]],
  ['a flood of tiny runs', 'solver', Array(1100).fill({ runtimeS: 2, peakMemoryGib: 0.01 })],
])("another owner's runs leave an owner's limits as they were: %s", async (_, name, runs) => {
  const world = await World.forTest();
  const limits = async () => (await world.controller.plan(jobOf(declared), { owner: 'ada' })).best.limits;
  await teach(
    world,
    declared,
    usual.map((run) => ({ ...run, owner: 'ada' })),
  );
  const before = await limits();
  await teach(
    world,
    { ...declared, application: { name } },
    runs.map((run) => ({ ...run, owner: 'eve' })),
  );
  await world.restart();
  const after = await limits();
  for (const key of ['timeS', 'memoryGib']) expect(after[key] / before[key]).toBeCloseTo(1, 0.5);
});
