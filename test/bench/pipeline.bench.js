// How a pipeline's plan grows with its samples, and what running one costs the controller.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createController } from 'mapek';
import { fakeBackend, SimulatedClock } from 'mapek/testing';
import { cpuMs, report, runCommand } from './measure.js';

const resources = [4, 16].map((vcpus) => ({
  name: `${vcpus} cores`,
  backend: 'fake',
  parameters: { nodes: { values: [1, 2, 4, 8, 16] }, vcpus, pricePerHour: vcpus ** 1.1 / 20 },
}));
const application = (i, data) => ({
  name: `step ${i}`,
  command: ['run'],
  launch: 'mpi',
  inputs: { data },
  outputs: ['out'],
});

function writeCommandFiles(directory, pipeline, backendOptions) {
  const config = `import { fakeBackend } from '${import.meta.resolve('mapek/testing')}';
    const backend = fakeBackend({ ...${JSON.stringify(backendOptions)}, script: () => ({ runtimeS: 0.001 }) });
    export default { knowledge: 'k.db', plugins: [{ name: 'site', backends: [backend] }] };`;
  writeFileSync(join(directory, 'mapek.config.mjs'), config);
  writeFileSync(join(directory, 'pipeline.json'), JSON.stringify(pipeline));
}

for (const samples of [100, 1000]) {
  const directory = mkdtempSync(join(tmpdir(), 'mapek-bench-'));
  for (let i = 0; i < samples; i++) writeFileSync(join(directory, `${i}.in`), 'x'.repeat(1000 + (i % 100) * 10));
  const steps = Array.from({ length: 10 }, (_, i) => [
    `s${i}`,
    { each: 'data', application: application(i, i ? { from: `s${i - 1}` } : '*.in') },
  ]);
  const backends = [fakeBackend({ capacity: { totalVcpus: 20 * samples } })];
  const controller = await createController({
    knowledge: join(directory, 'k.db'),
    plugins: [{ name: 'site', backends }],
  });
  for (let i = 0; i < 10; i++) {
    const job = { directory, resources, application: application(i, '0.in') };
    const runs = Array.from({ length: 30 }, (_, k) => {
      const [{ name, parameters }, nodes, inputBytes] = [resources[k % 2], 2 ** (k % 5), 1000 + 33 * k];
      const runtimeS = (30 + ((i + 3) * inputBytes) / (nodes * parameters.vcpus)) * (1 + 0.05 * Math.sin(k * k));
      return { job, configuration: { resource: name, parameters: { nodes, inputBytes } }, runtimeS };
    });
    await controller.record(runs);
  }
  const pipeline = { directory, resources, steps: Object.fromEntries(steps), utility: 'cost', deadline: 20_000 };
  const plan = () => controller.plan(pipeline);
  report(`The first plan of 10 steps × ${samples} samples, CPU time`, await cpuMs(plan, 1), 'ms');
  report(`A later plan, CPU time`, await cpuMs(plan, 3), 'ms', samples === 100 ? '1,000 ms' : 'ten times that');
  report('A dry run, CPU time', await cpuMs(() => controller.dryRun(pipeline), 1), 'ms');
  await controller.close();
  writeCommandFiles(directory, pipeline, { capacity: { totalVcpus: 20 * samples } });
  for (const command of ['validate', 'plan', 'dry-run'])
    report(`\`mapek ${command}\`, CPU time`, runCommand([command, 'pipeline.json'], directory).cpuMs, 'ms');
  rmSync(directory, { recursive: true });
}

for (const samples of [100, 1000]) {
  const directory = mkdtempSync(join(tmpdir(), 'mapek-bench-'));
  for (let i = 0; i < samples; i++) writeFileSync(join(directory, `${i}.in`), 'x');
  const clock = new SimulatedClock();
  let started = 0;
  const backends = [fakeBackend({ clock, pollS: 10, script: () => ({ runtimeS: 60 + ((37 * started++) % 100) }) })];
  const controller = await createController({
    knowledge: ':memory:',
    clock,
    timer: false,
    plugins: [{ name: 'site', backends }],
  });
  const steps = Array.from({ length: 10 }, (_, i) => [
    `s${i}`,
    { each: 'data', application: { ...application(i, '*.in'), outputs: [] }, after: i ? [`s${i - 1}`] : [] },
  ]);
  const pipeline = { directory, resources, steps: Object.fromEntries(steps) };
  const run = async () => {
    const { id } = await controller.submit(pipeline);
    await clock.run(controller);
    const { status, reason } = await controller.job(id);
    if (status !== 'succeeded') throw new Error(reason);
  };
  const jobs = 10 * samples;
  report(`Running 10 steps × ${samples} samples on a fake backend, CPU time a job`, (await cpuMs(run, 1)) / jobs, 'ms');
  await controller.close();
  writeCommandFiles(directory, pipeline, { pollS: 0.05 });
  report('… with `mapek run`', runCommand(['run', 'pipeline.json'], directory).cpuMs / jobs, 'ms');
  rmSync(directory, { recursive: true });
}
