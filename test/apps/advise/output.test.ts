import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { adviceReport, emitSettings } from 'mapek';
import { expect, test } from 'vitest';
import { adviseOn, HOSTILE_NAMES, jobTable } from '../../support/advise.js';
import { mapek } from '../../support/cli.js';
import { scratch } from '../../support/scratch.js';

const hostileAdvice = () =>
  adviseOn(
    jobTable(100, (i) => ({ application: HOSTILE_NAMES[i % 5] })),
    { group: false },
  );
const statements = (text, mark) =>
  text
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line && !line.startsWith(mark));

test('the command needs only a log, and leaves only its report', async () => {
  const cwd = scratch();
  const { code, stdout } = await mapek(['advise', resolve('examples/advise/sacct.txt'), '--html', 'out.html'], { cwd });
  expect(code).toBe(0);
  expect(stdout).toMatch(/would have saved [\d,]+ GiB-hours/);
  expect(stdout).toMatch(/Grouped job names .* align_\* \(24 names/);
  expect(stdout).toMatch(/Too few runs .* assemble/);
  expect(readdirSync(cwd)).toEqual(['out.html']);
  expect(readFileSync(join(cwd, 'out.html'), 'utf8')).toContain('<svg');
});

test('the report does not replace the log', async () => {
  const log = 'application,runtimeS\nsort,80\n';
  const cwd = scratch({ 'jobs.csv': log });
  const { code, stderr } = await mapek(['advise', 'jobs.csv', '--html', 'jobs.csv'], { cwd });
  expect([code, stderr]).toEqual([1, expect.stringContaining('jobs.csv: it is already there')]);
  expect(readFileSync(join(cwd, 'jobs.csv'), 'utf8')).toBe(log);
});

test("the command takes readers from the config file's plugins", async () => {
  const reader = `{ name: 'mine', recognises: ([first]) => first === 'MINE', async *jobs() {
    yield [{ application: 'a', status: 'succeeded', runtimeS: 3600, parameters: {}, requestedMemoryGib: 3 }]; } }`;
  const config = `export default { plugins: [() => ({ name: 'site', readers: [${reader}] })] };`;
  const cwd = scratch({ log: 'MINE\n', 'mapek.config.mjs': config });
  const { json } = await mapek(['advise', 'log', '--json'], { cwd });
  expect(json).toMatchObject({ requested: { gibHours: 3 }, saved: { gibHours: 0 }, killedShare: 0 });
  expect((await mapek(['history', 'import', 'log', '--json'], { cwd })).json).toMatchObject({
    format: 'mine',
    imported: 1,
  });
});

test("Nextflow's settings retry at the old request", async () => {
  const advice = await adviseOn(jobTable(30, (i) => ({ application: `WF:ALIGN_${i}` })));
  const mib = Math.ceil(1024 * advice.applications[0].advised.memoryGib);
  expect(statements(emitSettings(advice, 'nextflow'), '//')).toEqual([
    'process {',
    "withName: 'WF:ALIGN_.*' {",
    'cpus = 2',
    `memory = { task.attempt == 1 ? ${mib}.MB : 32768.MB }`,
    expect.stringMatching(/^time = { task.attempt == 1 \? \d+\.min : 1440\.min }$/),
    "errorStrategy = { task.attempt == 1 ? 'retry' : 'finish' }",
    'maxRetries = 1',
    '}',
    '}',
  ]);
});

test('settings that apply to all jobs of a name do not fail those with a larger request', async () => {
  const advice = await adviseOn(jobTable(30, (i) => (i % 3 ? {} : { requestedMemoryGib: 128, peakMemoryGib: 100 })));
  expect(advice.applications[0].note).toContain('other requests used more memory');
  expect(emitSettings(advice, 'nextflow')).toMatch(/memory = .* : 131072\.MB/);
  expect(emitSettings(advice, 'snakemake')).toContain('align:runtime=');
  expect(emitSettings(advice, 'snakemake')).not.toContain('mem_mb');
});

test("a scheduler's name for a Nextflow task selects its process", async () => {
  const advice = await adviseOn(jobTable(30, (i) => ({ application: `nf-WF_BWA_MEM_(s${i})` })));
  const [, selector] = /withName: '(.*)'/.exec(emitSettings(advice, 'nextflow'));
  expect('WF:BWA_MEM').toMatch(new RegExp(`^${selector}$`));
});

test('the table keeps only the workflow that tells processes apart', async () => {
  const names = ['WF:SOMATIC:CALL:BAYES', 'WF:GERMLINE:CALL:BAYES', 'WF:QC:STATS'];
  const cwd = scratch({ 'jobs.csv': jobTable(30, (i) => ({ application: names[i % 3] })) });
  const { stdout } = await mapek(['advise', 'jobs.csv'], { cwd });
  expect(stdout.match(/^\S+(?= +10 )/gm).sort()).toEqual(['GERMLINE:…:BAYES', 'SOMATIC:…:BAYES', 'STATS']);
});

test('names from a log stay text', async () => {
  const advice = await hostileAdvice();
  for (const line of statements(emitSettings(advice, 'sbatch'), '# '))
    expect(line).toMatch(/^#SBATCH --[a-z-]+=[\d:M-]+$/);
  expect(statements(emitSettings(advice, 'snakemake'), '#')).toEqual(['{}']);

  const config = emitSettings(advice, 'nextflow');
  const selectors = [...config.matchAll(/withName: '((?:[\w:]|\\\\x\{\w+\})+)' \{$/gm)].map(([, selector]) =>
    selector.replace(/\\\\x\{(\w+)\}/g, (_, code) => String.fromCodePoint(parseInt(code, 16))),
  );
  expect(selectors.sort()).toEqual(HOSTILE_NAMES.toSorted());
  expect(config).not.toMatch(/\\u|\u2028/);
  expect(await adviceReport(advice)).not.toContain('<script');
});
