// The data-centre loop over CACTOS's sizes. Each size runs in a process of its own, so that its memory can be told.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createSiteController } from 'mapek';
import { replay } from 'mapek/simulator';
import { simulatedSite } from 'mapek/site';
import { mapek } from '../support/cli.js';
import { dataPath, hasData } from '../support/data.js';
import { medianMs, peakMb, report } from './measure.js';

const SIZES = [
  [100, 10],
  [100, 100],
  [1000, 10],
  [1000, 100],
  [10_000, 10],
  [10_000, 100],
];
const PLACEMENTS = ['utility', 'first-fit', 'best-fit', 'round-robin', 'load-balancing', 'consolidation'];
const MIGRATIONS = ['utility', 'drain', 'threshold', 'load-balancing', 'consolidation', 'lin-kernighan'];
const labelOf = ([hosts, vms]) => `${hosts.toLocaleString('en')} hosts × ${vms} VMs`;

/** Hosts of two makes, from nearly empty to nearly full, with `vmsEach` VMs on average. */
function generate(hostCount, vmsEach) {
  const hosts = [];
  const vms = [];
  for (let i = 0; i < hostCount; i++) {
    const cores = 5 * vmsEach;
    hosts.push({
      name: `h${i}`,
      rack: `r${i >> 5}`,
      cores,
      memoryGib: 4 * cores,
      watts: i % 2 ? [90, 200] : [120, 260],
    });
  }
  for (const [i, { name: host }] of hosts.entries()) {
    const share = 0.1 + 1.8 * ((0.618 * i) % 1);
    for (let n = Math.round(share * vmsEach); n > 0; n--) {
      const cores = [1, 1, 2, 4][n % 4];
      const memoryGib = cores * (Math.random() < 0.5 ? 2 : 4);
      vms.push({ name: `v${vms.length}`, host, kind: `c${cores}`, cores, memoryGib, load: Math.random() });
    }
  }
  return { hosts, vms, network: { withinRack: { mibPerS: 1000 } } };
}

/** Milliseconds, by what was done. */
async function measure(size) {
  const driver = simulatedSite(generate(...size), { load: Math.random });
  const isLargest = size[0] * size[1] >= 1e6;
  const open = (policy) => createSiteController({ knowledge: ':memory:', driver, policy });
  const figures = { place: {}, plan: {} };
  const site = await open();
  await site.show();
  figures.update = await medianMs(() => (driver.advance(300), site.show()), 3);
  figures.mb = peakMb();
  for (const migration of MIGRATIONS) {
    const policy = migration === 'utility' ? {} : { migration };
    figures.plan[migration] = await medianMs(() => site.recommend(policy), isLargest ? 1 : 3);
  }
  figures.drain = await medianMs((i) => site.drain(`h${i}`), isLargest ? 1 : 3);
  await site.close();
  for (const placement of PLACEMENTS) {
    const placing = await open({ placement });
    await placing.show();
    const place = (i) => placing.place({ name: `new${i}`, cores: 1 + (i % 4), memoryGib: 4 }, { maxAgeS: 300 });
    figures.place[placement] = await medianMs(place, 101);
    await placing.close();
  }
  return figures;
}

/** Fits time = a · hosts^b · (VMs a host)^c by least squares on the logarithms. The sizes form a full grid. */
function reportTrend(what, times) {
  const centred = (values) => values.map((value) => value - values.reduce((a, b) => a + b) / values.length);
  const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
  const y = centred(times.map(Math.log));
  const axes = [0, 1].map((axis) => centred(SIZES.map((size) => Math.log(size[axis]))));
  const [b, c] = axes.map((x) => dot(x, y) / dot(x, x));
  const explained = (b * dot(axes[0], y) + c * dot(axes[1], y)) / dot(y, y);
  report(`${what} grows as hosts^${b.toFixed(2)} × (VMs a host)^${c.toFixed(2)}`, explained, 'R²');
}

function library() {
  const all = SIZES.map((size) =>
    JSON.parse(execFileSync(process.execPath, [import.meta.filename, ...size.map(String)])),
  );
  const slowest = (times) => Object.entries(times).sort((a, b) => b[1] - a[1])[0];
  for (const [i, { update, drain, mb, place, plan }] of all.entries()) {
    const label = labelOf(SIZES[i]);
    const isLargest = i === SIZES.length - 1;
    const planTarget = isLargest ? 'under 20 s' : label === labelOf([1000, 10]) ? 'under 1 s' : '';
    report(`place a VM, ${label}, slowest policy (${slowest(place)[0]})`, slowest(place)[1], 'ms', 'under 5 ms');
    for (const [name, ms] of planTarget ? Object.entries(plan) : [slowest(plan)]) {
      report(`read and plan, ${label}, ${planTarget ? name : `slowest policy (${name})`}`, ms, 'ms', planTarget);
    }
    report(`read and plan to drain a host, ${label}`, drain, 'ms');
    report(`update every load, ${label}`, update, 'ms', isLargest ? 'under 2 s' : '');
    if (isLargest) report(`peak memory, with the simulated site, ${label}`, mb, 'MB', 'under 1,500 MB');
  }
  reportTrend(
    'a placement by utility',
    all.map(({ place }) => place.utility),
  );
  reportTrend(
    'a plan by utility',
    all.map(({ plan }) => plan.utility),
  );
  reportTrend(
    'a plan by lin-kernighan',
    all.map(({ plan }) => plan['lin-kernighan']),
  );
  reportTrend(
    'a load update',
    all.map(({ update }) => update),
  );
}

async function commands(size) {
  const cwd = mkdtempSync(join(tmpdir(), 'mapek-bench-'));
  const config = `import { simulatedSite } from '${import.meta.resolve('mapek/site')}';
    export default { site: { driver: simulatedSite(JSON.parse(${JSON.stringify(JSON.stringify(generate(...size)))})) } };`;
  writeFileSync(join(cwd, 'mapek.config.mjs'), config);
  const time = async (command, ...more) => {
    let result;
    const ms = await medianMs(async () => (result = await mapek(['site', command, ...more, '--json'], { cwd })), 1);
    if (result.code !== 0) throw new Error(result.stderr);
    const steps = command === 'apply' ? `, ${result.json.steps.length} steps` : '';
    report(`mapek site ${command}, ${labelOf(size)}${steps}`, ms, 'ms');
    return result.json;
  };
  await time('show');
  await time('snapshot', 'now');
  const { id } = await time('recommend', '--option', 'mostMoves=100');
  await time('dry-run', id);
  await time('apply', id);
  await time('drain', 'h1');
  rmSync(cwd, { recursive: true });
}

if (process.argv.length === 4) console.log(JSON.stringify(await measure(process.argv.slice(2).map(Number))));
else {
  library();
  await commands([100, 10]);
  await commands([1000, 10]);
  if (hasData('the PlanetLab day')) {
    const day = () => replay(dataPath('traces/planetlab/20110303'), { placement: 'utility', migration: 'utility' });
    report('simulate the PlanetLab day under utility', await medianMs(day, 3), 'ms', 'under 2 s');
  }
}
