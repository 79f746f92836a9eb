import { fakeBackend } from 'mapek/testing';
import { describe, expect, test } from 'vitest';
import { seededRandom } from 'mapek/plugin';
import { finished, scratchController } from '../../support/controller.js';
import { landscape, noise, on, onNodes, randomRuns } from '../../support/landscapes.js';

const amdahl = ({ nodes }) => 200 + 3800 / nodes;
const job = onNodes('solver', { utility: 'cost', expectedRuns: 1 });
const runOn = (nodes, rest = {}) => ({ job, configuration: on(nodes), runtimeS: amdahl({ nodes }), ...rest });
/** Each node holds 1 GiB and its share of 40. */
const measured = (nodes) => runOn(nodes, { peakMemoryGib: 1 + 40 / nodes });

async function taught(runs, options) {
  const controller = await scratchController(options);
  await controller.record(runs);
  return controller;
}

describe('peak memory', () => {
  test('is predicted for sizes that never ran, and unknown until it is measured', async () => {
    const { memoryGib } = await (await taught([4, 8, 32, 64].map(measured))).predict(job, on(16));
    expect(memoryGib.p05).toBeLessThan(3.5);
    expect(memoryGib.p95).toBeGreaterThan(3.5);
    expect(memoryGib.p50 / 3.5).toBeCloseTo(1, 0.5);
    expect((await (await taught([runOn(4)])).predict(job, on(16))).memoryGib).toBeUndefined();
  });

  test('keeps the job off nodes that it would overflow, though none has failed yet', async () => {
    const controller = await taught([4, 8, 16, 32].map(measured));
    expect((await controller.predict(job, on(1))).failure).toBeGreaterThan(0.8);
    expect((await controller.predict(job, on(8))).failure).toBeLessThan(0.05);
    expect((await controller.plan(job)).best.configuration.parameters.nodes).toBe(4);
  });
});

describe('the chance of failure', () => {
  const failed = (nodes, status = 'failed') => runOn(nodes, { status, runtimeS: 20 });

  test('spreads from a configuration that ran out of memory to those with less', async () => {
    const controller = await taught([failed(2, 'out-of-memory'), runOn(8), runOn(16), runOn(32)]);
    const [less, more] = [await controller.predict(job, on(1)), await controller.predict(job, on(64))];
    expect(less.failure).toBeGreaterThan(0.5);
    expect(more.failure).toBeLessThan(0.1);
    expect((await controller.plan(job)).best.configuration.parameters.nodes).toBeGreaterThan(2);
  });

  test('is near the rate at which a configuration fails', async () => {
    const controller = await taught(Array.from({ length: 20 }, (_, i) => (i % 4 ? runOn(8) : failed(8))));
    expect((await controller.predict(job, on(8))).failure).toBeCloseTo(0.25, 1);
  });

  test('keeps a configuration that fails fast from looking cheap', async () => {
    const controller = await taught([failed(1), failed(1), runOn(2), runOn(8)]);
    expect((await controller.plan({ ...job, expectedRuns: 100 })).best.configuration.parameters.nodes).not.toBe(1);
  });

  test('rises for runs that would last as long as those that timed out', async () => {
    const controller = await taught([runOn(2, { status: 'timeout', runtimeS: 1800 }), runOn(4), runOn(16)]);
    expect((await controller.predict(job, on(1))).failure).toBeGreaterThan(0.5);
    expect((await controller.predict(job, on(8))).failure).toBeLessThan(0.1);
  });
});

describe('limits', () => {
  const limited = { ...job, resources: [{ ...job.resources[0], maxRuntimeS: 86_400 }] };

  test("are the resource's own until the history suffices", async () => {
    const { limits } = await (await taught([8, 16].map(measured))).predict(limited, on(16));
    expect(limits).toEqual({ timeS: 86_400, memoryGib: 16 });
  });

  test('then lie above the prediction with a margin, and reach the backend', async () => {
    const backend = fakeBackend({ script: () => ({ runtimeS: 0 }), pollS: 0.01 });
    const plugins = [{ name: 'fake', backends: [backend] }];
    const controller = await taught([4, 8, 16, 16, 16, 32].map(measured), { plugins });
    const runnable = {
      application: { name: 'solver', command: ['solve'], launch: 'mpi' },
      resources: [{ ...limited.resources[0], backend: 'fake' }],
    };
    await finished(controller, runnable, { configuration: on(16) });
    const [{ order }] = backend.attempts.values();
    expect(order.timeLimitS / amdahl({ nodes: 16 })).toSatisfy((margin) => margin > 1.5 && margin < 5);
    expect(order.memoryGib / 3.5).toSatisfy((margin) => margin > 1.2 && margin < 3);
  });

  test('stop under 1% of sound runs, though some of them straggle', async () => {
    const [random, { job, run }] = [seededRandom('limits'), landscape(limited, amdahl, { scatter: 0.15 })];
    const straggling = (configuration) => {
      const sound = run(configuration, random);
      const slowdown = random() < 0.05 ? 1 + random() : 1;
      return { ...sound, runtimeS: sound.runtimeS * slowdown, peakMemoryGib: 4 * Math.exp(0.1 * noise(random)) };
    };
    const controller = await taught(randomRuns({ job, run: straggling }, 10, random));
    let stopped = 0;
    for (const { configuration, runtimeS, peakMemoryGib } of randomRuns({ job, run: straggling }, 300, random)) {
      const { limits } = await controller.predict(job, configuration);
      if (runtimeS > limits.timeS || peakMemoryGib > limits.memoryGib) stopped++;
    }
    expect(stopped).toBeLessThan(3);
  });
});
