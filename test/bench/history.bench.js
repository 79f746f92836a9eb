// Imports, exports and backtests a generated history. Each step has a process of its own, so that its memory is known.
// `node history.bench.js ROWS KIND...` chooses another size, or only some kinds of file.
import { execFileSync } from 'node:child_process';
import { closeSync, createWriteStream, mkdtempSync, openSync, rmSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { pipeline } from 'node:stream/promises';
import { backtest, createController, exportHistory, importHistory } from 'mapek';
import { seededRandom } from '../../dist/core/index.js';
import { peakMb, report } from './measure.js';

const STEPS = {
  import: async ({ history }, file) => (await importHistory(history, file)).imported,
  export: ({ history }, file) => pipeline(exportHistory(history), createWriteStream(file)),
  backtest: async (controller) => (await backtest(controller)).overall.predicted,
};

const iso = (atS) => new Date(atS * 1000).toISOString().slice(0, 19);
const clock = (seconds) => `${Math.floor(seconds / 86_400)}-${iso(seconds).slice(11)}`;
const FILES = {
  CSV: {
    header: 'endedAt,application,input.sizeGb,resource,nodes,vcpus,memoryGib,pricePerHour,runtimeS,status',
    row: (run) =>
      `${iso(run.atS)}Z,${run.name},${run.sizeGb},${run.on},${run.nodes},8,32,0.384,${run.runtimeS},succeeded`,
  },
  'CSV with no times': {
    header: 'application,input.sizeGb,resource,nodes,vcpus,memoryGib,pricePerHour,runtimeS,status',
    row: (run) => `${run.name},${run.sizeGb},${run.on},${run.nodes},8,32,0.384,${run.runtimeS},succeeded`,
  },
  sacct: {
    header: 'JobID|JobName|User|Partition|State|Submit|Start|End|Elapsed|NNodes|NCPUS|ReqMem|MaxRSS',
    row({ id, name, on, nodes, atS, runtimeS }) {
      const startS = atS - Math.round(runtimeS);
      const usage = `COMPLETED|${iso(startS - 30)}|${iso(startS)}|${iso(atS)}|${clock(atS - startS)}|${nodes}|${8 * nodes}`;
      return `${id}|${name}|user${id % 37}|${on}|${usage}|32Gn|\n${id}.batch|batch|||${usage}||${900_000 + (id % 1000)}K`;
    },
  },
};

function generate(file, { header, row }, rows) {
  const random = seededRandom(1);
  const pick = (count) => Math.floor(random() * count);
  const descriptor = openSync(file, 'w');
  let text = `${header}\n`;
  for (let id = 1; id <= rows; id++) {
    const [application, nodes, sizeGb] = [pick(100), 1 + pick(16), 1 + pick(500)];
    const runtimeS = Number((((20 + application) * sizeGb * (0.9 + 0.2 * random())) / nodes ** 0.8).toFixed(2));
    text += `${row({ id, name: `app-${application}`, on: `type-${pick(8)}`, nodes, sizeGb, runtimeS, atS: 1.6e9 + 60 * id })}\n`;
    if (id % 1000 && id < rows) continue;
    writeSync(descriptor, text);
    text = '';
  }
  closeSync(descriptor);
}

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

const [first = 1e6, ...rest] = process.argv.slice(2);
if (first in STEPS) await perform(first, ...rest);
else {
  const rows = Number(first);
  const size = rows.toLocaleString('en');
  const folder = mkdtempSync(join(tmpdir(), 'mapek-history-'));
  try {
    for (const kind of rest.length ? rest : Object.keys(FILES)) {
      const [knowledge, file] = [join(folder, `${kind}.db`), join(folder, 'runs')];
      generate(file, FILES[kind], rows);
      measure(`Import ${size} runs from ${kind}`, ['import', knowledge, file], {
        count: rows,
        time: '30 s',
        memory: '300 MB',
      });
      if (kind !== 'CSV') continue;
      measure('Export them as JSON Lines', ['export', knowledge, file]);
      measure('Backtest them', ['backtest', knowledge]);
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}
