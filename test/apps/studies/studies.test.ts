import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createController } from 'mapek';
import { forecast, simulate, simulateOn } from 'mapek/simulator';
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
    await expect(under('broken', 1)).rejects.toThrow('The placement policy failed: out of order');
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
