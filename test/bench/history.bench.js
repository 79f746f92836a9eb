// Imports, exports and backtests a generated history. Each step has a process of its own, so that its memory is known.
// `node history.bench.js ROWS FORMAT...` chooses another size, or only some formats.
import { execFileSync } from 'node:child_process';
import { createWriteStream, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { pipeline } from 'node:stream/promises';
import { backtest, createController, exportHistory, importHistory } from 'mapek';
import { FORMATS, generate } from './history-files.js';
import { peakMb, report } from './measure.js';

const STEPS = {
  import: async ({ history }, file) => (await importHistory(history, file)).imported,
  export: ({ history }, file) => pipeline(exportHistory(history), createWriteStream(file)),
  backtest: async (controller) => (await backtest(controller, { predictions: 200 })).overall.predicted,
};

async function perform(step, knowledge, file) {
  const controller = await createController({ knowledge });
  const delay = monitorEventLoopDelay({ resolution: 2 });
  delay.enable();
  const startMs = performance.now();
  const count = await STEPS[step](controller, file);
  await controller.close();
  const { user, system } = process.cpuUsage();
  const figures = {
    seconds: (performance.now() - startMs) / 1000,
    cpuS: (user + system) / 1e6,
    stallMs: delay.max / 1e6,
  };
  console.log(JSON.stringify({ ...figures, mb: peakMb(), count }));
}

function measure(what, args, { count, time = '', memory = '' } = {}) {
  const figures = JSON.parse(execFileSync(process.execPath, [import.meta.filename, ...args]));
  if (count !== undefined && figures.count !== count) throw new Error(`${what}: ${figures.count} runs, not ${count}`);
  report(what, figures.seconds, `s (${figures.cpuS.toFixed(1)} s of CPU)`, time);
  report('… its peak memory', figures.mb, 'MB', memory);
  report('… its longest hold on the event loop', figures.stallMs, 'ms', '50 ms');
}

const SIZE_OF_REST = 100_000;

function inFolder(work) {
  const folder = mkdtempSync(join(tmpdir(), 'mapek-history-'));
  try {
    work(join(folder, 'knowledge.db'), join(folder, 'runs'));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const [first = 1e6, ...rest] = process.argv.slice(2);
if (first in STEPS) await perform(first, ...rest);
else {
  const rows = Number(first);
  for (const format of rest.length ? rest : Object.keys(FORMATS)) {
    inFolder((knowledge, file) => {
      generate(file, format, rows);
      const targets = { count: rows, time: '12 s', memory: '300 MB' };
      measure(`Import ${rows.toLocaleString('en')} runs from ${format}`, ['import', knowledge, file], targets);
    });
  }
  if (!rest.length) {
    inFolder((knowledge, file) => {
      const size = SIZE_OF_REST.toLocaleString('en');
      generate(file, 'csv', SIZE_OF_REST);
      measure(`Import ${size} runs from csv`, ['import', knowledge, file]);
      measure(`Export ${size} runs as JSON Lines`, ['export', knowledge, file]);
      measure(`Backtest ${size} runs, predicting 200`, ['backtest', knowledge]);
    });
  }
}
