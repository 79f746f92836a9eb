// Times `mapek advise` as a whole process on generated logs. `node advise.bench.js JOBS FORMAT...` chooses others.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { generate } from './history-files.js';
import { report } from './measure.js';

const CLI = join(import.meta.dirname, '../../dist/cli.js');
const PRINT_USAGE =
  'data:text/javascript,process.on("exit",()=>console.error(JSON.stringify(process.resourceUsage())))';
const TARGETS = { 1e5: { time: '10 s' }, 1e6: { time: '60 s', memory: '500 MB' } };

const [size, ...formats] = process.argv.slice(2);
for (const jobs of size ? [Number(size)] : [1e5, 1e6]) {
  for (const format of formats.length ? formats : ['sacct', 'nextflow']) {
    const folder = mkdtempSync(join(tmpdir(), 'mapek-advise-'));
    try {
      const file = join(folder, 'log');
      generate(file, format, jobs);
      const startMs = performance.now();
      const command = ['--import', PRINT_USAGE, CLI, 'advise', file, '--json', '--no-group'];
      const { stdout, stderr } = spawnSync(process.execPath, command, { cwd: folder, encoding: 'utf8' });
      const seconds = (performance.now() - startMs) / 1000;
      const advice = JSON.parse(stdout);
      if (advice.jobs !== jobs || !(advice.saved.gibHours > 0)) throw new Error(`no advice on ${format}: ${stderr}`);
      const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr.trim().split('\n').at(-1));
      const cpu = `s (${((userCPUTime + systemCPUTime) / 1e6).toFixed(1)} s of CPU)`;
      report(`Advise on ${jobs.toLocaleString('en')} jobs from ${format}`, seconds, cpu, TARGETS[jobs]?.time);
      report('… its peak memory', maxRSS / 1024, 'MB', TARGETS[jobs]?.memory);
    } finally {
      rmSync(folder, { recursive: true });
    }
  }
}
