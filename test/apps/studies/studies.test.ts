import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createController } from 'mapek';
import { differenceTable, forecast, simulate, simulateOn, winnerNotes } from 'mapek/simulator';
import { CLI } from '../../support/cli.js';
import { scratch } from '../../support/scratch.js';

const hosts = (count) => ({ hosts: [{ name: 'h', count, cores: 4 }] });
const SWEEP = {
  infrastructure: hosts(4),
  workload: { synthetic: [{ generator: 'pucher-1', type: 'job', count: 60 }] },
  failures: { random: { meanBetweenS: 20_000, meanRepairS: 300 } },
  policies: [
    { placement: 'best-fit', migration: 'drain' },
    { placement: 'round-robin', order: 'random' },
  ],
  variants: [{ name: 'four' }, { name: 'two', infrastructure: hosts(2) }],
  runs: 5,
};
const CONFIG = `export default { plugins: [{ name: 'mine', placements: {
  last: () => ({ place: (vm, site) => site.hosts.findLast((host) => site.fits(vm, host)) }),
  broken: () => ({ place() { throw new Error('out of order'); } }),
} }] };`;

describe('a study', () => {
  it('gives one result for a seed on any number of threads', async () => {
    const property = fc.asyncProperty(fc.nat(), fc.integer({ min: 2, max: 3 }), async (seed, threads) => {
      const alone = await simulate(SWEEP, { seed, threads: 1, series: true });
      expect(await simulate(SWEEP, { seed, threads, series: true })).toEqual(alone);
      expect((await simulate(SWEEP, { seed: seed + 1 })).outcomes[0].totals).not.toEqual(alone.outcomes[0].totals);
    });
    await fc.assert(property, { numRuns: 2 });
  });

  it('gives one forecast on any number of threads', async () => {
    const tasks = [10, 20, 30].map((estimateS, i) => ({ name: `t${i}`, estimateS }));
    const on = (threads) => forecast({ tasks }, { vms: 2, threads, details: true });
    expect(await on(2)).toEqual(await on(1));
  });

  it('lets every policy meet the same workload and failures', async () => {
    const policies = [{ placement: 'first-fit' }, { placement: 'round-robin' }];
    const { outcomes } = await simulate(
      { ...SWEEP, variants: undefined, durationS: 50_000 },
      { policies, series: true },
    );
    const [first, second] = outcomes.map(({ series }) => series.jobs.filter(({ event }) => event === 'arrived'));
    expect(second).toEqual(first);
    expect(outcomes[1].spread.hostFailures).toEqual(outcomes[0].spread.hostFailures);
  });

  it("loads a config module's policies on each thread, and names a policy that fails or is misspelt", async () => {
    const config = join(scratch({ 'config.mjs': CONFIG }), 'config.mjs');
    const under = (placement, threads) => simulate(SWEEP, { config, policies: [{ placement }], threads });
    expect(await under('last', 2)).toEqual(await under('last', 1));
    await expect(under('broken', 1)).rejects.toThrow('place() of the placement policy "broken" failed: out of order');
    await expect(under('best-fitt', 1)).rejects.toThrow('did you mean "best-fit"?');
  });

  it('reports its progress, and stops at a signal', async () => {
    const [shares, stop] = [[], new AbortController()];
    const onProgress = (share) => shares.push(share) && stop.abort(new Error('enough'));
    await expect(simulate(SWEEP, { runs: 200_000, threads: 1, onProgress, signal: stop.signal })).rejects.toThrow(
      'enough',
    );
    expect(shares[0]).toBeLessThan(1);
  });

  it('stops at a signal in a run that has no arrivals', async () => {
    const infrastructure = { hosts: [{ name: 'h', count: 1000, cores: 4 }] };
    const scenario = { infrastructure, loop: { powerSwitch: true }, periodS: 1, durationS: 1e9 };
    await expect(simulate(scenario, { signal: AbortSignal.timeout(1) })).rejects.toThrow('timeout');
  });
});

