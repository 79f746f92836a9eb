import { describe, expect, test } from 'vitest';
import { scratchController } from '../../support/controller.js';
import { on, onNodes } from '../../support/landscapes.js';

async function withHistory(runs) {
  const controller = await scratchController();
  await controller.record(runs);
  return controller;
}

describe('CPU time', () => {
  const resources = [{ name: 'here', parameters: { vcpus: { values: [1, 2, 4, 8, 16] } } }];
  const job = { application: { name: 'tool' }, resources, expectedRuns: 1 };
  const withCores = (vcpus) => ({ resource: 'here', parameters: { vcpus } });
  const afterRuns = (busyCores, count = 1) =>
    withHistory(Array(count).fill({ job, configuration: withCores(8), runtimeS: 600, cpuS: 600 * busyCores }));

  test.each([1, 20])('shows in %i runs on eight cores that a program needs one', async (count) => {
    const { best } = await (await afterRuns(1, count)).plan(job);
    expect(best.configuration.parameters.vcpus).toBe(1);
    expect(best.runtimeS.p50 / 600).toBeCloseTo(1, 0.5);
  });

  test('shows in one run that a program keeps all its cores busy', async () => {
    const { runtimeS } = await (await afterRuns(7.8)).predict(job, withCores(2));
    expect(runtimeS.p50).toBeGreaterThan(2.5 * 600);
  });

  test('is ignored where it may cover only the first of several nodes', async () => {
    const cluster = onNodes('solver');
    const predict = async (measures) => {
      const controller = await withHistory([{ job: cluster, configuration: on(8), runtimeS: 600, ...measures }]);
      return (await controller.predict(cluster, on(2))).runtimeS;
    };
    expect(await predict({ cpuS: 3 * 600 })).toEqual(await predict({}));
  });
});

test('a peak memory with headroom rules out a memory cliff, so more memory is not expected to help', async () => {
  const resources = [16, 32, 256].map((memoryGib) => ({ name: `m${memoryGib}`, parameters: { vcpus: 4, memoryGib } }));
  const job = { application: { name: 'tool' }, resources };
  const fastestWithMoreMemory = async (peakMemoryGib) => {
    const run = { job, configuration: { resource: 'm16', parameters: {} }, runtimeS: 3000, peakMemoryGib };
    const controller = await withHistory(Array(4).fill(run));
    return (await controller.predict(job, { resource: 'm256', parameters: {} })).runtimeS.p05;
  };
  expect(await fastestWithMoreMemory(4)).toBeGreaterThan(1.2 * (await fastestWithMoreMemory(15.8)));
});

test('a configuration that only runs out of memory is avoided, even where its memory is not stated', async () => {
  const resources = [{ name: 'cluster', parameters: { nodes: { values: [1, 2, 4] }, pricePerHour: 1 } }];
  const job = { application: { name: 'solver' }, resources, utility: 'cost', expectedRuns: 1 };
  const successes = [2, 4].map((nodes) => ({ job, configuration: on(nodes), runtimeS: 200 + 3800 / nodes }));
  const overflow = { job, configuration: on(1), runtimeS: 20, status: 'out-of-memory' };
  const { best } = await (await withHistory([...successes, overflow, overflow])).plan(job);
  expect(best.configuration.parameters.nodes).toBe(2);
});
