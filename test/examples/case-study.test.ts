import { readJob } from 'mapek';
import { expect, test } from 'vitest';
import { runs } from '../../examples/case-study/runs.js';
import { knowing, scratchController } from '../support/controller.js';

const [json, xml] = await Promise.all(['json', 'xml'].map((form) => readJob(`examples/case-study/job.${form}`)));
const nameOf = ({ configuration }) => `${configuration.resource} ${configuration.parameters.nodes}`;

async function planFromTable2(job) {
  const controller = await scratchController();
  await controller.record(runs.map((run) => ({ job, ...run })));
  return controller.plan(job);
}

test("Table 1's twenty configurations are enumerated", async () => {
  const { ranked } = await planFromTable2(json);
  const upTo = (resource, most) => Array.from({ length: most }, (_, i) => `${resource} ${i + 1}`);
  expect(ranked.map(nameOf).sort()).toEqual([...upTo('cluster', 8), ...upTo('cloud', 12)].sort());
});

test('XML and JSON give equal plans', async () => {
  expect(await planFromTable2(xml)).toEqual(await planFromTable2(json));
});

test("from Table 2's runs it picks 8 cluster nodes, and comes within 12% of the measured time", async () => {
  const { best } = await planFromTable2(xml);
  expect(nameOf(best)).toBe('cluster 8');
  expect(Math.abs(best.runtimeS.p50 / 7855 - 1)).toBeLessThan(0.12);
});

test("on Table 3's estimates, the paper's utility gives Table 3's order", async () => {
  const table3 = {
    'cluster 8': 8030.75,
    'cluster 7': 9178,
    'cloud 12': 10683.33,
    'cluster 6': 10707.67,
    'cloud 8': 16025,
    'cloud 4': 32050,
  };
  const plugins = [knowing(({ nodes }, resource) => table3[`${resource} ${nodes}`] ?? 1e6)];
  const ranked = (await (await scratchController({ plugins })).plan(json)).ranked.slice(0, 6);
  expect(ranked.map(nameOf)).toEqual(Object.keys(table3));
  ranked.slice(1).forEach(({ utility }, i) => expect(utility).toBeLessThan(ranked[i].utility));
});
