import { readJobStream, rehearse } from 'mapek';
import { expect, test } from 'vitest';
import { licenceSeats } from '../../../examples/seats/seats.js';
import { mapek } from '../../support/cli.js';
import { scratchController } from '../../support/controller.js';

const jobOf = (nodes, rest = {}) => ({
  application: { name: 'solver' },
  resources: [{ name: 'cluster', parameters: { nodes, vcpus: 4 } }],
  ...rest,
});

test('the controller learns the example stream, and a seed gives one result', async () => {
  const stream = await readJobStream('examples/rehearsal/stream.json');
  const { jobs, totals } = await rehearse(stream, { seed: 3 });
  expect(totals.succeeded).toBe(40);
  for (const { estimateS, runtimeS } of jobs.slice(-5)) expect(Math.abs(estimateS / runtimeS - 1)).toBeLessThan(0.25);
  expect((await rehearse(stream, { seed: 3 })).jobs).toEqual(jobs);
});

test('jobs queue for a full cluster', async () => {
  const { jobs } = await rehearse({
    resources: [{ name: 'cluster', totalVcpus: 8 }],
    jobs: [{ job: jobOf(2), count: 3, runtimeS: 100 }],
  });
  expect(jobs.map(({ waitS }) => waitS)).toEqual([0, 100, 200]);
});

test("a plugin's claims hold in simulated time", async () => {
  const plugins = [licenceSeats({ application: 'solver', total: 8 })];
  const { jobs } = await rehearse({ jobs: [{ job: jobOf(1), count: 4, runtimeS: 100 }] }, { plugins });
  expect(jobs.map(({ waitS }) => waitS)).toEqual([0, 0, 100, 100]);
});

test('a job that outgrows its learnt time limit is planned again', async () => {
  const entries = [
    { job: jobOf(1), count: 10, everyS: 1000, runtimeS: 100, noise: 0.01 },
    { job: jobOf(1), startS: 20_000, runtimeS: 450 },
  ];
  const last = (await rehearse({ jobs: entries })).jobs.at(-1);
  expect(last).toMatchObject({ status: 'succeeded', runtimeS: 450 });
  expect(last.attempts).toBeGreaterThan(1);
});

test("a site's history is run again beside what really happened, and is left as it was", async () => {
  const site = await scratchController();
  const job = jobOf({ values: [1, 2, 16] }, { utility: 'cost' });
  const runOn = (nodes, i) => ({
    job,
    configuration: { resource: 'cluster', parameters: { nodes } },
    runtimeS: 600 + 1200 / nodes,
    endedAtS: 1.7e9 + 5000 * i,
  });
  await site.record([1, 2, ...Array(18).fill(16)].map(runOn));
  const { totals, real } = await rehearse({ history: { job } }, { site });
  expect([totals.succeeded, real.jobs]).toEqual([20, 20]);
  expect(real.cost).toBeCloseTo((4 * (1800 + 2400 + 18 * 16 * 675)) / 3600);
  expect(totals.cost).toBeLessThan(real.cost / 3);
  expect(await site.history.list({ limit: 100 })).toHaveLength(20);
});

test('a formula with an unknown name is an error, not a hang', async () => {
  await expect(rehearse({ jobs: [{ job: jobOf(1), runtimeS: '100 / nods' }] })).rejects.toThrow('unknown name "nods"');
});

test('the command prints the jobs and their totals', async () => {
  expect((await mapek(['rehearse', 'examples/rehearsal/stream.json'])).stdout).toContain('40 of 40 jobs succeeded');
});
