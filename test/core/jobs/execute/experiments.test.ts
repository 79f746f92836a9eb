import { describe, expect, test } from 'vitest';
import { experimenting, knowing } from '../../../support/controller.js';
import { endsOf, jobOf, World } from '../../../support/loop.js';
import { scratch } from '../../../support/scratch.js';

const valuesOf = ({ attempts }, name) => attempts.map(({ configuration }) => configuration.parameters[name]);
const tunable = { application: { parameters: { method: { values: ['a', 'b'] } } }, expectedRuns: 50 };
const usual = { runtimeS: 100 };

/** Method a has run twice, so the default planner experiments with b. */
async function afterRunsOfA(changes, script) {
  const world = await World.forTest({ backend: { script, pollS: 60 } });
  const run = { job: jobOf(changes), configuration: { resource: 'site', parameters: { method: 'a' } }, ...usual };
  await world.controller.record([run, run]);
  return world;
}
const whereB = (behaviour) => (order) => (order.parameters.method === 'b' ? behaviour : usual);

describe('an experiment', () => {
  const declared = { ...tunable, resource: { maxRuntimeS: 200, parameters: { memoryGib: 4 } } };
  const failures = [
    ['failed', { exitCode: 1, runtimeS: 50 }],
    ['timeout', { runtimeS: 1e6 }],
    ['out-of-memory', { runtimeS: 50, peakMemoryGib: 100 }],
  ];

  test.each(failures)('that ends as %s is learnt from, and the safest choice runs the job', async (end, behaviour) => {
    const world = await afterRunsOfA(declared, whereB(behaviour));
    const job = await world.finish(declared);
    expect([endsOf(job), valuesOf(job, 'method')]).toEqual([
      [end, 'succeeded'],
      ['b', 'a'],
    ]);
    expect(job.estimate.experiment).toBeUndefined();
    expect((await world.runs()).slice(2)).toMatchObject([
      { status: end, parameters: { method: 'b' } },
      { status: 'succeeded', parameters: { method: 'a' } },
    ]);
  });

  test.each(failures)('that ends as %s leaves the job all its attempts, across a restart', async (end, behaviour) => {
    const script = (order) => (order.parameters.method === 'b' ? behaviour : { status: 'lost', runtimeS: 1000 });
    const world = await afterRunsOfA(tunable, script);
    const id = await world.submit({ ...declared, resource: { ...declared.resource, maxRuntimeS: 2000 } });
    while ((await world.job(id)).attempts.length < 2) await world.run(60);
    await world.restart();
    await world.run();
    expect(await world.job(id)).toMatchObject({ reason: 'lost with its machine, after 4 attempts' });
    expect(endsOf(await world.job(id))).toEqual([end, 'lost', 'lost', 'lost']);
  });

  test('costs a bad input one more attempt, and no retry is another experiment', async () => {
    const changes = { ...tunable, application: { parameters: { method: { values: ['a', 'b', 'c', 'd'] } } } };
    const world = await afterRunsOfA(changes, () => ({ exitCode: 1 }));
    const job = await world.finish(changes);
    expect([job.status, endsOf(job), valuesOf(job, 'method')[1]]).toEqual(['failed', ['failed', 'failed'], 'a']);
    expect(job.estimate.experiment).toBeUndefined();
  });

  test('is not made with a job that may run only once', async () => {
    const once = { ...tunable, retry: { attempts: 1 } };
    const world = await afterRunsOfA(once, whereB({ exitCode: 1 }));
    expect((await world.controller.plan(jobOf(once))).best.experiment).toBeUndefined();
    expect(endsOf(await world.finish(once))).toEqual(['succeeded']);
  });

  test('that hangs leaves enough of the budget for the safest choice', async () => {
    const changes = { ...tunable, budget: 1 };
    const job = await (await afterRunsOfA(changes, whereB({ runtimeS: 1e6 }))).finish(changes);
    expect(endsOf(job)).toEqual(['timeout', 'succeeded']);
    expect(job.coreHours).toBeLessThan(0.6);
  });

  test('is not made where the budget pays for only one run', async () => {
    const plugins = [experimenting({ method: 'b' }), knowing(() => 3000)];
    const { controller } = await World.forTest({ plugins });
    const { best } = await controller.plan(jobOf({ ...tunable, budget: 1 }));
    expect([best.experiment, best.limits.timeS]).toEqual([undefined, 3600]);
  });

  test('that uses up the deadline is still followed by the safest choice', async () => {
    const plugins = [experimenting({ method: 'b' }), knowing(() => 100)];
    const script = whereB({ exitCode: 1, runtimeS: 500 });
    const world = await World.forTest({ plugins, backend: { script }, learntLimits: false });
    expect(endsOf(await world.finish({ ...tunable, deadline: 400 }))).toEqual(['failed', 'succeeded']);
  });

  test('is not followed by another configuration with the value that it tried', async () => {
    // A run of b is predicted to be the faster, and only the first plan takes that for an experiment.
    const planner = {
      rank: async (problem) => {
        const values = problem.experiments ? { method: 'b' } : { method: 'none' };
        return experimenting(values).planner.rank(problem);
      },
    };
    const plugins = [{ name: 'eager', planner }, knowing(({ method }) => (method === 'b' ? 50 : 100))];
    const world = await World.forTest({ plugins, backend: { script: whereB({ exitCode: 1 }) } });
    const parameters = { ...tunable.application.parameters, level: { values: [1, 2] } };
    expect(valuesOf(await world.finish({ application: { parameters } }), 'method')).toEqual(['b', 'a']);
  });

  test('leaves no checkpoint for another configuration to resume', async () => {
    const changes = { ...declared, application: { ...tunable.application, resumeCommand: ['resume'] } };
    const world = await afterRunsOfA(changes, whereB({ runtimeS: 1e6 }));
    expect(endsOf(await world.finish(changes))).toEqual(['timeout', 'succeeded']);
    expect(world.orders[1]).toMatchObject({ resumes: undefined, parts: [{ command: ['solve'] }] });
  });
});

