import { createController, exactly, InputError, UnknownJobError } from 'mapek';
import { expect, test } from 'vitest';
import { finished, nodeJob, scratchController } from '../../support/controller.js';

const job = {
  application: { name: 'solver' },
  resources: [{ name: 'cluster', parameters: { nodes: { min: 1, max: 8 }, vcpus: 4 } }],
};
const on = (nodes) => ({ resource: 'cluster', parameters: { nodes } });

test('planning stores nothing, and a first estimate is labelled a guess', async () => {
  const controller = await scratchController();
  const { best } = await controller.plan(job);
  expect(best).toMatchObject({ guess: true, runs: 0 });
  expect([await controller.jobs(), await controller.history.list({})]).toEqual([[], []]);
});

test('recorded runs are learnt at once, and predictions have intervals', async () => {
  const controller = await scratchController();
  await controller.record([1, 2, 8].map((nodes) => ({ job, configuration: on(nodes), runtimeS: 800 / nodes })));
  const { runtimeS, runs } = await controller.predict(job, on(4));
  expect(runs).toBe(3);
  expect([runtimeS.p05 < 200, runtimeS.p95 > 200]).toEqual([true, true]);
  expect(Math.abs(runtimeS.p50 / 200 - 1)).toBeLessThan(0.25);
});

test('recording stores all or none, and a key only once', async () => {
  const controller = await scratchController();
  const run = { job, configuration: on(2), runtimeS: 10, key: 'a' };
  await expect(controller.record([run, { ...run, runtimeS: -1 }])).rejects.toThrow('runs[1].runtimeS');
  expect([await controller.record([run]), await controller.record([run])]).toEqual([1, 0]);
});

test('the same seed and history give the same plan', async () => {
  const planned = async () => {
    const controller = await scratchController({ seed: 7 });
    await controller.record(
      [1, 3].map((nodes) => ({ job, configuration: on(nodes), runtimeS: 90 / nodes, endedAtS: 1e9 })),
    );
    return controller.plan({ ...job, expectedRuns: 20 });
  };
  expect(await planned()).toEqual(await planned());
});

test('a job passes every phase of the loop on the event stream, which completes on close', async () => {
  const controller = await scratchController();
  const phases = new Set();
  controller.events$.subscribe({ next: ({ phase }) => phases.add(phase), complete: () => phases.add('closed') });
  await finished(controller, nodeJob(''));
  await controller.close();
  expect([...phases].sort()).toEqual(['analyze', 'closed', 'execute', 'knowledge', 'monitor', 'plan']);
  await expect(controller.plan(job)).rejects.toThrow('closed');
});

test('a model may leave a job to the one before it', async () => {
  const predictor = () => ({ runtimeS: exactly(42), runs: 1 });
  const model = () => ({
    learn() {},
    forJob: ({ application }) => (application.name === 'mine' ? predictor : undefined),
  });
  const controller = await scratchController({ plugins: [{ name: 'mine', model }] });
  expect((await controller.plan({ ...job, application: { name: 'mine' } })).best.runtimeS.p50).toBe(42);
  expect((await controller.plan(job)).best.guess).toBe(true);
});

test('a plugin can bring the planner', async () => {
  const rank = async ({ admit, predict, weigh }) => {
    const configuration = { resource: 'cluster', parameters: { nodes: 5, vcpus: 4 } };
    return admit(configuration) ? [weigh(configuration, predict(configuration))] : [];
  };
  const controller = await scratchController({ plugins: [{ name: 'five', planner: { rank } }] });
  expect((await controller.plan(job)).ranked.map((c) => c.configuration.parameters.nodes)).toEqual([5]);
});

test.each([
  [{ knowlege: 'x.db' }, 'did you mean "knowledge"'],
  [{ plugins: [function slurm() {}] }, 'call it, as in slurm()'],
  [{ plugins: [{ name: 'p', analysers: [] }] }, 'did you mean "analyzers"'],
  [{ plugins: [{ name: 'p', analyzers: [{ name: 'idle' }] }] }, 'needs a shape or a check'],
  [{ plugins: [{ name: 'p', backends: [{ name: 'b' }] }] }, 'plugins[0].backends[0].start'],
])('the misuse %j has its own message', async (options, message) => {
  await expect(createController({ knowledge: ':memory:', ...options })).rejects.toThrow(message);
});

test('what callers get wrong is an InputError', async () => {
  const controller = await scratchController();
  await expect(controller.plan({ application: { name: 'x' } })).rejects.toThrow(InputError);
  await expect(controller.predict(job, { resource: 'clustr', parameters: {} })).rejects.toThrow(
    'did you mean "cluster"',
  );
  await expect(controller.submit(job)).rejects.toThrow('command');
  await expect(controller.wait('nothing')).rejects.toThrow(UnknownJobError);
});
