import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { advise, emitSettings } from 'mapek';
import { expect, test } from 'vitest';
import { adviseOn, HOSTILE_NAMES, jobTable } from '../../support/advise.js';
import { scratch } from '../../support/scratch.js';

const NAMES = ['align', ...HOSTILE_NAMES];
const adviceWithHostileNames = () =>
  adviseOn(
    jobTable(180, (i) => ({ application: NAMES[i % 6], peakMemoryGib: 1 + (i % 6) + (i % 5) / 100 })),
    { group: false },
  );
const mib = (gib) => Math.ceil(1024 * gib);

function snakemake(cwd, ...args) {
  const root = process.env.MAPEK_TEST_SNAKEMAKE;
  const env = { ...process.env, HOME: scratch(), PYTHONPATH: join(root, 'usr/lib/python3/dist-packages') };
  execFileSync('/usr/bin/python3', ['-S', join(root, 'usr/bin/snakemake'), '--scheduler', 'greedy', ...args], {
    cwd,
    env,
    stdio: 'pipe',
  });
}

test('sbatch reads each block, and Slurm holds its values', async () => {
  const advice = await adviceWithHostileNames();
  const blocks = emitSettings(advice, 'sbatch').split('\n\n').slice(1);
  expect(blocks).toHaveLength(NAMES.length);
  const cwd = scratch();
  const run = (command, args, input) => execFileSync(command, args, { cwd, input, encoding: 'utf8' }).trim();

  advice.applications.forEach(({ advised }, i) => {
    const script = `#!/bin/bash\n${blocks[i]}\ntrue\n`;
    const id = run('sbatch', ['--parsable', '--hold'], script);
    const [cores, memory, limit] = run('squeue', ['--noheader', '--jobs', id, '--format', '%c %m %l']).split(' ');
    const limitS = limit.split(':').reduce((seconds, part) => 60 * seconds + Number(part), 0);
    const memoryMib = parseFloat(memory) * (memory.endsWith('G') ? 1024 : 1);
    expect([Number(cores), memoryMib, limitS]).toEqual([
      advised.cores,
      mib(advised.memoryGib),
      Math.round(advised.timeS),
    ]);
    run('bash', [], script);
  });
  expect(readdirSync(cwd)).toEqual([]);
});

test("Snakemake gives a rule the profile's values", async () => {
  const advice = await adviceWithHostileNames();
  const { cores, memoryGib, timeS } = advice.applications.find(({ name }) => name === 'align').advised;
  const cwd = scratch({
    'profile/config.yaml': emitSettings(advice, 'snakemake'),
    Snakefile: `rule align:
    output: "seen"
    threads: 8
    resources: mem_mb=32768, runtime=1440
    shell: "echo {threads} {resources.mem_mb} {resources.runtime} >{output}"\n`,
  });
  snakemake(cwd, '--cores', '8', '--profile', 'profile');
  expect(readFileSync(join(cwd, 'seen'), 'utf8')).toBe(`${cores} ${mib(memoryGib)} ${Math.round(timeS / 60)}\n`);
});

test("Snakemake's own benchmarks give a profile that it reads back", async () => {
  const cwd = scratch({
    Snakefile: `rule all:
    input: expand("out/{s}", s=range(6))
rule hold:
    output: "out/{s}"
    benchmark: "benchmarks/hold/{s}.tsv"
    resources: mem_mb=8000
    shell: """/usr/bin/python3 -c 'import time; b = b"x" * (100 << 20); time.sleep(4)'; echo {resources.mem_mb} >{output}"""\n`,
  });
  snakemake(cwd, '--cores', '6');
  const advice = await advise(join(cwd, 'benchmarks'));
  const [{ name, used, advised }] = advice.applications;
  expect(name).toBe('hold');
  expect(mib(used.memoryGib)).toBeGreaterThan(100);

  snakemake(
    cwd,
    '--cores',
    '1',
    '--force',
    'out/0',
    '--profile',
    scratch({ 'config.yaml': emitSettings(advice, 'snakemake') }),
  );
  expect(readFileSync(join(cwd, 'out/0'), 'utf8')).toBe(`${mib(advised.memoryGib)}\n`);
});
