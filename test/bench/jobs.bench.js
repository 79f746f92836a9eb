// The job loop's features through the library and as whole processes, at a usual size and ten times that.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createController, readJob, readJobStream, rehearse } from 'mapek';
import { runs as table2 } from '../../examples/case-study/runs.js';
import { CLI } from '../support/cli.js';
import { medianMs, report } from './measure.js';

const folder = mkdtempSync(join(tmpdir(), 'mapek-bench-'));
const example = (path) => resolve(import.meta.dirname, '../../examples', path);
const mapek = (...args) =>
  execFileSync(process.execPath, [CLI, ...args], { cwd: folder, stdio: 'pipe', maxBuffer: 2 ** 30 });
const written = (name, value) => (writeFileSync(join(folder, name), JSON.stringify(value)), join(folder, name));

async function both(what, library, args, times = 3) {
  report(`${what}, library`, await medianMs(library, times), 'ms');
  report(`${what}, command`, await medianMs(() => mapek(...args), times), 'ms');
}

async function startUp() {
  const knowledge = join(folder, 'case-study.db');
  const [controller, job] = [await createController({ knowledge }), await readJob(example('case-study/job.json'))];
  await controller.record(table2.map((run) => ({ job, ...run })));
  await controller.close();
  report('`mapek --help`', await medianMs(() => mapek('--help'), 9), 'ms', '< 200');
  for (const form of ['json', 'xml']) {
    const plan = () => mapek('plan', example(`case-study/job.${form}`), '--knowledge', knowledge);
    report(`\`mapek plan\`, the case study in ${form.toUpperCase()}`, await medianMs(plan, 7), 'ms', '< 400');
  }
}

async function features(scale) {
  const knowledge = join(folder, `${scale}.db`);
  const [controller, stored] = [await createController({ knowledge }), ['--knowledge', knowledge]];
  const resources = Array.from({ length: 10 * scale }, (_, i) => ({
    name: `type-${i}`,
    parameters: { nodes: { min: 1, max: 16 }, vcpus: 2 ** (1 + (i % 5)), pricePerHour: 0.1 * (1 + (i % 7)) },
  }));
  const job = { application: { name: 'solver' }, resources, constraints: ['nodes * vcpus <= 256'] };
  const file = written(`job-${scale}.json`, job);
  const runOf = (_, i) => {
    const [{ name, parameters }, nodes] = [resources[i % resources.length], 1 + (i % 7)];
    const runtimeS = (100 + 9000 / (nodes * parameters.vcpus)) * (1 + Math.random() / 10);
    return { job, configuration: { resource: name, parameters: { nodes } }, runtimeS };
  };
  const runs = Array.from({ length: 100 * scale }, runOf);
  report(`Record ${runs.length} runs, library`, await medianMs(() => controller.record(runs), 1), 'ms');
  await both(`Validate ${resources.length} resources`, () => readJob(file), ['validate', file, ...stored]);
  await both(`Plan ${16 * resources.length} configurations`, () => controller.plan(job), ['plan', file, ...stored]);
  const draws = 500 * scale;
  await both(`Dry-run 5 candidates ${draws} times`, () => controller.dryRun(job, { draws }), [
    'dry-run',
    file,
    '--draws',
    draws,
    ...stored,
  ]);

  const entry = {
    job: example('rehearsal/job.json'),
    count: 100 * scale,
    everyS: 900,
    runtimeS: '300 + 6000 / nodes',
    noise: 0.1,
  };
  const stream = written(`stream-${scale}.json`, { jobs: [entry] });
  await both(
    `Rehearse ${entry.count} jobs`,
    async () => rehearse(await readJobStream(stream)),
    ['rehearse', stream],
    1,
  );

  const files = 100 * scale;
  mkdirSync(join(folder, `in-${scale}`));
  for (let i = 0; i < files; i++) written(`in-${scale}/${i}.json`, i);
  const study = {
    directory: folder,
    application: {
      name: 'copy',
      command: ['cp', '${data}', '.'],
      inputs: { data: `in-${scale}` },
      outputs: ['*.json'],
      split: { over: 'data', parts: 2 },
    },
    resources: [{ name: 'here', backend: 'local' }],
  };
  const run = async () => controller.wait((await controller.submit(study)).id);
  await both(`Run a local study of ${files} files in and out`, run, [
    'run',
    written(`study-${scale}.json`, study),
    ...stored,
  ]);
  await controller.close();
}

/** Each run of the main example is held against the dry run made just before it. */
async function foresight(runs = 50) {
  const controller = await createController({ knowledge: join(folder, 'learning.db') });
  const job = await readJob(example('learning/job.json'));
  let held = 0;
  for (let run = 0; run <= runs; run++) {
    const [{ configuration, runtimeS: foreseen }] = (await controller.dryRun(job, { top: 1 })).candidates;
    const { runtimeS } = await controller.wait((await controller.submit(job, { configuration })).id);
    if (run > 0 && runtimeS >= foreseen.p05 && runtimeS <= foreseen.p95) held++;
  }
  await controller.close();
  report(
    `Of ${runs} runs of \`npm start\`'s job, in the 90% interval of the dry run before`,
    (100 * held) / runs,
    '%',
    'about 90',
  );
}

try {
  await startUp();
  for (const scale of [1, 10]) await features(scale);
  await foresight();
} finally {
  rmSync(folder, { recursive: true });
}
