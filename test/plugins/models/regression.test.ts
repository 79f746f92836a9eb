import { expect, test } from 'vitest';
import { scratchController } from '../../support/controller.js';
import { on, onNodes } from '../../support/landscapes.js';

const amdahl = (nodes) => 200 + 3800 / nodes;
const withFormula = (formula, coefficients, rest) => ({
  ...onNodes('solver', { utility: 'cost', expectedRuns: 1, ...rest }),
  application: { name: 'solver', model: { formula, coefficients } },
});
const job = withFormula('a + b / nodes', ['a', 'b']);
const runOn = (nodes, rest) => ({ job, configuration: on(nodes), runtimeS: amdahl(nodes), ...rest });
const twin = { ...job.resources[0], name: 'twin' };
const pair = { ...job, resources: [...job.resources, twin] };

async function withHistory(runs) {
  const controller = await scratchController();
  await controller.record(runs);
  return controller;
}

const medianS = async (controller, configuration, asked = job) =>
  (await controller.predict(asked, configuration)).runtimeS.p50;

test('the coefficients are fitted, and the formula extrapolates', async () => {
  const controller = await withHistory([1, 2, 4].map((nodes) => runOn(nodes)));
  expect((await medianS(controller, on(64))) / amdahl(64)).toBeCloseTo(1, 1);
});

test('a coefficient may be negative where the runs require it', async () => {
  const falling = withFormula('a + b * nodes', ['a', 'b']);
  const runs = [1, 2, 4, 8, 16].map((nodes) => runOn(nodes, { job: falling, runtimeS: 1000 - 25 * nodes }));
  expect((await medianS(await withHistory(runs), on(32), falling)) / 200).toBeCloseTo(1, 1);
});

test('each resource has a factor of its own', async () => {
  const slower = { job: pair, configuration: { ...on(2), resource: 'twin' }, runtimeS: 1.5 * amdahl(2) };
  const controller = await withHistory([...[1, 2, 4, 8].map((nodes) => runOn(nodes)), slower, slower]);
  expect((await medianS(controller, { ...on(16), resource: 'twin' }, pair)) / amdahl(16)).toBeCloseTo(1.5, 1);
});

test('an outlier and a short timeout barely move the fit', async () => {
  const odd = [runOn(8, { runtimeS: 60_000 }), runOn(4, { status: 'timeout', runtimeS: 10 })];
  const controller = await withHistory([...[1, 2, 4, 8, 16, 32].map((nodes) => runOn(nodes)), ...odd]);
  expect((await medianS(controller, on(8))) / amdahl(8)).toBeCloseTo(1, 1);
});

test('free coefficients give a guess until a run has succeeded', async () => {
  expect((await (await withHistory([])).predict(job, on(4))).guess).toBe(true);
});

test.each(['failed', 'out-of-memory'])('a configuration whose runs end as %s is avoided', async (status) => {
  const failures = Array(10).fill(runOn(1, { status, runtimeS: 20 }));
  const controller = await withHistory([...[2, 4, 8].map((nodes) => runOn(nodes)), ...failures]);
  expect((await controller.plan(job)).best.configuration.parameters.nodes).toBe(2);
});

test('peak memory is predicted', async () => {
  const controller = await withHistory([4, 8, 32].map((nodes) => runOn(nodes, { peakMemoryGib: 1 + 40 / nodes })));
  expect((await controller.predict(job, on(16))).memoryGib.p50 / 3.5).toBeCloseTo(1, 0.5);
});

test('a job that will run often tries a resource that it has not run on', async () => {
  const controller = await withHistory([1, 1, 2, 4].map((nodes) => runOn(nodes)));
  const { best } = await controller.plan({ ...pair, expectedRuns: 50 });
  expect(best.configuration.resource).toBe('twin');
  expect(best.experiment).toBeDefined();
});

test("other owners' runs count where they agree with an owner's own, and not where they contradict them", async () => {
  const own = Array.from({ length: 6 }, () => runOn(2, { owner: 'ada' }));
  const controller = await withHistory([...own, ...[8, 16].map((nodes) => runOn(nodes, { owner: 'bob' }))]);
  const ratioOn = async (nodes) =>
    (await controller.predict(job, on(nodes), { owner: 'ada' })).runtimeS.p50 / amdahl(nodes);
  expect(await ratioOn(64)).toBeCloseTo(1, 1);
  await controller.record(Array.from({ length: 300 }, () => runOn(2, { owner: 'eve', runtimeS: 3 })));
  expect(await ratioOn(2)).toBeCloseTo(1, 1);
});
