import { logNormal, parsePipeline, readPipeline } from 'mapek';
import { fakeBackend } from 'mapek/testing';
import { describe, expect, test } from 'vitest';
import { finished, knowing, scratchController } from '../../../support/controller.js';
import { scratch } from '../../../support/scratch.js';

/** Twice the nodes halve the time and double the cost. */
const resources = [
  { name: 'site', parameters: { nodes: { values: [1, 2, 4, 8] }, pricePerHour: { formula: 'nodes' } } },
];
const step = (work, ...after) => ({ application: { name: `work ${work}`, parameters: { work } }, after });
const diamond = {
  resources,
  steps: { first: step(800), long: step(3200, 'first'), short: step(400, 'first'), last: step(800, 'long', 'short') },
};
const planner = (sigma = 0, ...plugins) =>
  scratchController({ plugins: [knowing(({ work, nodes }) => logNormal(work / nodes, sigma)), ...plugins] });
const nodesOf = ({ steps }) => steps.map(({ configuration }) => configuration.parameters.nodes);

describe('the descriptor', () => {
  const reading = (from, files) => ({ application: { name: 'a', inputs: { x: { from, files } }, outputs: ['*.bam'] } });
  const maker = { application: { name: 'a', outputs: ['*.bam'] } };

  test.each([
    [
      { a: reading('b'), b: reading('c'), c: reading('a') },
      'the steps form a cycle: a needs b, which needs c, which needs a',
    ],
    [
      { align: maker, b: reading('aling') },
      'steps.b.application.inputs.x: there is no step "aling"; did you mean "align"?',
    ],
    [{ a: step(1, 'toString') }, 'steps.a.after[0]: there is no step "toString"'],
    [{ a: maker, b: reading('a', '*.sam') }, '"*.sam" matches none of the outputs of the step "a": *.bam'],
    [{ a: step(1), b: reading('a') }, 'the step "a" has no outputs'],
    [{ a: { ...maker, each: 'reads' } }, 'steps.a.each: there is no input "reads"'],
    [{}, 'steps: must have from 1 to 200 steps'],
  ])('is refused with a clear error (%#)', (steps, message) => {
    expect(() => parsePipeline({ resources, steps })).toThrow(message);
  });

  test('is the same in JSON and XML', async () => {
    expect(await readPipeline('examples/pipeline/pipeline.xml')).toEqual(
      await readPipeline('examples/pipeline/pipeline.json'),
    );
  });
});

