import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { fit, replay, simulate, writeSynthetic } from 'mapek/simulator';
import { dataPath, hasData } from '../../support/data.js';
import { scratch } from '../../support/scratch.js';

async function traceOf(source) {
  const file = join(scratch(), 'trace.csv');
  await writeSynthetic(file, { count: 4000, ...source });
  return file;
}

const within = (share, value) => ({ asymmetricMatch: (actual) => Math.abs(actual / value - 1) <= share });

describe('a fit', () => {
  it.each([
    ['exponential', { mean: 80 }],
    ['lognormal', { mu: 4, sigma: 1.5, zeroShare: 0.3 }],
    ['pareto', { min: 10, shape: 2.5 }],
    ['poisson', { mean: 5 }],
    ['poisson', { mean: 44_740 }],
  ])('finds the %s distribution %j that a trace was drawn from', async (family, parameters) => {
    const distribution = { [family]: parameters };
    const { interarrivalS, durationS } = await fit(
      await traceOf({ interarrivalS: distribution, durationS: distribution }),
    );
    for (const { fits } of [interarrivalS, durationS]) {
      const own = fits.find((each) => each.family === family);
      const expected = Object.entries(parameters).map(([key, value]) => [key, within(0.08, value)]);
      expect(own.distribution[family]).toEqual(Object.fromEntries(expected));
      expect(own.ks).toBeLessThan(Math.min(0.03, fits[0].ks + 0.005));
    }
  });

  it('measures the Kolmogorov-Smirnov distance on both sides of a step', async () => {
    const folder = scratch({ 'jobs.csv': 'submitS,durationS\n0,10\n1,10\n2,10\n' });
    const { fits } = (await fit(join(folder, 'jobs.csv'))).durationS;
    expect(fits.find(({ family }) => family === 'exponential').ks).toBeCloseTo(1 - Math.exp(-1), 9);
    expect(fits[0]).toMatchObject({ family: 'lognormal', ks: 0 });
  });

  it('gives a source that a scenario takes, and that draws what its trace holds', async () => {
    const { synthetic } = await fit(await traceOf({ generator: 'mills-2', count: 300 }));
    const { outcomes } = await simulate({
      infrastructure: { hosts: [{ name: 'host', count: 9, cores: 8 }] },
      workload: { synthetic: [synthetic] },
    });
    expect(await replay(await traceOf(synthetic), { hosts: '9x8' })).toMatchObject(outcomes[0].totals);
  });

  it('copes with arrivals all at once, and refuses a single one', async () => {
    const folder = scratch({ 'two.csv': 'submitS,durationS\n0,5\n0,7\n', 'one.csv': 'submitS,durationS\n0,5\n' });
    expect((await fit(join(folder, 'two.csv'), { curves: true })).synthetic.interarrivalS).toBe(0);
    await expect(fit(join(folder, 'one.csv'))).rejects.toThrow('at least two');
  });
});

describe('a published generator', () => {
  it.each([
    ['pucher-1', 80, 500, 1],
    ['pucher-2', Math.exp(4.3), Math.exp(5), 1],
    ['mills-1', 1800, 8 * 3600, 4],
    ['mills-2', 1800, 4 * 3600, 4],
    ['calcavecchia', 5, 110, 4],
  ])('such as %s has its means', async (generator, gapS, lifetimeS, sizes) => {
    const result = await fit(await traceOf({ generator }));
    expect([result.interarrivalS.mean, result.durationS.mean]).toEqual([within(0.08, gapS), within(0.08, lifetimeS)]);
    expect(result.sizes).toHaveLength(sizes);
  });
});

it.runIf(hasData('the fits of the Eucalyptus traces'))("gives Yao and Papapanagiotou's Tables II and III", async () => {
  const result = await fit([1, 2, 3, 4, 5, 6].map((i) => dataPath('traces', 'eucalyptus', `DS${i}-trace.txt`)));
  expect(result.traces.map(({ days, count, hosts }) => [Math.floor(days), count, hosts])).toEqual([
    [85, 9173, 13],
    [283, 900, 7],
    [279, 2600, 7],
    [94, 1436, 12],
    [33, 8456, 31],
    [34, 4157, 31],
  ]);
  const fitsOf = ({ fits }) => Object.assign({}, ...fits.map(({ distribution }) => distribution));
  const row = (mean, mu, sigma) => ({
    exponential: { mean: within(0.004, mean) },
    poisson: { mean: within(0.004, mean) },
    lognormal: { mu: within(0.004, mu), sigma: within(0.004, sigma) },
  });
  expect(fitsOf(result.interarrivalS)).toMatchObject(row(2611, 5.27, 2.57));
  expect(fitsOf(result.durationS)).toMatchObject(row(44_740, 7.04, 1.99));
});
