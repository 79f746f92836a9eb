import { describe, expect, test } from 'vitest';
import { accountingLine, qacctRecord } from '../../support/grid-engine.js';
import { emptySite, imported } from '../../support/history.js';

const HEADER = 'JobID|JobName|Partition|State|Submit|Start|End|Elapsed|NNodes|NCPUS|ReqMem|MaxRSS\n';
const row = (id, name, state, { year = 2024, rss = '' } = {}) => {
  const times = ['10:00', '10:01', '10:06'].map((time) => `${year}-03-14T${time}:00`).join('|');
  return `${id}|${name}|short|${state}|${times}|00:05:00|2|16|1Gc|${rss}\n`;
};

describe('sacct', () => {
  test('gives a run for each job that says something of its application', async () => {
    const report = await imported(
      HEADER +
        row(1, 'align', 'TIMEOUT') +
        row('1.batch', 'batch', 'CANCELLED', { rss: '3G' }) +
        row(2, 'align', 'CANCELLED by 7') +
        row('3_[1-99]', 'align', 'PENDING') +
        row(4, 'mapek-0123456789ab-1', 'COMPLETED') +
        row(5, 'align', 'HIBERNATING'),
    );
    expect(report).toMatchObject({ format: 'sacct', imported: 1, skipped: 4, problems: [{ line: 7 }] });
    expect(report.leftOut).toEqual({ cancelled: 1, 'not finished': 1, 'run by mapek itself': 1 });
    expect(report.runs[0]).toMatchObject({
      application: 'align',
      resource: 'short',
      parameters: { nodes: 2, vcpus: 8, memoryGib: 8 },
      status: 'timeout',
      runtimeS: 300,
      waitS: 60,
      peakMemoryGib: 3,
    });
  });

  test("knows a job again in another zone and under other rules, but not in last year's id", async () => {
    const { load } = await emptySite();
    const text = HEADER + row(1, 'align', 'COMPLETED');
    await load(text);
    expect((await load(text, { timeZone: 'Asia/Tokyo', application: 'other' })).imported).toBe(0);
    expect((await load(HEADER + row(1, 'align', 'COMPLETED', { year: 2025 }))).imported).toBe(1);
  });

  test('with no header needs its fields', async () => {
    await expect(imported('1|a|COMPLETED|00:05\n')).rejects.toThrow('--fields');
    const { runs } = await imported('1|a|COMPLETED|00:05\n', { fields: ['JobID', 'JobName', 'State', 'Elapsed'] });
    expect(runs).toMatchObject([{ application: 'a', runtimeS: 5 }]);
  });

  test('in columns is refused, as its names are cut short', async () => {
    await expect(imported('JobID   JobName   State\n------- --------- -----\n')).rejects.toThrow('with -P');
  });

  test("is not taken for a site's own table of jobs", async () => {
    const { format, runs } = await imported('job_id,job_name,state,elapsed\n1,a,COMPLETED,90\n');
    expect([format, runs[0].runtimeS]).toEqual(['csv', 90]);
  });
});

test.each([
  ['qacct', qacctRecord()],
  ['accounting', accountingLine()],
])("Grid Engine's %s gives the run", async (format, text) => {
  const run = { application: 'align', resource: 'all.q', parameters: { vcpus: 4 }, endedAtS: 1710410760, waitS: 60 };
  expect(await imported(text)).toMatchObject({ format, runs: [{ ...run, runtimeS: 300, peakMemoryGib: 1.5 }] });
});

test('SWF gives runs on the calendar and the nodes of its header', async () => {
  const lines = [
    '; Computer: Test',
    '; UnixStartTime: 1000000000',
    '; MaxNodes: 8',
    '; MaxProcs: 32',
    '1 10 5 100 8 -1 262144 8 600 -1 1 3 1 7 1 -1 -1 -1',
    '2 20 0 600 1 -1 -1 1 600 -1 0 3 1 -1 1 -1 -1 -1',
    '3 30 0 9 1 -1 -1 1 600 -1 5 3 1 7 1 -1 -1 -1',
    '4 40 0',
  ];
  expect(await imported(lines.join('\n'))).toMatchObject({
    format: 'swf',
    leftOut: { cancelled: 1 },
    problems: [{ line: 8 }],
    runs: [
      { application: 'executable-7', parameters: { nodes: 2, vcpus: 4 }, endedAtS: 1000000115, peakMemoryGib: 1 },
      { application: 'user-3', resource: 'Test', status: 'timeout' },
    ],
  });
});

test('a format that the file does not have is an error', async () => {
  await expect(imported('app,runtime\na,1\n', { format: 'qacct' })).rejects.toThrow('nothing in the format qacct');
});

describe('bytes that are not UTF-8', () => {
  const text = [
    'JobID|JobName|State|Elapsed|WorkDir',
    '1|sort|COMPLETED|00:01:00|/home/zoë',
    '2|größe|COMPLETED|00:01:00|/tmp',
  ].join('\n');

  test('cost a log only the rows whose names hold them', async () => {
    expect(await imported(Buffer.from(text, 'latin1'))).toMatchObject({
      imported: 1,
      problems: [{ line: 3, message: expect.stringContaining('is not UTF-8 text') }],
    });
  });

  test('are named as the cause where a whole file is UTF-16', async () => {
    await expect(imported(Buffer.from(`\ufeff${text}`, 'utf16le'))).rejects.toThrow('save it as UTF-8');
  });
});

test('fields that fit no row are an error, not an empty import', async () => {
  const fields = ['JobID', 'State', 'Elapsed', 'JobName', 'User'];
  await expect(imported('1|COMPLETED|00:01:00\n', { fields })).rejects.toThrow('no row has the fields');
});
