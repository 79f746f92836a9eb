// Planning with 100,000 stored runs, 1,000 for each of 100 applications, and with a tenth of that.
// Each measurement has a process of its own, so that it starts cold and its memory is its own.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { fileURLToPath } from 'node:url';
import { createController } from 'mapek';
import { seededRandom } from 'mapek/plugin';
import { bowl, cluster, randomRuns } from '../support/landscapes.js';
import { peakMb, report } from './measure.js';

const RUNS_OF_EACH = 1000;
const SPACES = {
  640: { landscape: cluster('small', 16, 5), plans: 400, target: '3 ms' },
  '10,000': { landscape: cluster('large', 125, 10), plans: 30, target: '50 ms' },
  '10^9': { landscape: bowl('vast'), plans: 5, target: '1,000 ms' },
};

async function fill(knowledge, applications) {
  const controller = await createController({ knowledge });
  const random = seededRandom('planning');
  const others = Array.from({ length: applications - 3 }, (_, i) => cluster(`other-${i}`, 16, 5));
  for (const landscape of [...Object.values(SPACES).map((space) => space.landscape), ...others]) {
    await controller.record(randomRuns(landscape, RUNS_OF_EACH, random));
  }
  await controller.close();
}

/** Plans, runs the choice and records it, again and again. */
async function measure(knowledge, { landscape, plans }) {
  const random = seededRandom('measure');
  const delays = monitorEventLoopDelay({ resolution: 1 });
  const openedMs = performance.now();
  const controller = await createController({ knowledge });
  delays.enable();
  let { best } = await controller.plan(landscape.job);
  const first = { firstMs: performance.now() - openedMs, firstMb: peakMb() };
  const [times, excesses] = [[], []];
  for (let i = 0; i < plans; i++) {
    await controller.record(i % 2 ? randomRuns(landscape, 1, random) : [landscape.run(best.configuration, random)]);
    const startMs = performance.now();
    ({ best } = await controller.plan({ ...landscape.job, expectedRuns: i % 2 ? 1 : undefined }));
    times.push(performance.now() - startMs);
    if (i % 2) excesses.push(landscape.runtimeS(best.configuration) / landscape.leastS - 1);
  }
  await controller.close();
  const medianMs = times.sort((a, b) => a - b)[plans >> 1];
  return { ...first, medianMs, blockedMs: delays.max / 1e6, excess: Math.max(...excesses) };
}

const [knowledge, space] = process.argv.slice(2);
if (space === 'new') {
  console.log(JSON.stringify(await measure(knowledge, { landscape: cluster('new', 16, 5), plans: 20 })));
} else if (space) console.log(JSON.stringify(await measure(knowledge, SPACES[space])));
else {
  const folder = mkdtempSync(join(tmpdir(), 'mapek-bench-'));
  const [large, small] = [join(folder, 'large.db'), join(folder, 'small.db')];
  const apart = (...args) => JSON.parse(execFileSync(process.execPath, [fileURLToPath(import.meta.url), ...args]));
  try {
    await fill(large, 100);
    await fill(small, 10);
    const results = Object.fromEntries(Object.keys(SPACES).map((name) => [name, apart(large, name)]));
    for (const [name, { target }] of Object.entries(SPACES)) {
      report(`Plan after a new run, ${name} candidates`, results[name].medianMs, 'ms', target);
    }
    report('The same for 640, with a tenth of the history', apart(small, '640').medianMs, 'ms');
    report('Runtime of the pick above the optimum, 10^9', 100 * results['10^9'].excess, '%', '5%');
    results.new = apart(large, 'new');
    report('Opening and first plan, 640 candidates', results[640].firstMs, 'ms', '1,000 ms');
    report('The same for a new application', results.new.firstMs, 'ms', '1,000 ms');
    report('Plan after a new run, its first 20 runs', results.new.medianMs, 'ms');
    const most = (key) => Math.max(...Object.values(results).map((result) => result[key]));
    report('Peak memory at the first plan', most('firstMb'), 'MB', '300 MB');
    report('Longest block of the event loop', most('blockedMs'), 'ms', '50 ms');
  } finally {
    rmSync(folder, { recursive: true });
  }
}
