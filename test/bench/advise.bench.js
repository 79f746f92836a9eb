// Times `mapek advise` as a whole process on generated logs. `node advise.bench.js JOBS FORMAT...` chooses others.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { generate } from './history-files.js';
import { report, runCommand } from './measure.js';

const TARGETS = { 1e5: { time: '10 s' }, 1e6: { time: '60 s', memory: '500 MB' } };

const [size, ...formats] = process.argv.slice(2);
for (const jobs of size ? [Number(size)] : [1e5, 1e6]) {
  for (const format of formats.length ? formats : ['sacct', 'nextflow']) {
    const folder = mkdtempSync(join(tmpdir(), 'mapek-advise-'));
    try {
      const file = join(folder, 'log');
      generate(file, format, jobs);
      const startMs = performance.now();
      const { stdout, cpuMs, peakMb } = runCommand(['advise', file, '--json', '--no-group'], folder);
      const seconds = (performance.now() - startMs) / 1000;
      const advice = JSON.parse(stdout);
      if (advice.jobs !== jobs || !(advice.saved.gibHours > 0)) throw new Error(`no advice on ${format}`);
      const cpu = `s (${(cpuMs / 1000).toFixed(1)} s of CPU)`;
      report(`Advise on ${jobs.toLocaleString('en')} jobs from ${format}`, seconds, cpu, TARGETS[jobs]?.time);
      report('… its peak memory', peakMb, 'MB', TARGETS[jobs]?.memory);
    } finally {
      rmSync(folder, { recursive: true });
    }
  }
}
