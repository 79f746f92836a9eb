// Forecasts of generated workflows. With MAPEK_DATA, also a real Montage and the accuracy on the OMSSA runs.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { forecast, loadWorkflow } from 'mapek/simulator';
import { CLI } from '../support/cli.js';
import { dataPath, hasData } from '../support/data.js';
import { heldOut, omssaRuns } from '../support/omssa.js';
import { medianMs, report } from './measure.js';

const folder = mkdtempSync(join(tmpdir(), 'mapek-bench-'));
process.on('exit', () => rmSync(folder, { recursive: true }));
const commandMs = (file, ...flags) =>
  medianMs(() => execFileSync(process.execPath, [CLI, 'forecast', file, ...flags], { stdio: 'ignore' }), 3);

if (hasData('Montage')) {
  const file = dataPath('workflows', 'wfformat', 'montage-chameleon-2mass-025d-001.json');
  const montage = await loadWorkflow(file);
  const draw = (seed) => forecast(montage, { vms: 48, runs: 500, threads: 1, seed });
  report('500 draws of a Montage of 619 tasks on 48 VMs, the first time', await medianMs(draw, 1), 'ms');
  report('the same, warm', await medianMs(draw, 9), 'ms', "a fifth of SimGrid's 460 ms");
  report('`mapek forecast` of it, with start-up and reading 1.3 MB', await commandMs(file, '--vms', '48'), 'ms');
}

/** Layers of 50 tasks, each after up to three of the layer before. */
function layered(length) {
  const parentOf = (i) => `t${i - (i % 50) - 1 - Math.floor(50 * Math.random())}`;
  const afterOf = (i) => (i < 50 ? [] : [parentOf(i), parentOf(i), parentOf(i)]);
  return Array.from({ length }, (_, i) => ({ name: `t${i}`, estimateS: 10 + 500 * Math.random(), after: afterOf(i) }));
}

for (const length of [1000, 10_000]) {
  const tasks = layered(length);
  const what = `500 draws of ${length.toLocaleString('en')} tasks on 20 VMs`;
  const time = (source, strategy) => medianMs(() => forecast(source, { vms: 20, strategy, threads: 1 }), 3);
  for (const strategy of ['asap', 'afap']) report(`${what}, ${strategy}`, await time({ tasks }, strategy), 'ms');
  const run = () => ({
    tasks: tasks.map((task) => ({ ...task, runtimeS: task.estimateS * (0.9 + Math.random() / 5) })),
  });
  report(`${what}, learnt from 20 runs`, await time(Array.from({ length: 20 }, run), 'asap'), 'ms');
  const file = join(folder, 'workflow.json');
  writeFileSync(file, JSON.stringify({ tasks }));
  report(`\`mapek forecast\`, ${what}`, await commandMs(file, '--vms', '20'), 'ms');
}

for (const strategy of hasData('the OMSSA runs') ? ['asap', 'afap'] : []) {
  const runs = await omssaRuns(strategy);
  const [learnt, uniform] = [await heldOut(runs, { strategy }), await heldOut(runs, { strategy, method: 'uniform' })];
  report(`OMSSA, ${strategy}: unseen runs in the 95% interval`, 100 * learnt.held, '%', '93 to 97%');
  report("the same by the paper's method", 100 * uniform.held, '%');
  report(
    'interval score',
    learnt.scoreS,
    's',
    `below the paper's ${Math.round(uniform.scoreS).toLocaleString('en')} s`,
  );
}
