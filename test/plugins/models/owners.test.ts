import { describe, expect, test } from 'vitest';
import { scratchController } from '../../support/controller.js';
import { on, onNodes } from '../../support/landscapes.js';

const amdahl = (nodes) => 200 + 3800 / nodes;
const job = onNodes('solver', { utility: 'cost', expectedRuns: 1 });
const runOn = (nodes, rest) => ({ job, configuration: on(nodes), runtimeS: amdahl(nodes), owner: 'ada', ...rest });
const sound = [1, 2, 4, 8, 1, 2, 1].map((nodes) => runOn(nodes));
const instant = { status: 'failed', runtimeS: 0.1 };

async function bestAfter(runs, owner, asked = job) {
  const controller = await scratchController();
  await controller.record(runs);
  return (await controller.plan(asked, { owner })).best;
}

describe('instant failures', () => {
  test.each(['ada', 'bob'])('in a configuration that has worked do not change the plan of %s', async (owner) => {
    const best = await bestAfter([...sound, ...Array(20).fill(runOn(1, { ...instant, owner: 'bob' }))], owner);
    expect(best.configuration.parameters.nodes).toBe(1);
    expect(best.failure).toBeLessThan(0.05);
  });

  test('count against a configuration that has never worked', async () => {
    const best = await bestAfter([runOn(2), runOn(4), runOn(1, instant), runOn(1, instant)], 'ada');
    expect(best.configuration.parameters.nodes).toBe(2);
  });

  test('that persist on one resource move the job to another', async () => {
    const [cluster] = onNodes('solver', { node: { nodes: 1 } }).resources;
    const spare = { name: 'spare', parameters: { ...cluster.parameters, pricePerHour: 1.2 } };
    const pair = { ...job, resources: [cluster, spare] };
    const runs = [{}, {}, instant, instant, instant].map((rest) => runOn(1, { job: pair, ...rest }));
    expect((await bestAfter(runs.slice(0, 3), 'ada', pair)).configuration.resource).toBe('cluster');
    expect((await bestAfter(runs, 'ada', pair)).configuration.resource).toBe('spare');
  });
});

describe("another owner's runs", () => {
  test.each(['failed', 'timeout', 'out-of-memory'])('that end as %s change only their own plans', async (status) => {
    const runs = [...sound, ...Array(10).fill(runOn(1, { status, runtimeS: 9000, owner: 'bob' }))];
    expect((await bestAfter(runs, 'ada')).configuration.parameters.nodes).toBe(1);
    expect((await bestAfter(runs, 'bob')).configuration.parameters.nodes).toBeGreaterThan(1);
  });

  test('that take ten times as long are not taken for a change in the application', async () => {
    const runs = [...sound, ...Array(10).fill(runOn(1, { runtimeS: 40_000, owner: 'bob' }))];
    const { runtimeS } = await bestAfter(runs, 'ada');
    expect(runtimeS.p50 / 4000).toBeCloseTo(1, 1);
    expect(runtimeS.p95).toBeLessThan(5000);
    expect((await bestAfter(runs, 'bob')).runtimeS.p50 / 40_000).toBeCloseTo(1, 1);
  });

  test('are learnt from where they agree, and by an owner who has none', async () => {
    const runs = [...sound, ...[2, 2, 4].map((nodes) => runOn(nodes, { owner: 'bob' }))];
    expect((await bestAfter(runs, 'bob')).runs).toBe(10);
    expect((await bestAfter(runs, 'carol')).runs).toBe(10);
  });
});

test.each(['ada', 'bob'])("one run of %s's with an input of 0 leaves the other estimates alone", async (owner) => {
  const withSteps = (steps) => onNodes('solver', { parameters: { steps }, utility: 'cost', expectedRuns: 1 });
  const runs = Array.from({ length: 15 }, (_, i) => {
    const [steps, nodes] = [50 + ((i * 37) % 400), 2 ** (i % 3)];
    return runOn(nodes, { job: withSteps(steps), runtimeS: 5 + (10 * steps) / nodes });
  });
  const odd = runOn(1, { job: withSteps(0), runtimeS: 0.1, owner });
  const { runtimeS, configuration } = await bestAfter([...runs, odd], 'ada', withSteps(200));
  const truth = 5 + 2000 / configuration.parameters.nodes;
  expect(runtimeS.p05).toBeGreaterThan(truth / 1.4);
  expect(runtimeS.p95).toBeLessThan(truth * 1.4);
});
