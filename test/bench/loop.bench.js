// The whole job loop, from `submit` to the history row, on a backend that costs nothing and a SQLite file.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createController, openKnowledge } from 'mapek';
import { fakeBackend, SimulatedClock } from 'mapek/testing';
import { cpuMs, medianMs, peakMb, report } from './measure.js';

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

async function throughput(folder, { count, nodes = 1, clients = CLIENTS, runsBefore = 0 }) {
  const script = ({ parameters: { size, nodes } }) => ({ runtimeS: (size / nodes + Math.random()) / 1e4 });
  const controller = await open(folder, fakeBackend({ pollS: 0.01, script }));
  const [startMs, cpu] = [performance.now(), process.cpuUsage()];
  await fromClients(clients, count, async (i) => {
    const { id } = await controller.submit(jobOf(i, nodes), { key: `key-${i}`, owner: `user-${i % 20}` });
    const { status, reason } = await controller.wait(id);
    if (status !== 'succeeded') throw new Error(`a job ${status}: ${reason}`);
  });
  const [seconds, { user, system }] = [(performance.now() - startMs) / 1000, process.cpuUsage(cpu)];
  if ((await controller.history.applications())[0].runs !== count + runsBefore) throw new Error('a run was not learnt');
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

async function deferred(folder, count) {
  const clock = new SimulatedClock();
  const check = (_, { job }) =>
    job.application.name === 'solver' ? { defer: 'the licence server is down' } : undefined;
  const plugins = [{ name: 'fake', backends: [fakeBackend({ clock })], analyzers: [{ name: 'licence', check }] }];
  const controller = await open(folder, undefined, { clock, timer: false, plugins });
  await fromClients(CLIENTS, count, (i) => controller.submit(jobOf(i, 40), { owner: `user-${i % 100}` }));
  const what = `${count.toLocaleString('en')} deferred jobs`;
  report(`${what}: an idle tick`, await cpuMs(() => (clock.jump(301), controller.tick()), 20), 'ms of CPU', '50 ms');
  const other = { ...jobOf(0), application: { name: 'other', command: ['other'] } };
  report(
    `${what}: another application's submit`,
    await cpuMs(() => controller.submit(other), 20),
    'ms of CPU',
    '50 ms',
  );
  await controller.close();
}

/** Commits one real ended job again and again, for 1,000 owners and 10 applications over a year. */
async function withEndedJobs(folder, count) {
  const first = await open(folder, fakeBackend({ pollS: 0.01, script: () => ({ runtimeS: 0.01 }) }));
  const { id, endedAtS: nowS } = await first.wait((await first.submit(jobOf(0))).id);
  await first.close();
  const knowledge = await openKnowledge(join(folder, 'knowledge.db'));
  const [template, lease] = [await knowledge.jobs.get(id), await knowledge.jobs.acquireLease(3600)];
  const descriptors = Array.from({ length: 1000 }, (_, i) => ({
    hash: `hash-${i}`,
    job: { ...template.descriptor.job, name: `Sample ${i} run`, application: { name: `tool-${i % 10}` } },
  }));
  const copy = (i) => {
    const [attempt, descriptor, atS] = [
      template.attempts[0],
      descriptors[i % 997],
      nowS - 365 * 86_400 * (1 - i / count),
    ];
    const id = `ended-${String(i).padStart(7, '0')}`;
    const order = { ...attempt.order, token: `${id}-1`, name: descriptor.job.application.name };
    const attempts = [{ ...attempt, order, claims: [], closedAtS: atS }];
    return {
      job: { ...template, id, owner: `user-${i % 1000}`, descriptor, submittedAtS: atS, endedAtS: atS, attempts },
    };
  };
  for (let i = 0; i < count; i += 10_000)
    await knowledge.jobs.commit(
      lease,
      Array.from({ length: 10_000 }, (_, j) => copy(i + j)),
      [],
    );
  await knowledge.close();

  const controller = await open(folder, fakeBackend());
  const month = { sinceS: nowS - 60 * 86_400, untilS: nowS - 30 * 86_400 };
  const search = (filter) => () => Promise.all([controller.jobs(filter), controller.totals(filter)]);
  const queries = {
    "one owner's usage in a month": () => controller.usage({ owner: 'user-7', ...month, by: ['application'] }),
    "all owners' usage in a month": () => controller.usage({ ...month, by: ['owner'] }),
    "a search of one owner's jobs by name, with totals": search({ owner: 'user-7', name: 'sample 77' }),
    'a search of all jobs by application and month, with totals': search({ application: 'tool-3', ...month }),
    'a search of all jobs by name, with totals': search({ name: 'sample 777' }),
    'the totals of all jobs': () => controller.totals(),
  };
  for (const [what, query] of Object.entries(queries)) {
    report(`${count.toLocaleString('en')} ended jobs: ${what}`, await medianMs(query), 'ms', '100 ms');
  }
  await controller.close();
  await throughput(folder, { count: 5000, runsBefore: 1 });
}

const CASES = {
  usual: (folder) => throughput(folder, { count: 2000 }),
  tenfold: (folder) => throughput(folder, { count: 20_000 }),
  choice: (folder) => throughput(folder, { count: 5000, nodes: 8 }),
  burst: (folder) => throughput(folder, { count: 5000, clients: 5000 }),
  latency,
  few: (folder) => live(folder, 1000),
  many: (folder) => live(folder, 10_000, 'under 400 MB'),
  deferred: (folder) => deferred(folder, 5000),
  year: (folder) => withEndedJobs(folder, Number(process.argv[3] ?? 1_000_000)),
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
