// Times `mapek serve` from another process, on loopback. `node http.bench.js PART...` chooses among load, usual and tenfold.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { createController } from 'mapek';
import { seededRandom } from 'mapek/plugin';
import { CLI } from '../support/cli.js';
import { startServer } from '../support/http.js';
import { medianMs, report } from './measure.js';

const random = seededRandom(1);
const upTo = (most) => 1 + Math.floor(random() * most);
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const en = (count) => count.toLocaleString('en');
const solving = (more) => ({ application: 'solver', values: { cells: upTo(1e6) }, ...more });

/** Does `work` `count` times, so many at once. */
async function inParallel(count, concurrency, work) {
  let next = 0;
  await Promise.all(
    times(concurrency, async () => {
      while (next < count) await work(next++);
    }),
  );
}

/** 200 runs of the solver, and `count` of another application. */
async function fillHistory(knowledge, count) {
  const controller = await createController({ knowledge });
  const runs = times(200 + count, (i) => {
    const parameters = { nodes: 1, vcpus: upTo(20), block: upTo(10), cells: upTo(1e6) };
    const runtimeS = (0.4 + 0.4 / parameters.vcpus) * (0.9 + 0.2 * random());
    const application = i < 200 ? 'solver' : 'other';
    return {
      key: `${i}`,
      application,
      resource: 'here',
      parameters,
      runtimeS,
      status: 'succeeded',
      endedAtS: Date.now() / 1000 - i,
    };
  });
  await controller.history.append(runs);
  await controller.close();
}

