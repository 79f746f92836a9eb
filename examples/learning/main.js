// The whole loop on this machine: plans a real job, runs it, learns from it, and plans it again.
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createController, readJob } from 'mapek';

const RUNS = 10;

const job = await readJob(join(import.meta.dirname, 'job.json'));
const folder = await mkdtemp(join(tmpdir(), 'mapek-'));
const controller = await createController({ knowledge: join(folder, 'knowledge.db') });

const seconds = (value) => `${value.toFixed(2)} s`;
const row = (...cells) =>
  console.log(
    cells
      .map((cell, i) => String(cell).padEnd([5, 10, 7, 34, 10, 0][i]))
      .join('')
      .trimEnd(),
  );

try {
  console.log("Searching this project's source for repeated passages. mapek chooses the hash size and the parts.\n");
  row('run', 'hashBits', 'parts', 'estimate (90% interval)', 'measured');
  const runs = [];
  while (runs.length < RUNS) {
    // Trying something new pays only while there are runs to come.
    const { id } = await controller.submit({ ...job, expectedRuns: RUNS - runs.length });
    const run = await controller.wait(id);
    if (run.status !== 'succeeded')
      throw new Error(`${run.reason}\n${await controller.logs(id, { stream: 'stderr' })}`);
    const [{ hashBits, splits }, { runtimeS, runs: known, experiment }] = [run.configuration.parameters, run.estimate];
    const estimate = `${seconds(runtimeS.p50)} (${seconds(runtimeS.p05)} to ${seconds(runtimeS.p95)})`;
    row(
      runs.push(run),
      hashBits,
      splits,
      known ? estimate : 'none yet',
      seconds(run.runtimeS),
      experiment ? 'experiment' : '',
    );
  }

  const [first, last] = [runs[0], runs.at(-1)];
  console.log(`\nThe first run took ${seconds(first.runtimeS)}, the last ${seconds(last.runtimeS)}.`);
  console.log((await controller.plan({ ...job, expectedRuns: 1 })).reasons.join('\n'));
  const found = await Promise.all(last.outputs.map(({ path }) => readFile(path, 'utf8')));
  const [length, file] = found
    .join('')
    .trim()
    .split('\n')
    .map((line) => line.split('\t'))
    .sort((a, b) => b[0] - a[0])[0];
  console.log(`\nThe job's answer: the longest repeated passage has ${length} characters, in ${file}.`);
} finally {
  await controller.close();
  await rm(folder, { recursive: true, force: true });
}
