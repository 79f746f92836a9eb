// Replays, scenarios and fits on generated inputs. With MAPEK_DATA, also the public traces.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fit, replay, simulate, siteReport } from 'mapek/simulator';
import { CLI } from '../support/cli.js';
import { dataPath, hasData } from '../support/data.js';
import { medianMs, report } from './measure.js';

const folder = mkdtempSync(join(tmpdir(), 'mapek-bench-'));
process.on('exit', () => rmSync(folder, { recursive: true }));
const count = (value) => value.toLocaleString('en');

/** One-core jobs of 50 to 150 s that keep `hosts` hosts of eight cores 70% busy. */
function trace(jobs, hosts) {
  const file = join(folder, `${jobs}.swf`);
  const line = (_, i) =>
    `${i + 1} ${((i * 100) / (5.6 * hosts)).toFixed(3)} 0 ${(50 + 100 * Math.random()).toFixed(3)} 1${' -1'.repeat(13)}\n`;
  writeFileSync(file, Array.from({ length: jobs }, line).join(''));
  return file;
}

/** The CPU time and peak memory of a whole command. */
function command(...args) {
  const usage = `process.on('exit', () => console.error(JSON.stringify(process.resourceUsage())))`;
  const flags = ['--import', `data:text/javascript,${encodeURIComponent(usage)}`];
  const { status, stderr } = spawnSync(process.execPath, [...flags, CLI, ...args], { encoding: 'utf8' });
  if (status !== 0) throw new Error(stderr);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr.trim().split('\n').at(-1));
  return { cpuS: (userCPUTime + systemCPUTime) / 1e6, mb: maxRSS / 1024 };
}

for (const [jobs, hosts, time, memory] of [
  [100_000, 1000],
  [1_000_000, 10_000, "a tenth of SimGrid's 34 s", "a quarter of SimGrid's 1,076 MB"],
]) {
  const file = trace(jobs, hosts);
  const what = `${count(jobs)} jobs on ${count(hosts)} hosts`;
  const { cpuS, mb } = command('replay', file, '--hosts', `${hosts}x8`);
  report(`\`mapek replay\`, ${what}`, cpuS, 'CPU s', time);
  report('its peak memory', mb, 'MB', memory);
  report(`\`replay\`, ${what}`, await medianMs(() => replay(file, { hosts: `${hosts}x8` }), 1), 'ms');
  report(`\`mapek fit\`, ${count(jobs)} jobs`, command('fit', file).cpuS, 'CPU s');
  report(`\`fit\`, ${count(jobs)} jobs`, await medianMs(() => fit(file), 1), 'ms');
}

for (const jobs of [10_000, 100_000]) {
  const sizes = [{ weight: 20 }, { weight: 80 }];
  const source = {
    type: 'job',
    count: jobs,
    interarrivalS: 0.001,
    durationS: { uniform: { min: 50, max: 150 } },
    sizes,
  };
  const infrastructure = { hosts: [{ name: 'host', cores: 8 }], overcommit: { cpu: jobs } };
  const ms = await medianMs(() => simulate({ infrastructure, workload: { synthetic: [source] } }), 3);
  report(`${count(jobs)} jobs sharing one host`, ms, 'ms', jobs === 10_000 ? 'under 1,000 ms' : '');
}

/** A day of VMs and jobs with boots, overheads, failures and migrations, on 50 hosts for each unit of `size`. */
const scenario = (size) => ({
  infrastructure: {
    hosts: [{ name: 'host', count: 50 * size, cores: 16, memoryGib: 64, bootS: 60 }],
    network: { withinRack: { mibPerS: 500 } },
  },
  workload: {
    synthetic: ['vm', 'job'].map((type) => ({
      type,
      count: 5000 * size,
      interarrivalS: { exponential: { mean: 17 / size } },
      durationS: { exponential: { mean: 1800 } },
      sizes: [1, 2, 4].map((cores) => ({ cores, memoryGib: 2 * cores })),
    })),
  },
  overheads: { create: { durationS: 20, cores: 0.5 } },
  failures: { random: { meanBetweenS: 1e6, meanRepairS: 3600 } },
  policies: [{ placement: 'best-fit', migration: 'drain' }],
});

const times = [];
await simulate(scenario(4));
for (const size of [1, 4, 16]) {
  times.push(await medianMs((seed) => simulate(scenario(size), { seed }), 3));
  report(`\`simulate\`, ${count(10_000 * size)} VMs and jobs on ${50 * size} hosts`, times.at(-1), 'ms');
}
report('16 times the size takes', times[2] / times[0], 'times as long', 'about 16');

for (const size of [1, 10]) {
  const file = join(folder, 'scenario.json');
  writeFileSync(file, JSON.stringify(scenario(size)));
  report(`\`mapek simulate\`, ${count(10_000 * size)} VMs and jobs`, command('simulate', file).cpuS, 'CPU s');
}
for (const threads of [1, 2]) {
  const ms = await medianMs(() => simulate(scenario(1), { runs: 100, threads }), 1);
  report(`100 runs of 10,000 VMs and jobs, \`threads: ${threads}\``, ms, 'ms');
}
const drawn = await simulate(scenario(16), { timeline: true });
report('The HTML report of 160,000 VMs and jobs', await medianMs(() => siteReport(drawn), 3), 'ms');

if (hasData('the public traces')) {
  const nasa = dataPath('traces', 'swf/NASA-iPSC-1993-3.1-cln.swf.gz');
  const { cpuS } = command('replay', nasa, ...'--hosts 128x1 --easy --load-scale 1.6'.split(' '));
  report('`mapek replay`, NASA iPSC at 1.6 times its load with EASY', cpuS, 'CPU s');
  for (const [name, path, options] of [
    ['Eucalyptus DS1 with `drain`', 'eucalyptus/DS1-trace.txt', { hosts: '13x24', migration: 'drain' }],
    ['NASA iPSC', 'swf/NASA-iPSC-1993-3.1-cln.swf.gz', { hosts: '128x1' }],
    ['a PlanetLab day', 'planetlab/20110303', {}],
  ]) {
    report(`\`replay\`, ${name}`, await medianMs(() => replay(dataPath('traces', path), options), 3), 'ms');
  }
}
