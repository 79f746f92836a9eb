import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parseSacct, slurmLimit, slurmSeconds, slurmState } from '../../../plugins/readers/index.js';
import { dataPath, hasData } from '../../support/data.js';

const jobsIn = (...lines) => parseSacct(lines.join('\n')).jobs;

test.each([
  ['CANCELLED by 1001', 'cancelled'],
  ['OUT_OF_ME+', 'out-of-memory'],
  ['NODE_FAIL', 'lost'],
  ['PD', 'queued'],
  ['HIBERNATING', 'unknown'],
])('the state %s is %s', (text, state) => expect(slurmState(text)).toBe(state));

test.each([
  ['10', 600],
  ['4:00', 240],
  ['2-12', 216000],
  ['3-00:00', 259200],
  ['1-02:03:04', 93784],
  ['09:28.5', 568.5],
  ['UNLIMITED', Infinity],
  ['infinite', Infinity],
  ['Partition_Limit', undefined],
  ['', undefined],
])('the limit "%s" is %s s', (text, seconds) => expect(slurmSeconds(text)).toBe(seconds));

test('a limit is written rounded up, in full and never as 0', () => {
  expect([8030.75, 0, 93784].map(slurmLimit)).toEqual(['0-02:13:51', '0-00:00:01', '1-02:03:04']);
});

describe('sacct', () => {
  test('gives one job for each element of an array and none for a step', () => {
    const jobs = jobsIn('JobID|JobIDRaw|State', '9_4|13|COMPLETED', '9_4.0|13.0|FAILED', '20_[7-99%4]|20|PENDING');
    expect(jobs).toHaveLength(94);
    expect(jobs[0]).toMatchObject({ id: '9', task: 4, state: 'succeeded' });
    expect(jobs[0].field('JobIDRaw')).toBe('13');
    expect(jobs.at(-1)).toMatchObject({ id: '20', task: 99, state: 'queued' });
  });

  test('takes the state from the job and the peak memory from its steps', () => {
    const rows = ['1|TIMEOUT|', '1.batch|CANCELLED|1.50T', '1.0|COMPLETED|20K', '11|FAILED|', '1.1|FAILED|2T'];
    expect(jobsIn('JobID|State|MaxRSS', ...rows)).toMatchObject([
      { state: 'timeout', peakMemoryGib: 1536 },
      { state: 'failed', peakMemoryGib: undefined },
    ]);
  });

  test('counts every task of a node towards its peak', () => {
    const [job] = jobsIn('JobID|State|NNodes|NTasks|MaxRSS', '1|COMPLETED|2||', '1.0|COMPLETED|2|8|1G');
    expect(job.peakMemoryGib).toBe(4);
  });

  test.each([
    ['4000Mc', 15.625],
    ['1Gn', 1],
    ['8G', 4],
    ['2147484672Mn', 4],
    ['0n', undefined],
  ])('reads the request %s of 8 CPUs on 2 nodes as %s GiB a node', (request, gib) => {
    expect(jobsIn('JobID|State|NNodes|NCPUS|ReqMem', `1|COMPLETED|2|8|${request}`)[0].memoryGib).toBe(gib);
  });

  test('lets a strange state or a broken row affect that job alone', () => {
    const text = 'Welcome!\nJobID|State|Elapsed\n1|HIBERNATING|00:01\n2|FAILED\n3|FAILED|soon\n4|COMPLETED|00:02\n';
    const { jobs, problems } = parseSacct(text);
    expect(jobs.map(({ state }) => state)).toEqual(['unknown', 'succeeded']);
    expect(problems.map(({ line }) => line)).toEqual([4, 5]);
  });

  test('keeps a separator that is part of a name', () => {
    expect(jobsIn('JobID|JobName|State|Comment', '1|a|b|COMPLETED|')[0].name).toBe('a|b');
    expect(jobsIn('JobID|JobName|State|Comment', '1|a|COMPLETED|x|y')[0].field('Comment')).toBe('x|y');
  });

  test('needs no header if it is told the fields', () => {
    const { jobs } = parseSacct('banner\n7|FAILED|0:9|\n', { fields: ['JobID', 'State%30', 'ExitCode'] });
    expect(jobs).toMatchObject([{ id: '7', state: 'failed', exitCode: 137 }]);
  });
});

describe.runIf(hasData('captured sacct output'))('captured sacct output', () => {
  const read = (name, options) => parseSacct(readFileSync(dataPath('schedulers/slurm', name), 'utf8'), options);

  test("in XDMoD's layout", () => {
    const { jobs, problems } = read('xdmod-sacct-history.txt');
    expect([jobs.length, problems.length]).toEqual([4285, 0]);
    expect(jobs[1]).toMatchObject({ state: 'timeout', runtimeS: 432026, nodes: 8, cpus: 64, memoryGib: 7.8125 });
  });

  test('of 51 columns', () => {
    const { jobs } = read('slurm2sql-sacct-wide.txt');
    expect(jobs.map((job) => job.peakMemoryGib * 2 ** 20)).toEqual([231092, 1092]);
  });

  test('with a separator of three characters', () => {
    const fields = ',AllocCPUS,Elapsed,JobID,JobIDRaw,MaxRSS,NNodes,NTasks,ReqMem,State,TotalCPU'.split(',');
    const { jobs } = read('reportseff-sacct-array.txt', { fields });
    expect(jobs.map(({ task, state }) => `${task} ${state}`)).toEqual(['421 succeeded', '431 queued']);
  });
});
