import { expect, test } from 'vitest';
import { seededRandom } from 'mapek/plugin';
import { knowing, scratchController } from '../../support/controller.js';
import { bowl, randomRuns } from '../../support/landscapes.js';

const vast = bowl('vast');
const oracle = knowing((parameters) => vast.runtimeS({ resource: 'here', parameters }));

async function planOf(rest, plugins = [], seed = 1) {
  const controller = await scratchController({ plugins: [oracle, ...plugins], seed });
  return controller.plan({ ...vast.job, ...rest });
}

test('the best of a billion configurations is found by looking at few', async () => {
  let looks = 0;
  const counting = { name: 'counting', analyzers: [{ name: 'counting', check: () => void looks++ }] };
  const { best, size } = await planOf({}, [counting]);
  expect(size).toBe(1e9);
  expect(best.runtimeS.p50).toBe(vast.leastS);
  expect(looks).toBeLessThan(20_000);
});

test('the default model leads the search to within 5% of it', async () => {
  const controller = await scratchController();
  await controller.record(randomRuns(vast, 300, seededRandom('search')));
  const { best } = await controller.plan({ ...vast.job, expectedRuns: 1 });
  expect(vast.runtimeS(best.configuration) / vast.leastS).toBeLessThan(1.05);
});

test('every candidate obeys the constraints and the analyzers, and the best lies on their edge', async () => {
  const odd = { name: 'odd', check: ({ parameters }) => (parameters.p0 % 2 ? undefined : { reject: 'p0 is even' }) };
  const plan = await planOf({ constraints: ['p1 + p3 <= 10'] }, [{ name: 'odd', analyzers: [odd] }]);
  for (const { configuration } of [...plan.ranked, ...plan.frontier]) {
    const { p0, p1, p3 } = configuration.parameters;
    expect([p0 % 2, p1 + p3 <= 10]).toEqual([1, true]);
  }
  expect(plan.best.configuration.parameters).toMatchObject({ p1: 4, p2: 4, p3: 6 });
  expect(plan.rejected.map(({ by }) => by).sort()).toEqual(['constraints', 'odd']);
});

test('a few feasible configurations among a billion are found', async () => {
  const { best } = await planOf({ constraints: ['p0 + p1 + p2 + p3 + p4 + p5 + p6 + p7 + p8 <= 12'] });
  expect(best.configuration.parameters.p0).toBe(1);
  expect(best.configuration.parameters.p3).toBeGreaterThan(1);
});

test('a deadline that few configurations meet is met', async () => {
  expect((await planOf({ deadline: 103 })).best.runtimeS.p50).toBeLessThan(103);
});

test('where nothing is feasible, the search ends and says why', async () => {
  await expect(planOf({ constraints: ['p0 > 10'] })).rejects.toThrow('p0 > 10 does not hold');
});

test('a small resource is not lost beside a vast one', async () => {
  const { parameters } = vast.job.application;
  const resources = [{ name: 'vast', parameters }, { name: 'small' }];
  const small = knowing((_, resource) => (resource === 'small' ? 1 : 100));
  const controller = await scratchController({ plugins: [small] });
  const { best } = await controller.plan({ application: { name: 'either' }, resources });
  expect(best.configuration.resource).toBe('small');
});

test('a seed gives the same search again', async () => {
  const rankedWith = async (seed) => (await planOf({}, [], seed)).ranked.map(({ configuration }) => configuration);
  expect(await rankedWith(7)).toEqual(await rankedWith(7));
});