describe('a comparison', () => {
  it("pairs the runs, with Student's interval, in the result and in CSV", async () => {
    const csv = scratch();
    const result = await simulate(SWEEP, { csv });
    expect(result.comparisons.map(({ outcome, baseline }) => [outcome, baseline])).toEqual([
      [1, 0],
      [3, 2],
    ]);
    const [first, second] = result.outcomes;
    const gaps = second.runs.map(({ energyKwh }, i) => energyKwh - first.runs[i].energyKwh);
    const mean = gaps.reduce((a, b) => a + b) / 5;
    const margin = 2.776445 * Math.sqrt(gaps.reduce((sum, gap) => sum + (gap - mean) ** 2, 0) / 4 / 5);
    const expected = {
      mean: expect.closeTo(mean, 9),
      low: expect.closeTo(mean - margin, 6),
      high: expect.closeTo(mean + margin, 6),
    };
    expect(result.comparisons[0].differences.energyKwh).toEqual(expected);
    expect(winnerNotes(result)[0]).toMatch(
      /^Energy \(kWh\): four: best-fit \+ drain is lowest, [\d.]+% below four: round-robin/,
    );
    expect(readFileSync(join(csv, 'runs.csv'), 'utf8').trim().split('\n')).toHaveLength(21);
    expect(readFileSync(join(csv, 'differences.csv'), 'utf8')).toContain('four: best-fit + drain,energyKwh,');
  });

  it('is between the variants if there is one policy', async () => {
    const result = await simulate(SWEEP, { policies: [{ placement: 'best-fit' }] });
    expect(differenceTable(result)).toMatchObject({
      title: 'Differences from four: best-fit',
      header: ['', 'two: best-fit'],
    });
  });

  it('names all the policies that tie for lowest', async () => {
    const policies = ['a', 'b', 'c', 'd'].map((name) => ({
      name,
      placement: name === 'b' ? 'round-robin' : 'best-fit',
    }));
    const result = await simulate({
      infrastructure: { hosts: [{ name: 'h', count: 2, cores: 2 }] },
      workload: { jobs: [{ name: 'j', count: 2, durationS: 3600 }] },
      policies,
    });
    expect(winnerNotes(result)).toEqual(['Energy (kWh): a, c and d tie for lowest.']);
  });

  it('tells two settings of one policy apart', async () => {
    const policies = [0.2, 0.5].map((drainBelow) => ({
      ...SWEEP.policies[0],
      placement: 'utility',
      options: { drainBelow, headroom: 1 },
    }));
    const { outcomes } = await simulate({ ...SWEEP, variants: undefined }, { policies, runs: 1 });
    expect(outcomes.map(({ policy }) => policy)).toEqual([
      'utility + drain (drainBelow=0.2)',
      'utility + drain (drainBelow=0.5)',
    ]);
  });
});

describe('a scenario past a limit', () => {
  const many = (length, entry) => Array.from({ length }, (_, i) => ({ name: `n${i}`, ...entry }));
  const job = { name: 'j', durationS: 1e7 };

  it.each([
    ['workload: listed VMs and jobs', { workload: { jobs: many(100, { count: 1e6, durationS: 1 }) } }],
    [
      'services: replicas',
      { workload: { services: many(1, { count: 1e4, replicas: 1000, requestsPerS: 1, cpuPerRequestS: 1 }) } },
    ],
    [
      'dependencies',
      { workload: { jobs: [job, ...many(1, { count: 1e6, durationS: 1, after: Array(100).fill('j') })] } },
    ],
    ['workload: events in one run', { workload: { synthetic: many(100, { generator: 'pucher-1', count: 1e9 }) } }],
    ['workload: events', { workload: { jobs: [{ ...job, load: { stepS: 0.001, values: [1, 0.5] } }] } }],
    ['periodS: events', { durationS: 1e10, periodS: 1 }],
    ['checkpointEveryS: events', { checkpointEveryS: 1, workload: { jobs: [{ ...job, count: 1000 }] } }],
    ['failures: events', { infrastructure: hosts(1e4), failures: { random: { meanBetweenS: 1, meanRepairS: 1 } } }],
    ['hosts and VMs in the variants', { variants: many(1000, { infrastructure: hosts(1e6) }) }],
    ['more than the limit', { infrastructure: { hosts: many(100, { count: 1e6, cores: 1 }) } }],
    ['variants × policies × runs', { variants: many(2), runs: 1e6 }],
    ['variants × policies:', { variants: many(1000), policies: many(1000, { placement: 'best-fit' }) }],
    ['events in all runs', { runs: 1e6, workload: { synthetic: many(1, { generator: 'pucher-1', count: 1e6 }) } }],
  ])('is refused before it is expanded: %s', async (message, more) => {
    await expect(simulate({ infrastructure: hosts(4), workload: { jobs: [job] }, ...more })).rejects.toThrow(message);
  });
});

describe('a sweep as a parameter study', () => {
  const job = { resources: [{ name: 'here', backend: 'local' }] };

  async function sweep(files) {
    const folder = scratch(files);
    const controller = await createController({ knowledge: join(folder, 'knowledge.db') });
    onTestFinished(() => controller.close());
    return { folder, controller, options: { job, command: [process.execPath, CLI], folder: join(folder, 'sweeps') } };
  }

  it('takes its traces along, and gives the result of one process', async () => {
    const scenario = { ...SWEEP, workload: { ...SWEEP.workload, traces: [{ file: 'my vms.txt' }] } };
    scenario.policies = [...SWEEP.policies, { placement: 'last' }];
    const files = { 'scenario.json': scenario, 'my vms.txt': 'START 0 a n 1\nSTART 5 b n 1\nSTOP 900 a\n' };
    const { folder, controller, options } = await sweep({ ...files, 'config.mjs': CONFIG });
    const [file, common] = [join(folder, 'scenario.json'), { config: join(folder, 'config.mjs'), timeline: true }];

    const result = await simulateOn(controller, file, { ...options, ...common, parts: 3 });
    expect(result).toEqual(await simulate(file, common));
    expect(result.warnings[0]).toContain(join(folder, 'my vms.txt'));
    expect((await controller.jobs())[0].attempts[0].parts).toHaveLength(3);
    expect(readdirSync(options.folder)).toEqual([]);
  });

  it("fails with a part's own message", async () => {
    const { controller, options } = await sweep({});
    const scenario = { infrastructure: hosts(1), workload: { jobs: [{ name: 'big', cores: 64, durationS: 1 }] } };
    await expect(simulateOn(controller, scenario, options)).rejects.toThrow('job big can never fit');
  });
});
