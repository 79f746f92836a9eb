import { readFileSync } from 'node:fs';
import { RefusedError } from 'mapek';
import { sge } from 'mapek/sge';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { parseQstat } from '../../../../plugins/backends/sge/qstat.js';
import { dataPath, hasData } from '../../../support/data.js';
import { fakeCluster, partsOf, started } from '../../../support/fake-cluster.js';

const listing = (...jobs) =>
  `A banner\n<?xml version='1.0'?><job_info><job_info>${jobs.join('')}</job_info></job_info>`;
const job = (state, more = '') =>
  `<job_list><JB_job_number>9</JB_job_number><JB_name>t</JB_name><state>${state}</state>${more}</job_list>`;
const record = (failed, exitStatus) =>
  `qname all.q\njobname t\njobnumber 9\ntaskid undefined\nfailed ${failed}\nexit_status ${exitStatus}\nru_wallclock 5s\nmaxvmem 2.000GB\n`;

function setUp(complexes = '') {
  const cluster = fakeCluster();
  cluster.says('qsub', 'Project 12 is charged\n9.1-3:1\n');
  cluster.says('qstat', listing());
  cluster.says('qacct', 'error: job id 9 not found', 1);
  cluster.says('qconf', complexes);
  return { cluster, backend: sge(cluster.options).backends[0] };
}

function pausedTime() {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => vi.useRealTimers());
  return (seconds) => vi.advanceTimersByTime(1000 * seconds);
}

test.each([
  ['YES', '4096M'],
  ['NO', '4096M'],
  ['JOB', '16384M'],
])('16 GiB over 4 slots, where the complex has consumable %s, is %s', async (consumable, request) => {
  const { cluster, backend } = setUp(`h_vmem h_vmem MEMORY <= YES ${consumable} 0 0`);
  await backend.start(cluster.order('t', { vcpus: 4, memoryGib: 16, timeLimitS: 8030.75 }));
  expect(cluster.calls('qsub')[0]).toContain(`-l h_rt=02:13:51,h_vmem=${request} -pe smp 4 `);
});

test('GPUs that cannot be shared among the slots are refused, not rounded', async () => {
  const { cluster, backend } = setUp('gpu gpu INT <= YES YES 0 0');
  await expect(backend.start(cluster.order('t', { vcpus: 4, gpus: 1 }))).rejects.toThrow(RefusedError);
});

test('tasks count from 1, whatever the numbers of the parts', async () => {
  const { cluster, backend } = setUp();
  const parts = [0, 5, 6].map((index) => ({ index, command: ['true'], inputs: [] }));
  const attempt = await started(backend, cluster.order('t', { parts }));
  cluster.says('qstat', listing(job('r', '<tasks>1</tasks>'), job('qw', '<tasks>2-3:1</tasks>')));
  expect(await partsOf(backend, attempt)).toMatchObject([
    { index: 0, status: 'running' },
    { index: 5, status: 'queued' },
    { index: 6, status: 'queued' },
  ]);
});

test('a job that is gone from qstat, and not in qacct for 20 s, is waited for', async () => {
  const [{ cluster, backend }, pass] = [setUp(), pausedTime()];
  const attempt = await started(backend, cluster.order('t'));
  cluster.run(attempt.order, '9');
  for (const seconds of [0, 20]) {
    pass(seconds);
    expect(await partsOf(backend, attempt)).toMatchObject([{ status: 'unknown' }]);
  }
  cluster.says('qacct', record(0, 0));
  expect(await partsOf(backend, attempt)).toMatchObject([{ status: 'succeeded', peakMemoryGib: 2 }]);
});

test('where no record ever comes, the outcome in the folder ends the job', async () => {
  const [{ cluster, backend }, pass] = [setUp(), pausedTime()];
  const attempt = await started(backend, cluster.order('t'));
  cluster.run(attempt.order, '9');
  await partsOf(backend, attempt);
  pass(91);
  expect(await partsOf(backend, attempt)).toMatchObject([{ status: 'succeeded' }]);
});

test('a record with failed 27 and exit status 0 is a failure, with its reason', async () => {
  const [{ cluster, backend }, pass] = [setUp(), pausedTime()];
  const attempt = await started(backend, cluster.order('t'));
  cluster.says('qacct', record('27 : searching requested shell', 0));
  await partsOf(backend, attempt);
  pass(91);
  expect(await partsOf(backend, attempt)).toMatchObject([
    { status: 'failed', reason: expect.stringContaining('searching requested shell') },
  ]);
});

test('a job that the scheduler killed at its limit timed out', async () => {
  const { cluster, backend } = setUp();
  const attempt = await started(backend, cluster.order('t', { timeLimitS: 4 }));
  cluster.says('qacct', record('37 : qmaster enforced h_rt, h_cpu, or h_vmem limit', 137));
  expect(await partsOf(backend, attempt)).toMatchObject([{ status: 'timeout', runtimeS: 4 }]);
});

test.each([listing(job('r')).slice(0, -20), '', '<unknown_jobs/>'])('the answer %j fails the poll', async (answer) => {
  const { cluster, backend } = setUp();
  const attempt = await started(backend, cluster.order('t'));
  cluster.says('qstat', answer);
  await expect(backend.poll([attempt])).rejects.toThrow(/qstat/);
});

describe.runIf(hasData("Grid Engine's captured output"))('captured output', () => {
  const read = (name) => parseQstat(readFileSync(dataPath('schedulers/sge', name), 'utf8'));

  test('a parallel job that is listed for each slot is one job', async () => {
    expect((await read('pcluster-qstat-jobs.xml')).filter(({ id }) => id === '96')).toMatchObject([
      { state: 'running', name: 'STDIN' },
    ]);
  });

  test('an empty queue has no job, and an ill-formed answer is not an empty queue', async () => {
    expect(await read('pcluster-qstat-empty.xml')).toEqual([]);
    await expect(read('ood-qstat_jr_missing.xml')).rejects.toThrow(/not well-formed/);
  });
});
