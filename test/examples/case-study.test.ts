import { readJob } from 'mapek';
import { expect, test } from 'vitest';
import { runs } from '../../examples/case-study/runs.js';
import { knowing, scratchController } from '../support/controller.js';

const [json, xml] = await Promise.all(['json', 'xml'].map((form) => readJob(`examples/case-study/job.${form}`)));
const nameOf = ({ configuration }) => `${configuration.resource} ${configuration.parameters.nodes}`;

async function planFromTable2(job, options) {
  const controller = await scratchController();
  await controller.record(runs.map((run) => ({ job, ...run })));
  return controller.plan(job, options);
}

test("Table 1's twenty sizes are enumerated, each with its sixteen splits and eight map slots a node", async () => {
  const { ranked } = await planFromTable2(json, { top: 1000 });
  const upTo = (resource, most) => Array.from({ length: most }, (_, i) => `${resource} ${i + 1}`);
  const splits = [1, 2, 4, 5, 8, 10, 20, 25, 40, 50, 100, 125, 200, 250, 500, 1000];
  const table1 = [...upTo('cluster', 8), ...upTo('cloud', 12)].flatMap((size) => splits.map((n) => `${size} ${n}`));
  const parameters = ranked.map(({ configuration }) => configuration.parameters);
  expect(ranked.map((one, i) => `${nameOf(one)} ${parameters[i].splits}`).sort()).toEqual(table1.sort());
  expect(new Set(parameters.map(({ mapSlots }) => mapSlots))).toEqual(new Set([8]));
});

test('XML and JSON give equal plans', async () => {
  expect(await planFromTable2(xml)).toEqual(await planFromTable2(json));
});

test("from Table 2's runs it picks 8 cluster nodes, and comes within 12% of the measured time", async () => {
  const { best } = await planFromTable2(xml);
  expect([nameOf(best), best.configuration.parameters.splits]).toEqual(['cluster 8', 1]);
  expect(Math.abs(best.runtimeS.p50 / 7855 - 1)).toBeLessThan(0.12);
});

const TABLE_3 = {
  'cluster 8': 8030.75,
  'cluster 7': 9178,
  'cloud 12': 10683.33,
  'cluster 6': 10707.67,
  'cloud 8': 16025,
  'cloud 4': 32050,
};

async function rankKnowing(runtimes, job = json) {
  const runtimeS = ({ nodes, splits }, resource) => (splits === 1 && runtimes[`${resource} ${nodes}`]) || 1e6;
  return (await (await scratchController({ plugins: [knowing(runtimeS)] })).plan(job)).ranked.slice(0, 6);
}

test("on Table 3's estimates, the paper's utility gives Table 3's order, and its losses", async () => {
  const ranked = await rankKnowing(TABLE_3);
  expect(ranked.map(nameOf)).toEqual(Object.keys(TABLE_3));
  ranked.slice(1).forEach(({ utility }, i) => expect(utility).toBeLessThan(ranked[i].utility));
  // 20 · (0.3 · nodes + 0.7 · runtime) / 700, worked out for each row.
  const losses = [160.6836, 183.62, 213.7695, 214.2048, 320.5686, 641.0343];
  ranked.forEach(({ loss }, i) => expect(loss).toBeCloseTo(losses[i], 2));
});

test("the paper's utility gives up two seconds to save six nodes, where time alone does not", async () => {
  const runtimes = { ...TABLE_3, 'cluster 6': TABLE_3['cloud 12'] + 2 };
  expect((await rankKnowing(runtimes)).map(nameOf).slice(2, 4)).toEqual(['cluster 6', 'cloud 12']);
  const byTime = await rankKnowing(runtimes, { ...json, utility: 'time' });
  expect(byTime.map(nameOf).slice(2, 4)).toEqual(['cloud 12', 'cluster 6']);
});
