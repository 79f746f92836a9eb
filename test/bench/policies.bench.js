// The policies on public traces, and on variants of them. None of these figures depends on the machine.
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { replay } from 'mapek/simulator';
import { builtInPolicies } from 'mapek/simulator';
import { dataPath, hasData } from '../support/data.js';
import { report } from './measure.js';

const SITES = [
  [13, 24],
  [7, 12],
  [7, 8],
  [12, 8],
  [31, 32],
  [31, 32],
];
const placementFor = (migration) => (migration === 'utility' ? migration : 'best-fit');

async function eucalyptus(label, hostsOf, migration, targets = []) {
  const runs = [];
  for (const [i, site] of SITES.entries()) {
    const options = { hosts: hostsOf(...site), placement: placementFor(migration), migration };
    runs.push(await replay(dataPath(`traces/eucalyptus/DS${i + 1}-trace.txt`), options));
  }
  const total = (key) => runs.reduce((sum, run) => sum + run[key], 0);
  const what = `Eucalyptus, ${label}, ${migration}`;
  report(what, 100 * (total('hostHours') / total('boundHostHours') - 1), '% above the bound', targets[0]);
  report(what, total('migrations'), `migrations, ${total('rejected')} rejected`, targets[1]);
}

/** Also counts overload as CloudSim does: a host that is overloaded when measured is so for the whole period. */
async function planetLab(label, folder, migration) {
  let [overloaded, inUse, boundKwh] = [0, 0, 0];
  const counting = (context) => {
    const policy = builtInPolicies.migrations[migration](context);
    const propose = (draft, cause) => {
      overloaded += draft.hosts.filter((host) => host.load > 1).length;
      inUse += draft.hostsInUse;
      // The bound runs all the demand on fully loaded hosts of the more efficient make, for one period of 1/12 h.
      const best = draft.hosts[1];
      for (const host of draft.hosts) boundKwh += ((host.usedGhz / best.capacityGhz) * best.wattsAt(1)) / 12_000;
      policy.propose(draft, cause);
    };
    return { propose };
  };
  const plugins = [{ name: 'counting', migrations: { counting } }];
  const run = await replay(folder, { placement: placementFor(migration), migration: 'counting', plugins });
  const what = `PlanetLab, ${label}, ${migration}`;
  report(what, run.energyKwh, `kWh, ${run.migrations} migrations`);
  report(what, run.energyKwh / boundKwh, `times the bound of ${boundKwh.toFixed(1)} kWh`);
  report(what, 100 * run.overloadedShare, '% of the time overloaded');
  report(what, (100 * overloaded) / inUse, '% of periods overloaded');
}

if (hasData('the comparison of policies')) {
  await eucalyptus('as published', (n, cores) => `${n}x${cores}`, 'utility', ['at most 2%', 'at most 461, and 17']);
  await eucalyptus('as published', (n, cores) => `${n}x${cores}`, 'drain');
  for (const migration of ['utility', 'drain']) {
    await eucalyptus('hosts twice as large', (n, cores) => `${n}x${2 * cores}`, migration);
    await eucalyptus('hosts of 16 cores', (n, cores) => `${Math.ceil((n * cores) / 16)}x16`, migration);
  }
  const [first, second] = ['20110303', '20110322'].map((name) => {
    const day = dataPath(`traces/planetlab/${name}`);
    const files = readdirSync(day).sort();
    return files.map((file) => readFileSync(join(day, file), 'utf8').trim().split('\n'));
  });
  const variantsOf = (name, traces) => [
    [`${name}, as published`, traces],
    [`${name}, time reversed`, traces.map((loads) => loads.toReversed())],
    [`${name}, files reversed`, traces.toReversed()],
    [`${name}, every other file`, traces.filter((_, i) => i % 2)],
  ];
  const variants = [
    ...variantsOf('20110303', first),
    ...variantsOf('20110322', second),
    ['both days at once, 1,900 VMs', [...first, ...second].slice(0, 1900)],
  ];
  for (const [label, variant] of variants) {
    const folder = mkdtempSync(join(tmpdir(), 'mapek-bench-'));
    for (const [i, loads] of variant.entries()) writeFileSync(join(folder, `${1000 + i}`), loads.join('\n'));
    await planetLab(label, folder, 'utility');
    if (label.endsWith('as published')) await planetLab(label, folder, 'threshold');
    rmSync(folder, { recursive: true });
  }
}