async function serve(cwd, scale) {
  const flags = ['--expose-gc', ...process.execArgv];
  const config = join(import.meta.dirname, 'http-server.js');
  const server = await startServer([...flags, CLI, 'serve', '--port', '0', '--config', config, '--knowledge', 'k.db'], {
    cwd,
    env: { ...process.env, SCALE: scale, MAPEK_TOKEN: 'bench' },
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  const agent = new Agent({ keepAlive: true, timeout: 2000, maxSockets: 128 });
  async function open(path, body, method = body ? 'POST' : 'GET') {
    const options = { agent, method, headers: { authorization: 'Bearer bench' } };
    const sent = request(server.url + path, options).end(Buffer.isBuffer(body) ? body : JSON.stringify(body));
    const [response] = await once(sent, 'response');
    if (response.statusCode >= 300) throw new Error(`${path}: ${await response.toArray()}`);
    return response;
  }
  return Object.assign(server, {
    open,
    /** Reads an answer to its end, and keeps none of it. */
    drain: async (...args) => finished((await open(...args)).resume()),
    call: async (path, body) => JSON.parse(Buffer.concat(await (await open(path, body)).toArray())),
    ask: async (question) => (server.child.send(question), (await once(server.child, 'message'))[0]),
  });
}

/** Each latency counts from when its request was due, so a stall cannot hide those that it held back. */
async function planAtRate({ drain }, perS, seconds) {
  const startMs = performance.now();
  const answers = [];
  for (let i = 0; i < perS * seconds; i++) {
    const dueMs = startMs + (1000 * i) / perS;
    while (dueMs > performance.now()) await sleep(1);
    answers.push(drain('/v1/plans', solving()).then(() => performance.now() - dueMs));
  }
  const latencies = (await Promise.all(answers)).sort((a, b) => a - b);
  return { p50: latencies[latencies.length >> 1], p99: latencies[Math.floor(latencies.length * 0.99)] };
}

/** Keeps two real jobs of the planned application running, so that the model keeps learning. Says how many ended. */
async function whileJobsRun({ call }, work) {
  let [isDone, ended] = [false, 0];
  const lanes = times(2, async () => {
    for (; !isDone; ended++) {
      const { status } = await call(`/v1/jobs/${(await call('/v1/jobs', solving())).id}?waitS=300`);
      if (status !== 'succeeded') throw new Error(`a job ended as ${status}`);
    }
  });
  await work().finally(() => (isDone = true));
  await Promise.all(lanes);
  return ended;
}

async function load(server, folder) {
  const { open, drain, call, ask } = server;
  const plans = (count) => inParallel(count, 8, () => drain('/v1/plans', solving()));
  await plans(1000);
  const ended = await whileJobsRun(server, async () => {
    const before = await ask('cpu');
    const most = 3e6 / (await medianMs(() => plans(3000), 1));
    report('Plans of 200 configurations over HTTP, while jobs run', most, 'a second', '300');
    report("… the server's CPU time for each", ((await ask('cpu')).cpuMs - before.cpuMs) / 3000, 'ms');
    const { p50, p99 } = await planAtRate(server, 300, 10);
    report('… p50 at 300 a second', p50, 'ms');
    report('… p99 at 300 a second', p99, 'ms', '100 ms');

    const [stalled, reader] = [await open('/v1/events'), await open('/v1/events')];
    stalled.on('error', () => {});
    reader.resume();
    report('… p99 beside an event reader that reads nothing', (await planAtRate(server, 300, 10)).p99, 'ms', '100 ms');
    if (reader.destroyed) throw new Error('the reader that kept up was cut off');
    for (const stream of [stalled, reader]) stream.destroy();
  });
  report('… jobs that ended and were learnt from meanwhile', ended, 'jobs');

  const [{ id }] = (await call('/v1/jobs')).jobs;
  // In each 25: a plan, a job, a page of jobs and one of runs, and 21 requests that cost little.
  const costly = [['/v1/plans', solving], [`/v1/jobs/${id}`], ['/v1/jobs?limit=5'], ['/v1/history?limit=5']];
  const cheap = ['/v1/applications', '/v1/me', '/healthz'];
  const mixed = (count) =>
    inParallel(count, 32, (i) => {
      const [path, bodyOf] = costly[i % 25] ?? [cheap[i % 3]];
      return drain(path, bodyOf?.());
    });
  await mixed(5000);
  const before = await ask('memory');
  await mixed(100_000);
  const after = await ask('memory');
  report('Growth of the heap over 100,000 mixed requests', (after.heapUsed - before.heapUsed) / 1e6, 'MB', 'flat');
  report('… of resident memory', (after.rss - before.rss) / 1e6, 'MB', 'flat');

  const accepted = [];
  const submitters = times(8, async () => {
    for (;;) accepted.push((await call('/v1/jobs', { application: 'idler-0' })).id);
  }).map((lane) => lane.catch(() => {}));
  await sleep(500);
  report('Stopping on SIGTERM, amid submissions', await medianMs(server.stop, 1), 'ms');
  if (await server.exited) throw new Error(server.stderr);
  await Promise.all(submitters);
  const controller = await createController({ knowledge: join(folder, 'k.db'), adopt: false });
  const stored = new Set((await controller.jobs({ limit: 100_000 })).map((job) => job.id));
  await controller.close();
  report(
    `… jobs lost, of ${en(accepted.length)} accepted`,
    accepted.filter((own) => !stored.has(own)).length,
    'jobs',
    '0',
  );
}

async function features({ open, drain, call, ask }, scale) {
  async function timed(what, work, count = 3) {
    const [before, ms, after] = [await ask('cpu'), await medianMs(work, count), await ask('cpu')];
    report(`HTTP: ${what}`, ms, `ms (${en(Math.round((after.cpuMs - before.cpuMs) / count))} ms of the server's CPU)`);
  }
  const [some, many] = [10 * scale, 100 * scale];

  await timed(`list ${some + 3} applications`, () => drain('/v1/applications'));
  await timed(`plan ${en(200 * scale)} configurations`, () => drain('/v1/plans', solving()), 21);
  await timed(`dry run of 5 candidates, ${en(500 * scale)} draws each`, () =>
    drain('/v1/dry-runs', solving({ draws: 500 * scale })),
  );

  const contents = times(3, () => Buffer.from(randomBytes(some * 2 ** 19).toString('hex')));
  const big = [];
  await timed(`upload ${some} MiB`, async (i) =>
    big.push({ name: 'big', upload: (await call('/v1/uploads', contents[i])).id }),
  );
  const { id } = await call('/v1/jobs', { application: 'copier', files: { data: big[0] } });
  await call(`/v1/jobs/${id}?waitS=300`);
  await timed(`download ${some} MiB`, () => drain(`/v1/jobs/${id}/outputs/copy`));
  await timed(`read ${scale} MiB of log`, () => drain(`/v1/jobs/${id}/logs?mostBytes=${scale * 2 ** 20}`));
  await timed(
    `upload ${many} small files, and run a job on them`,
    async () => {
      const data = [];
      await inParallel(many, 8, async (i) =>
        data.push({ name: `${i}`, upload: (await call('/v1/uploads', randomBytes(1000))).id }),
      );
      await call(`/v1/jobs/${(await call('/v1/jobs', { application: 'copier', files: { data } })).id}?waitS=300`);
    },
    1,
  );

  const ids = [];
  const submit = async () => ids.push((await call('/v1/jobs', { application: 'idler-0' })).id);
  await timed(`submit ${en(many)} jobs`, () => inParallel(many, 16, submit), 1);
  await timed(`read ${en(many)} jobs one by one`, () => inParallel(many, 16, (i) => drain(`/v1/jobs/${ids[i]}`)));
  await timed(`list ${en(many)} jobs`, () => drain(`/v1/jobs?limit=${many}`));
  await timed(`metrics with ${en(many)} live jobs`, () => drain('/metrics'));
  await timed(`cancel ${en(many)} jobs`, () => inParallel(many, 16, (i) => drain(`/v1/jobs/${ids[i]}/cancel`, {})), 1);
  while ((await call('/v1/jobs?live=true&limit=1')).jobs.length) await sleep(50);

  await timed(`search ${en(many)} jobs by name`, () => drain('/v1/jobs?name=none'));
  await timed(`totals of ${en(many)} jobs`, () => drain('/v1/jobs/totals'));
  await timed(`usage of ${en(many)} jobs as CSV`, () => drain('/v1/usage/export?by=application,day'));
  await timed("an owner's quotas", () => drain('/v1/quotas?owner=ada'));
  await timed('read a page of changes', () => drain('/v1/changes'));
  const remove = (i) => drain(`/v1/jobs/${ids[i]}`, undefined, 'DELETE');
  await timed(`delete ${en(many)} jobs one by one`, () => inParallel(many, 16, remove), 1);

  const [chain, pipelines] = [{ application: 'chain' }, []];
  await timed(`plan a pipeline of ${some} steps`, () => drain('/v1/plans', chain));
  await timed(`submit a pipeline of ${some} steps`, async () => pipelines.push((await call('/v1/jobs', chain)).id));
  await timed(`read a pipeline of ${some} steps`, () => drain(`/v1/jobs/${pipelines[0]}`));
  await timed(`list 3 pipelines of ${some} steps`, () => drain('/v1/pipelines'));
  await timed(`cancel a pipeline of ${some} steps`, (i) => drain(`/v1/jobs/${pipelines[i]}/cancel`, {}));
  const oversized = Buffer.from(
    JSON.stringify({ application: 'copier', files: { data: Array(13e4 * scale).fill({}) } }),
  );
  await timed(`refuse a body of ${en(13e4 * scale)} files`, () => drain('/v1/plans', oversized).catch(() => {}));

  const streams = await Promise.all(times(some, () => open('/v1/events?phase=plan')));
  const readers = streams.map(async (stream) => {
    let heard = 0;
    for await (const chunk of stream) if ((heard += String(chunk).split('}\n\n').length - 1) >= 100) return;
  });
  const told = () =>
    Promise.all([inParallel(100, 1, () => drain('/v1/plans', { application: 'idler-0' })), ...readers]);
  await timed(`make 100 plans and tell ${some} event readers of each`, told, 1);

  await timed(`list ${en(many)} runs`, () => drain(`/v1/history?limit=${many}`));
  await timed(`export ${en(10_000 * scale)} runs as CSV`, () => drain('/v1/history/export?application=other'), 1);
  await timed(`backtest beside ${en(10_000 * scale)} runs`, () => drain('/v1/history/accuracy?application=solver'), 1);
  await timed(`advise from ${en(10_000 * scale)} runs`, () => drain('/v1/advice'), 1);
  await timed(`show ${en(many)} hosts and their VMs`, () => drain('/v1/site?vms=true'));
  await timed(`recommend a plan for ${en(many)} hosts`, () => drain('/v1/site/plans', {}));
  await timed(`plan to drain one of ${en(many)} hosts`, (i) => drain(`/v1/site/plans?drain=host-${i}`, {}));
  await timed(`list the plans for ${en(many)} hosts`, () => drain('/v1/site/plans'));
  if (scale > 1) return;
  await timed('health', () => drain('/healthz'));
  await timed('the OpenAPI document, the first time', () => drain('/openapi.json'), 1);
}

const PARTS = {
  load: [1, load],
  usual: [1, (server) => features(server, 1)],
  tenfold: [10, (server) => features(server, 10)],
};
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS)) {
  const [scale, work] = PARTS[name];
  const folder = mkdtempSync(join(tmpdir(), 'mapek-http-'));
  let server;
  try {
    await fillHistory(join(folder, 'k.db'), 10_000 * scale);
    server = await serve(folder, scale);
    await work(server, folder);
  } finally {
    await server?.stop();
    rmSync(folder, { recursive: true });
  }
}