describe('the plan', () => {
  test('spends on the critical path and saves off it', async () => {
    const controller = await planner();
    const plan = await controller.plan({ ...diamond, utility: 'cost', deadline: 1200 });
    expect(nodesOf(plan)).toEqual([4, 4, 1, 4]);
    expect(plan.steps.map(({ critical }) => critical)).toEqual([true, true, false, true]);
    expect([plan.timeS.p95, plan.withinDeadline]).toEqual([1200, 1]);
    expect(plan.cost.p50).toBeCloseTo((4 * 4800 + 400) / 3600);
    expect(nodesOf(await controller.plan({ ...diamond, utility: 'time' }))).toEqual([8, 8, 1, 8]);
  });

  test('states no chance of meeting a deadline from guesses', async () => {
    const plan = await (await scratchController()).plan({ ...diamond, deadline: 60 });
    expect(plan.withinDeadline).toBeUndefined();
    expect(plan.warnings.join()).toContain('the deadline could not be checked');
  });

  test('names the deadline or the budget that would do', async () => {
    const controller = await planner(0.2);
    for (const [bound, value] of [
      ['deadline', 300],
      ['budget', 0.5],
    ]) {
      const error = await controller.plan({ ...diamond, [bound]: value }).catch((thrown) => thrown);
      expect(error).toMatchObject({ name: 'InfeasibleError', message: expect.stringContaining('would do') });
      expect((await controller.plan({ ...diamond, [bound]: error.wouldDo[bound] })).steps).toHaveLength(4);
    }
  });

  test('buys more speed for a surer deadline, and a dry run agrees', async () => {
    const controller = await planner(0.3);
    const sure = (probability) => ({ ...diamond, utility: 'cost', deadline: { withinS: 2000, probability } });
    const [loose, tight] = [await controller.plan(sure(0.5)), await controller.dryRun(sure(0.99), { draws: 3000 })];
    expect(loose.withinDeadline).toBeGreaterThanOrEqual(0.5);
    expect(tight.cost.p50).toBeGreaterThan(loose.cost.p50);
    expect(tight.samples.timeS[2969]).toBeLessThanOrEqual(2000);
  });

  test('runs samples in waves where the cores are few, and so gives each fewer', async () => {
    const directory = scratch(Object.fromEntries(Array.from({ length: 16 }, (_, i) => [`${i}.txt`, 'x'])));
    const planOn = async (totalVcpus) => {
      const plugins = [
        knowing(({ nodes }) => 100 + 800 / nodes),
        { name: 'site', backends: [fakeBackend({ capacity: { totalVcpus } })] },
      ];
      const steps = { all: { each: 'texts', application: { name: 'a', inputs: { texts: '*.txt' } } } };
      return (await scratchController({ plugins })).plan({
        directory,
        resources: [{ ...resources[0], backend: 'fake' }],
        steps,
        utility: 'time',
      });
    };
    const [few, many] = [await planOn(8), await planOn(128)];
    expect([nodesOf(few), few.timeS.p50, nodesOf(many), many.timeS.p50]).toEqual([[1], 1800, [8], 200]);
  });

  test("predicts a step's input from what its parent has made before", async () => {
    const controller = await scratchController();
    const pipelineFor = (bytes) => ({
      directory: scratch({ text: 'x'.repeat(bytes) }),
      resources: [{ name: 'here', backend: 'local' }],
      steps: {
        triple: {
          application: {
            name: 'triple',
            command: ['sh', '-c', 'cat text text text >out'],
            inputs: { text: 'text' },
            outputs: ['out'],
          },
        },
        read: { application: { name: 'read', command: ['true'], inputs: { text: { from: 'triple' } } } },
      },
    });
    expect((await controller.plan(pipelineFor(1000))).warnings.join()).toContain('outputs of "triple" is a guess');
    await finished(controller, pipelineFor(1000));
    expect((await controller.plan(pipelineFor(50_000))).steps[1].inputBytes / 150_000).toBeCloseTo(1, 2);
  });
});

describe('soft targets', () => {
  const job = (targets) => ({ resources, application: step(14_400).application, targets });
  const timeS = { content: 3600, worthless: 14_400 };

  test('a job takes the cheapest way to be content, and the utility is on their scale', async () => {
    const { ranked } = await (await planner()).plan(job({ timeS }));
    expect(ranked.map(({ configuration }) => configuration.parameters.nodes)).toEqual([4, 8, 2, 1]);
    expect(ranked.map(({ utility }) => Number(utility.toFixed(2)))).toEqual([1, 1, 0.83, 0]);
  });

  test('uncertainty and a target for cost each move the choice', async () => {
    const choice = async (sigma, targets) =>
      (await (await planner(sigma)).plan(job(targets))).best.configuration.parameters.nodes;
    expect(await choice(0.5, { timeS })).toBe(8);
    expect(await choice(0, { timeS, cost: { content: 8, worthless: 18 } })).toBe(2);
  });

  test('a pipeline maximises their expected utility', async () => {
    const controller = await planner();
    const plan = await controller.plan({ ...diamond, targets: { timeS: { content: 1200, worthless: 1500 } } });
    expect([nodesOf(plan), plan.utility]).toEqual([[4, 4, 1, 4], 1]);
    const late = await controller.plan({ ...diamond, targets: { timeS: { content: 400, worthless: 800 } } });
    expect(late.utility).toBeCloseTo(0.5);
  });

  test('must fall', async () => {
    await expect((await planner()).plan(job({ timeS: { content: 9, worthless: 3 } }))).rejects.toThrow(
      '"worthless" must be above',
    );
  });
});