describe('an experiment that is the only alternative to refusing a deadline', () => {
  const changes = {
    application: { launch: 'mpi' },
    resource: { parameters: { nodes: { values: [2, 16, 32] } } },
    utility: 'cost',
    deadline: 600,
  };
  const finish = async (more, options) => {
    const script = ({ token }) => (token.endsWith('-1') ? { exitCode: 1 } : usual);
    const world = await World.forTest({ backend: { script } });
    const configuration = { resource: 'site', parameters: { nodes: 2 } };
    await world.controller.record([{ job: jobOf(changes), configuration, runtimeS: 2100 }]);
    return world.finish({ ...changes, ...more }, options);
  };

  test('is followed by another configuration', async () => {
    const job = await finish();
    expect([endsOf(job), new Set(valuesOf(job, 'nodes')).size]).toEqual([['failed', 'succeeded'], 2]);
    expect(job.estimate.experiment).toBeUndefined();
  });

  test('is repeated where the job has no other', async () => {
    const job = await finish({}, { configuration: { resource: 'site', parameters: { nodes: 32 } } });
    expect([endsOf(job), valuesOf(job, 'nodes')]).toEqual([
      ['failed', 'succeeded'],
      [32, 32],
    ]);
  });

  test('is made, once, with a job that may run only once', async () => {
    const job = await finish({ retry: { attempts: 1 } });
    expect([endsOf(job), job.estimate.experiment]).toEqual([['failed'], expect.stringContaining('too few runs')]);
  });
});

describe('a study that is an experiment', () => {
  const finish = async (script, resource) => {
    const plugins = [experimenting({ splits: 2 })];
    const world = await World.forTest({ backend: { script }, plugins, workspace: scratch() });
    const split = { over: 'data', parts: { values: [2, 4] }, merge: { command: ['cat'] } };
    const directory = scratch({ 'a.dat': '', 'b.dat': '', 'c.dat': '', 'd.dat': '' });
    const job = await world.finish({ directory, resource, application: { inputs: { data: '*.dat' }, split } });
    const runs = (await world.runs()).map(({ status, parameters }) => [status, parameters.splits]);
    return { ends: endsOf(job), parts: world.orders.map(({ parts }) => parts.length), runs };
  };

  test('starts over when a part fails, so that its files can be partitioned anew', async () => {
    const script = ({ parameters }, part) => (parameters.splits === 2 && part ? { peakMemoryGib: 8 } : {});
    expect(await finish(script, { parameters: { memoryGib: 4 } })).toEqual({
      ends: ['out-of-memory', 'succeeded', 'succeeded'],
      parts: [2, 4, 1],
      runs: [
        ['out-of-memory', 2],
        ['succeeded', 4],
      ],
    });
  });

  test('starts over once when its merge fails, and is learnt as a failure', async () => {
    expect(await finish(({ isMerge }) => (isMerge ? { exitCode: 1 } : {}))).toEqual({
      ends: ['succeeded', 'failed', 'succeeded', 'failed'],
      parts: [2, 1, 4, 1],
      runs: [['failed', 2]],
    });
  });

  test('keeps its parts when its merge only needs more memory than they had', async () => {
    const script = ({ isMerge }) => ({ peakMemoryGib: isMerge ? 6 : 0.5 });
    const { ends, runs } = await finish(script, { parameters: { memoryGib: { values: [1, 8] } } });
    expect([ends, runs]).toEqual([['succeeded', 'out-of-memory', 'succeeded'], [['succeeded', 2]]]);
  });

  test('keeps its parts when one is lost with its machine', async () => {
    const script = ({ token }, part) => (token.endsWith('-1') && part ? { status: 'lost' } : {});
    expect(await finish(script)).toMatchObject({ ends: ['lost', 'succeeded', 'succeeded'], parts: [2, 1, 1] });
  });
});
