// The whole job loop, from `submit` to the history row, on a backend that costs nothing and a SQLite file.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createController } from 'mapek';
import { fakeBackend, SimulatedClock } from 'mapek/testing';
import { medianMs, peakMb, report } from './measure.js';

const CLIENTS = 200;

const jobOf = (i, nodes = 1) => ({
  application: { name: 'solver', command: ['solve', `case-${i}`], launch: 'mpi', parameters: { size: 1 + (i % 50) } },
  resources: [{ name: 'cluster', backend: 'fake', parameters: { nodes: { min: 1, max: nodes }, vcpus: 8 } }],
});
const open = (folder, backend, options) =>
  createController({
    knowledge: join(folder, 'knowledge.db'),
    plugins: [{ name: 'fake', backends: [backend] }],
    ...options,
  });

/** Calls `work` for each of `count` numbers, from so many clients that each wait for their answer. */
async function fromClients(clients, count, work) {
  const numbers = Array(count).keys();
  const client = async () => {
    for (const i of numbers) await work(i);
  };
  await Promise.all(Array.from({ length: clients }, client));
}

async function throughput(folder, { count, nodes = 1, clients = CLIENTS }) {
  const script = ({ parameters: { size, nodes } }) => ({ runtimeS: (size / nodes + Math.random()) / 1e4 });
  const controller = await open(folder, fakeBackend({ pollS: 0.01, script }));
  const [startMs, cpu] = [performance.now(), process.cpuUsage()];
  await fromClients(clients, count, async (i) => {
    const { id } = await controller.submit(jobOf(i, nodes), { key: `key-${i}`, owner: `user-${i % 20}` });
    const { status, reason } = await controller.wait(id);
    if (status !== 'succeeded') throw new Error(`a job ${status}: ${reason}`);
  });
  const [seconds, { user, system }] = [(performance.now() - startMs) / 1000, process.cpuUsage(cpu)];
  if ((await controller.history.applications())[0].runs !== count) throw new Error('a run was not learnt');
  const what = `${count.toLocaleString('en')} distinct keyed jobs of ${nodes} configuration${nodes > 1 ? 's' : ''}`;
  report(`${what}, from ${clients.toLocaleString('en')} clients`, count / seconds, 'jobs/s', '500 jobs/s');
  report('their CPU time', (user + system) / 1000 / count, 'ms a job');
  await controller.close();
}

async function latency(folder) {
  const controller = await open(folder, fakeBackend());
  report('One `submit` until it is durable', await medianMs((i) => controller.submit(jobOf(i, 8)), 200), 'ms');
  await controller.close();
}

async function live(folder, count, target) {
  const clock = new SimulatedClock();
  const backend = fakeBackend({ clock, capacity: { totalVcpus: 1e7 }, script: () => ({ runtimeS: 3600 }) });
  let controller = await open(folder, backend, { clock, timer: false });
  await fromClients(CLIENTS, count, (i) => controller.submit(jobOf(i)));
  await clock.run(controller, 10);
  const polls = backend.faults.calls('poll');
  const tickMs = await medianMs(() => (clock.jump(5), controller.tick()), 21);
  const what = `${count.toLocaleString('en')} live jobs`;
  report(`${what}: one tick`, tickMs, 'ms');
  report(`${what}: polls`, (backend.faults.calls('poll') - polls) / 21, 'a tick', '1');
  report(`${what}: peak memory`, peakMb(), 'MB', target);
  await controller.close();
  const adoptMs = await medianMs(async () => (controller = await open(folder, backend, { clock, timer: false })), 1);
  report(`${what}: adopted after a restart`, adoptMs, 'ms');
  clock.jump(3600);
  report(`${what}: all end at once`, await medianMs(() => clock.run(controller), 1), 'ms');
  if ((await controller.history.applications())[0].runs !== count) throw new Error('a run was not learnt');
  report(`${what}: peak memory with the restart and the end, in the same process`, peakMb(), 'MB');
  await controller.close();
}

const CASES = {
  usual: (folder) => throughput(folder, { count: 2000 }),
  tenfold: (folder) => throughput(folder, { count: 20_000 }),
  choice: (folder) => throughput(folder, { count: 5000, nodes: 8 }),
  burst: (folder) => throughput(folder, { count: 5000, clients: 5000 }),
  latency,
  few: (folder) => live(folder, 1000),
  many: (folder) => live(folder, 10_000, 'under 400 MB'),
};

// Each case has a process of its own, so that its peak memory is its own.
const [, , chosen] = process.argv;
if (chosen) {
  const folder = mkdtempSync(join(tmpdir(), 'mapek-bench-'));
  await CASES[chosen](folder).finally(() => rmSync(folder, { recursive: true, force: true }));
} else {
  for (const name of Object.keys(CASES)) {
    process.exitCode ||= spawnSync(process.execPath, [import.meta.filename, name], { stdio: 'inherit' }).status ?? 1;
  }
}
