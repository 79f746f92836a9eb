import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { hadoop } from 'mapek/hadoop';
import { expect, test } from 'vitest';
import { readSiteFiles } from '../../plugins/launchers/hadoop/site-files.js';
import { hadoopStandIn } from '../support/hadoop-stand-in.js';

const PATIENTLY = { timeout: 20_000 };
const PARAMETERS = { nodes: 2, mapSlots: 2, reduceSlots: 1, mapMemoryGib: 3, reduceMemoryGib: 5 };

function launch(job, { startCluster = true, attempt = 1, files } = {}) {
  const { home, env, program } = hadoopStandIn(job, files);
  const { wrap } = hadoop({ program, startCluster }).launchers[0];
  const [shell, ...args] = wrap(['a.jar', "it's $HOME"], {}, PARAMETERS, { jobId: 'j', attempt, part: 0 });
  const child = spawn(shell, args, { env, cwd: home });
  const lines = (name) =>
    existsSync(join(home, name)) ? readFileSync(join(home, name), 'utf8').trim().split('\n') : [];
  const isLive = (pid) => existsSync(`/proc/${pid}`) && !readFileSync(`/proc/${pid}/stat`, 'utf8').includes(') Z ');
  return {
    home,
    child,
    lines,
    errors: text(child.stderr),
    code: once(child, 'exit').then(([code]) => code),
    daemons: () => lines('daemons').filter(isLive),
    isRunning: () => lines('calls').some((line) => line.startsWith('hadoop jar')),
  };
}

test('a YARN cluster is started on every node with room for its slots, runs the job, and is gone when that ends', async () => {
  const run = launch('echo "$HADOOP_CONF_DIR" >seen; exit 3');
  expect(await run.code, await run.errors).toBe(3);
  expect(run.lines('calls').at(-1)).toMatch(/^hadoop jar a.jar .*map.limit=4 .*map.memory.mb=3072 .* it's \$HOME$/);
  expect([run.lines('daemons').length, run.daemons(), existsSync(run.lines('seen')[0])]).toEqual([3, [], false]);

  const settings = async (node) =>
    Object.fromEntries([...(await readSiteFiles(join(run.home, node)))].map(([name, { value }]) => [name, value]));
  const [first, second] = [await settings('conf-1'), await settings('conf-0')];
  expect(second).toMatchObject({
    'yarn.nodemanager.hostname': '127.0.0.2',
    'yarn.nodemanager.resource.memory-mb': '6144',
    'yarn.nodemanager.resource.cpu-vcores': '2',
    'yarn.resourcemanager.resource-tracker.address': first['yarn.resourcemanager.resource-tracker.address'],
    'mapreduce.application.classpath': '/opt/a&b/*,/opt/c',
  });
  expect(first).toMatchObject({
    'yarn.nodemanager.resource.memory-mb': '7168',
    'yarn.nodemanager.resource.cpu-vcores': '3',
  });
});

test.each(['SIGTERM', 'SIGKILL'])('after %s to the first node, no daemon is left on any', async (signal) => {
  const run = launch('exec sleep 2');
  await expect.poll(run.isRunning, PATIENTLY).toBe(true);
  run.child.kill(signal);
  await expect.poll(run.daemons, PATIENTLY).toEqual([]);
});

test('a daemon that ends fails the part with its log', async () => {
  const run = launch('true', { files: { broken: '' } });
  expect(await run.code).toBe(1);
  expect(await run.errors).toContain('no space for local-dirs');
  expect([run.isRunning(), run.daemons()]).toEqual([false, []]);
});

test("on a shared cluster, stopping a part kills its application, and a retry first kills the last attempt's", async () => {
  const job = 'echo "Submitted application application_7_0002" >stderr; exec sleep 600';
  const files = { 'tagged-mapek-j-0': 'Application-Id\napplication_7_0001 count MAPREDUCE ada RUNNING' };
  const run = launch(job, { startCluster: false, attempt: 2, files });
  await expect.poll(() => run.lines('stderr'), PATIENTLY).toHaveLength(1);
  run.child.kill();
  expect(await run.code).toBe(143);
  expect(run.lines('calls').slice(0, 4)).toEqual([
    'application -list -appTags mapek-j-0',
    'application -kill application_7_0001',
    expect.stringContaining('-D mapreduce.job.tags=mapek-j-0'),
    'application -kill application_7_0002',
  ]);
});
