// Predicts held-out runs from a few others. Usage: MAPEK_DATA=FOLDER node accuracy.js SET...
import { createHash } from 'node:crypto';
import { grouped, knowing, mean, median, runsIn } from './grids.js';

const [KNOWN, HELD_OUT, SPLITS] = [[5, 10, 30], 30, [0, 1, 2, 3, 4]];

/** Orders the cells by a hash, which also picks the one repeat of a cell that is shown to the model. */
function trial(cells, known, split) {
  const hashOf = ([{ cell }]) => createHash('sha1').update(`${split}:${cell}`).digest('hex');
  const order = cells.map((runs) => ({ runs, hash: hashOf(runs) })).sort((a, b) => (a.hash < b.hash ? -1 : 1));
  const shown = order.splice(0, known).map(({ runs, hash }) => runs[Number(`0x${hash.slice(-4)}`) % runs.length]);
  return knowing(shown, async (controller) => {
    const tested = [];
    for (const { runs } of order.slice(0, HELD_OUT)) {
      const { runtimeS, limits } = await controller.predict(runs[0].record.job, runs[0].record.configuration);
      for (const run of runs) tested.push({ ...runtimeS, limitS: limits.timeS, measured: run.runtimeS });
    }
    return tested;
  });
}

const percent = (share, digits) => `${(100 * share).toFixed(digits)}%`;

console.log('| Data | Known runs | Error | In the 90% interval | Past the time limit |');
for (const set of process.argv.slice(2)) {
  const done = runsIn(set).filter(({ isDone }) => isDone);
  const applications = grouped(done, (run) => run.application).map((runs) => grouped(runs, (run) => run.cell));
  for (const known of KNOWN) {
    const trials = [];
    for (const cells of applications.filter(({ length }) => length >= known + 5)) {
      for (const split of SPLITS) trials.push(await trial(cells, known, split));
    }
    if (!trials.length) continue;
    const error = median(trials.map((tested) => mean(tested.map(({ p50, measured }) => Math.abs(p50 / measured - 1)))));
    const held = mean(trials.flat().map(({ p05, p95, measured }) => Number(p05 <= measured && measured <= p95)));
    const stopped = mean(trials.flat().map(({ limitS, measured }) => Number(measured > limitS)));
    console.log(`| ${set} | ${known} | ${percent(error, 1)} | ${percent(held, 0)} | ${percent(stopped, 2)} |`);
  }
}
