import fc from 'fast-check';
import { logNormal, sigmoidUtility } from 'mapek';
import { expect, test } from 'vitest';
import { knowing, scratchController } from '../../../support/controller.js';

// Amdahl's law with a twentieth that is serial: 4,000 s on one node, 438 s on sixteen.
const amdahl = ({ nodes }) => 200 + 3800 / nodes;
const cluster = (parameters = {}) => ({
  name: 'cluster',
  parameters: { nodes: { values: [1, 2, 4, 8, 16, 32, 64] }, vcpus: 4, pricePerHour: 1, ...parameters },
});

async function planOf(rest, runtimeOf = amdahl, plugins = []) {
  const controller = await scratchController({ plugins: [knowing(runtimeOf), ...plugins] });
  return controller.plan({ application: { name: 'solver' }, resources: [cluster()], ...rest });
}
const nodesFor = async (...given) => (await planOf(...given)).best.configuration.parameters.nodes;

test.each([
  ['time', 64],
  ['cost', 1],
  ['balanced', 16],
  [undefined, 16],
  [{ time: 1, cost: 4 }, 4],
  ['abs(runtimeS - 700)', 8],
])('the utility %j picks %i nodes', async (utility, nodes) => {
  expect(await nodesFor({ utility })).toBe(nodes);
});

test('a plugin can add a utility', async () => {
  const utilities = [{ name: 'pairs', loss: (_, { parameters }) => 1 + Math.abs(parameters.nodes - 2) }];
  expect(await nodesFor({ utility: 'pairs' }, amdahl, [{ name: 'pairs', utilities }])).toBe(2);
});

test('energy follows the watts, and is an error without them', async () => {
  const resources = [cluster({ powerWatts: 300 }), { ...cluster({ powerWatts: 100 }), name: 'frugal' }];
  const { best } = await planOf({ resources, utility: 'energy' });
  expect(best.configuration.resource).toBe('frugal');
  expect(best.energyKwh.p50).toBeCloseTo((4000 * 100) / 3.6e6);
  await expect(planOf({ utility: 'energy' })).rejects.toThrow('powerWatts');
});

test('cost follows the billing unit', async () => {
  const { best } = await planOf({ resources: [cluster({ billingUnitS: 3600 })], utility: 'cost' });
  expect([best.configuration.parameters.nodes, best.cost.p50]).toEqual([2, 2]);
});

test('with no prices cost is core-hours, and an unknown price is never taken for free', async () => {
  const unpriced = { name: 'campus', parameters: { vcpus: 4 } };
  const { costUnit, best } = await planOf({ resources: [unpriced] });
  expect(costUnit).toBe('core-hours');
  expect(best.cost.p50).toBeCloseTo((4 * 4000) / 3600);
  await expect(planOf({ resources: [cluster(), unpriced] })).rejects.toThrow('campus');
  expect(await nodesFor({ resources: [cluster(), unpriced], utility: 'time' })).toBe(64);
});

test('a deadline and a budget are held with their stated probabilities', async () => {
  const unsure = (parameters) => logNormal(amdahl(parameters), 0.2);
  expect(await nodesFor({ utility: 'cost', deadline: { withinS: 1200, probability: 0.5 } }, unsure)).toBe(4);
  expect(await nodesFor({ utility: 'cost', deadline: { withinS: 1200, probability: 0.95 } }, unsure)).toBe(8);
  expect(await nodesFor({ utility: 'time', budget: { cost: 2, probability: 0.5 } }, unsure)).toBe(16);
  expect(await nodesFor({ utility: 'time', budget: { cost: 2.1, probability: 0.95 } }, unsure)).toBe(8);
  await expect(planOf({ deadline: 100 }, unsure)).rejects.toThrow('deadline');
});

test('a change of units changes neither the ranking nor the utilities', async () => {
  const summary = ({ ranked }) => ranked.map((c) => [c.configuration.parameters.nodes, c.utility.toFixed(6)]);
  const expected = summary(await planOf({}));
  const scale = fc.double({ min: 1e-3, max: 1e4, noNaN: true });
  const property = fc.asyncProperty(scale, scale, async (seconds, money) => {
    const plan = await planOf({ resources: [cluster({ pricePerHour: money })] }, (p) => amdahl(p) * seconds);
    expect(summary(plan)).toEqual(expected);
  });
  await fc.assert(property, { numRuns: 8 });
});

test('the frontier has the candidates that none beats on both time and cost', async () => {
  const { frontier } = await planOf({}, ({ nodes }) => amdahl({ nodes }) + 20 * nodes);
  expect(frontier.map((c) => c.configuration.parameters.nodes)).toEqual([16, 8, 4, 2, 1]);
});

test('the sigmoid stays in [0, 1] and falls as the loss grows', () => {
  const utilities = [0.5, 1, 2, 10, 1e9].map((loss) => sigmoidUtility(loss, 1));
  expect(utilities).toEqual(utilities.toSorted((a, b) => b - a));
  expect([utilities[0] <= 1, utilities.at(-1)]).toEqual([true, 0]);
});
