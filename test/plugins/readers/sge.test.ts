import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import * as sge from '../../../plugins/readers/index.js';
import { dataPath, hasData } from '../../support/data.js';
import { accountingLine, qacctRecord } from '../../support/grid-engine.js';

const jobOf = (fields) => sge.parseQacct(qacctRecord(fields)).jobs[0];

test('limits and sizes are read and written with their units', () => {
  expect(['90', '1:30:00', '1::', 'INFINITY', ''].map(sge.sgeSeconds)).toEqual([90, 5400, 3600, Infinity, undefined]);
  expect([8030.75, 0, 360000].map(sge.sgeLimit)).toEqual(['02:13:51', '00:00:01', '100:00:00']);
  expect(['512M', '1.5GB', '1g', '-'].map(sge.sgeGib)).toEqual([0.5, 1.5, 1e9 / 2 ** 30, undefined]);
  expect(sge.sgeMemory(16, 4)).toBe('4096M');
});

test('a job in error has failed, though it is still queued', () => {
  expect(['Eqw', 'hqw', 'dr', 'x'].map(sge.sgeState)).toEqual(['failed', 'queued', 'running', 'unknown']);
});

describe('qacct', () => {
  test('gives times, usage and the request over all slots', () => {
    expect(jobOf({ category: '-l h_rt=600,h_vmem=2G' })).toMatchObject({
      id: '7',
      state: 'succeeded',
      endedAtS: Date.UTC(2024, 2, 14, 10, 6) / 1000,
      runtimeS: 300,
      limitS: 600,
      memoryGib: 8,
      peakMemoryGib: 1.5,
    });
  });

  test('counts a job that could not start as failed, whatever its exit status', () => {
    expect(jobOf({ failed: '27  : searching requested shell', start_time: '-/-' })).toMatchObject({
      state: 'failed',
      reason: 'failed 27 : searching requested shell',
      startedAtS: undefined,
    });
  });

  test.each([
    [{ exit_status: 3 }, 'failed'],
    [{ failed: 37, exit_status: '137 (Killed)' }, 'timeout'],
    [{ failed: 100, exit_status: 137 }, 'cancelled'],
    [{ failed: 100, exit_status: 139 }, 'failed'],
    [{ failed: 100, exit_status: 137, category: '-l h_rt=300' }, 'timeout'],
    [{ failed: 37, exit_status: 137, category: '-l h_vmem=384M' }, 'out-of-memory'],
    [{ failed: 25, exit_status: 99 }, 'lost'],
  ])('reads %j as %s', (fields, state) => expect(jobOf(fields).state).toBe(state));

  test('reports a record that is cut off, and leaves out the tasks of a parallel job', () => {
    const text = qacctRecord({ pe_taskid: '1.node2' }) + qacctRecord() + qacctRecord().slice(0, 190);
    const problems = [{ message: 'the record has no failed' }];
    expect(sge.parseQacct(text)).toMatchObject({ jobs: [{ id: '7' }], problems });
  });
});

test('the accounting file may have colons in a request', () => {
  const { jobs, problems } = sge.parseAccounting(`# Version\n${accountingLine('-l h_rt=1:00:00')}\nall.q:cut\n`);
  expect(jobs).toMatchObject([{ id: '7', limitS: 3600, runtimeS: 300, peakMemoryGib: 1.5 }]);
  expect(problems).toMatchObject([{ line: 3 }]);
});

test.runIf(hasData('captured Grid Engine accounts'))('captured accounts are read whole', () => {
  const read = (name) => readFileSync(dataPath('schedulers/sge', name), 'utf8');
  const { jobs, problems } = sge.parseAccounting(read('wynton-accounting'));
  expect([jobs.length, problems.length]).toEqual([1000, 0]);
  expect(jobs.filter(({ state }) => state === 'succeeded')).toHaveLength(809);
  expect(sge.parseQacct(read('ocs-qacct-array.txt')).jobs.map(({ task }) => task)).toEqual([97, 99]);
});
