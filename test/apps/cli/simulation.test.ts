import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseHTML } from 'linkedom';
import { describe, expect, it } from 'vitest';
import { mapek } from '../../support/cli.js';
import { scratch } from '../../support/scratch.js';

const example = (path) => fileURLToPath(new URL(`../../../examples/${path}`, import.meta.url));
const MARKUP = '<script>alert(1)</script>';

function pageAt(cwd, name) {
  const { document } = parseHTML(readFileSync(join(cwd, name), 'utf8'));
  expect(document.querySelectorAll('script, link, [src], [href]')).toHaveLength(0);
  expect(document.body.innerHTML).not.toContain('NaN');
  return { text: document.body.textContent, plots: document.querySelectorAll('svg[width="928"]').length };
}

describe('mapek', () => {
  it("simulates the example's policies side by side", async () => {
    const cwd = scratch();
    const args = ['simulate', example('simulation/scenario.json'), '--runs', '2', '--html', 'report.html'];
    const { stdout } = await mapek(args, { cwd });
    expect(stdout).toMatch(/round-robin +first-fit +best-fit +first-fit \+ drain\n/);
    expect(stdout).toMatch(/Differences from round-robin\n[^]*Energy \(kWh\) +-[\d.]+ ± [\d.]+/);
    expect(pageAt(cwd, 'report.html').plots).toBeGreaterThan(5);
    expect(pageAt(cwd, 'report.html').text).toMatch(/for lowest|is lowest/);
  });

  it('simulates an XML sweep to the same end here and as a parameter study', async () => {
    const [args, cwd] = [['simulate', example('simulation/sharing.xml'), '--json'], scratch()];
    const { json } = await mapek(args, { cwd });
    expect(json.outcomes.map(({ totals }) => totals.durationS)).toEqual([200, 100]);
    expect((await mapek([...args, '--on', example('simulation/resources.json')], { cwd })).json).toEqual(json);
  });

  it('never writes over an input, but replaces its own earlier output', async () => {
    const trace = 'submitS,durationS,cores\n0,50,1\n7,70,2\n';
    const scenario = {
      infrastructure: { hosts: [{ name: 'h', cores: 4 }] },
      workload: { traces: [{ file: 'jobs.csv' }] },
    };
    const cwd = scratch({ 'jobs.csv': trace, 's.json': scenario });
    for (const flags of ['--html s.json', '--html ./jobs.csv', '--csv .']) {
      const { stderr } = await mapek(['simulate', 's.json', ...flags.split(' ')], { cwd });
      expect(stderr).toContain('it is already there');
    }
    expect(readFileSync(join(cwd, 'jobs.csv'), 'utf8')).toBe(trace);
    const write = () => mapek(['simulate', 's.json', '--html', 'r.html', '--csv', 'out'], { cwd });
    expect([(await write()).code, (await write()).code]).toEqual([0, 0]);
  });

  it('points a stream of jobs to its own command', async () => {
    const result = await mapek(['simulate', example('rehearsal/stream.json')]);
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('use "mapek rehearse"') });
  });

  it("replays a trace, and keeps its names out of a spreadsheet's formulas", async () => {
    const cwd = scratch({ 'vms.txt': 'START 0 =1+1 n 2\nSTART 0 b n 4\nSTOP 3600 =1+1\nSTOP 3600 b\n' });
    const { json } = await mapek(['replay', 'vms.txt', '--hosts', '1x4', '--csv', 'out', '--json'], { cwd });
    expect(json).toMatchObject({
      finished: 1,
      rejected: 1,
      migrations: 0,
      hostHours: 1,
      utilisation: 0.5,
      energyKwh: 0.075,
    });
    expect(readFileSync(join(cwd, 'out/jobs.csv'), 'utf8')).toContain("\n3600,'=1+1,finished,host-0\n");
  });

  it("replays and fits a trace through a config's reader, under its queue order", async () => {
    const config = `export default { plugins: [() => ({
      name: 'mine',
      orders: { newest: () => ({ rank: ({ arrivedS }) => -arrivedS }) },
      readers: [{ name: 'three', recognises: () => false, async *arrivals() {
        yield [0, 1, 2].map((atS) => ({ type: 'job', name: 'j' + atS, atS, cores: 1, durationS: 10 + atS }));
      } }],
    })] };`;
    const cwd = scratch({ 'mapek.config.mjs': config, trace: 'three jobs\n' });
    const flags = '--format three --hosts 1x1 --order newest --easy --json'.split(' ');
    expect((await mapek(['replay', 'trace', ...flags], { cwd })).json).toMatchObject({ finished: 3, longestWaitS: 21 });
    expect((await mapek(['fit', 'trace', '--format', 'three', '--json'], { cwd })).json.durationS.mean).toBe(11);
  });

  it('forecasts a workflow, and keeps its names out of the markup', async () => {
    const { cloud, tasks } = JSON.parse(readFileSync(example('simulation/workflow.json'), 'utf8'));
    const cwd = scratch({ 'w.json': { name: MARKUP, cloud, tasks: [...tasks, { name: MARKUP, estimateS: 1 }] } });
    const flags = '--vms 10 --strategy ASAP --runs 500 --perturbation 0.1 --html r.html --csv . --json'.split(' ');
    const { json } = await mapek(['forecast', 'w.json', ...flags], { cwd });
    expect(json.makespanS.p50).toBeGreaterThan(2300);
    expect(json.makespanS.p50).toBeLessThan(2500);
    expect(json.btus.max).toBe(4);
    expect(readFileSync(join(cwd, 'draws.csv'), 'utf8').trim().split('\n')).toHaveLength(501);
    expect(pageAt(cwd, 'r.html')).toEqual({ text: expect.stringContaining(MARKUP), plots: 3 });
  });

  it('fits a trace and writes a synthetic one, but never over a file', async () => {
    const cwd = scratch({ 'jobs.csv': 'submitS,durationS,cores\n0,50,1\n7,70,2\n9,20,1\n' });
    const { stdout } = await mapek(['fit', 'jobs.csv', '--out', 'new.csv', '--count', '40', '--html', 'r.html'], {
      cwd,
    });
    expect(stdout).toContain('Runtimes: mean 46.7 s');
    expect(readFileSync(join(cwd, 'new.csv'), 'utf8').trim().split('\n')).toHaveLength(41);
    expect(pageAt(cwd, 'r.html').plots).toBe(2);
    expect((await mapek(['fit', 'jobs.csv', '--out', 'jobs.csv'], { cwd })).stderr).toContain('already there');
  });
});
