import { expect, test } from 'vitest';
import { scratchController } from '../../support/controller.js';

const jobOn = (parameters, inputs = {}) => ({
  application: { name: 'hungry', parameters: inputs },
  resources: [{ name: 'cluster', parameters: { vcpus: 1, ...parameters } }],
  utility: 'cost',
});
const job = jobOn({ memoryGib: { min: 1, max: 64 } });
const at = (parameters) => ({ resource: 'cluster', parameters });
const killed = (parameters, of = job) => ({
  job: of,
  configuration: at(parameters),
  status: 'out-of-memory',
  runtimeS: 60,
});

async function taught(runs) {
  const controller = await scratchController();
  await controller.record(runs);
  return controller;
}

/** The parameters of 20 runs in a row, of a job that runs out of memory unless `fits`. */
async function series(recurring, fits) {
  const controller = await scratchController();
  const chosen = [];
  for (let left = 20; left > 0; left--) {
    const { parameters } = (await controller.plan({ ...recurring, expectedRuns: left })).best.configuration;
    const sound = { job: recurring, configuration: at(parameters), runtimeS: 300 };
    await controller.record([fits(parameters) ? sound : killed(parameters, recurring)]);
    chosen.push(parameters);
  }
  return chosen;
}

test('a job takes about twice as much after each time that it runs out, until it succeeds', async () => {
  const sizes = (await series(job, ({ memoryGib }) => memoryGib >= 30)).map(({ memoryGib }) => memoryGib);
  const rising = sizes.slice(0, sizes.findIndex((gib) => gib >= 30) + 1);
  expect(rising.length).toBeGreaterThan(2);
  for (let i = 1; i < rising.length; i++) expect(rising[i] / rising[i - 1]).toBeCloseTo(2, 0);
});

test('a job never returns to a size that was too small, or to a smaller one', async () => {
  let tooSmall = 0;
  const chosen = await series(job, ({ memoryGib }) => memoryGib >= 40);
  for (const { memoryGib } of chosen) {
    expect(memoryGib).toBeGreaterThan(tooSmall);
    if (memoryGib < 40) tooSmall = memoryGib;
  }
  expect(chosen.at(-1).memoryGib).toBeGreaterThanOrEqual(40);
});

test.each([
  ['each node', ({ memoryGib }) => memoryGib >= 20],
  ['all nodes together', ({ memoryGib, nodes }) => memoryGib * nodes >= 100],
])('a need of %s is met within eight runs', async (_, fits) => {
  const chosen = await series(jobOn({ nodes: { min: 1, max: 16 }, memoryGib: { values: [4, 8, 16, 32] } }), fits);
  expect(chosen.slice(0, 8).some(fits)).toBe(true);
  expect(fits(chosen.at(-1))).toBe(true);
});

test('what one input ran out of is no bound for another', async () => {
  const sized = (sizeGb) => jobOn({ nodes: { min: 1, max: 32 }, memoryGib: 16 }, { sizeGb });
  const controller = await taught([killed({ nodes: 8 }, sized(1000))]);
  expect((await controller.predict(sized(1000), at({ nodes: 1 }))).failure).toBeGreaterThan(0.95);
  expect((await controller.predict(sized(0.01), at({ nodes: 1 }))).failure).toBeLessThan(0.7);
});

test('an experiment that may well run out says so', async () => {
  const sound = { job, configuration: at({ memoryGib: 64 }), runtimeS: 300 };
  const { best } = await (await taught([killed({ memoryGib: 16 }), sound])).plan({ ...job, expectedRuns: 50 });
  expect(best.experiment).toMatch(/If it succeeds \(a \d+% chance\), it should/);
});

test('a job does not experiment with far more than its runs have used', async () => {
  const sound = { job, configuration: at({ memoryGib: 2 }), runtimeS: 100, peakMemoryGib: 1.2 };
  const { best } = await (await taught(Array(30).fill(sound))).plan({ ...job, utility: 'balanced', expectedRuns: 30 });
  expect(best.configuration.parameters.memoryGib).toBeLessThanOrEqual(4);
});
