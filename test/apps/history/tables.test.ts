import { execFileSync } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { importHistory } from 'mapek';
import { describe, expect, test } from 'vitest';
import { dataPath, hasData } from '../../support/data.js';
import { emptySite, imported } from '../../support/history.js';
import { scratch } from '../../support/scratch.js';

const HEADER = 'application,input.dataMb,config.codec,resource,nodes,pricePerHour,runtimeS,status,endedAt\n';
const ROW = 'grep,1500,lz4,c4.large,2,0.4,1800,succeeded,2024-03-14T10:00:00Z\n';
const RUN = {
  application: 'grep',
  resource: 'c4.large',
  parameters: { dataMb: 1500, codec: 'lz4', nodes: 2, pricePerHour: 0.4 },
  runtimeS: 1800,
  status: 'succeeded',
  endedAtS: 1710410400,
  cost: 0.4,
};

describe('CSV', () => {
  test.each([
    ['as documented', HEADER + ROW],
    [
      'from a German spreadsheet',
      '\ufeffLäufe;;\r\n\r\nApp;Input Data MB;Config codec;Instance type;Nodes;Price per hour;Runtime (min);State;End\r\n' +
        'grep;1.500;lz4;c4.large;2;0,40 €;30;OK;14.03.2024 10:00\r\nTotal;1.500;;;2;;30;;\r\n',
    ],
    ['with a row of units', `${HEADER.replace('runtimeS', 'elapsed')},MB,,,,$/h,[h],,\n${ROW.replace('1800', '0.5')}`],
    ['with a clock for a runtime', HEADER + ROW.replace('1800', '0:30:00')],
    [
      'with a start in place of a runtime',
      HEADER.replace('runtimeS', 'start') + ROW.replace('1800', '2024-03-14 9:30'),
    ],
  ])('%s gives the same run, and adds nothing to the clean file', async (_, text) => {
    const { load, runs } = await emptySite();
    expect(await load(text)).toMatchObject({ format: 'csv', imported: 1, bad: 0 });
    expect(await runs()).toMatchObject([RUN]);
    expect(await load(HEADER + ROW)).toMatchObject({ imported: 0, skipped: 1, duplicates: 1 });
  });

  test('keeps true repeats, and of a file that has grown adds only the new rows', async () => {
    const { load } = await emptySite();
    const rows = (count) => `application,runtimeS\n${'sort,10\n'.repeat(count)}`;
    expect(await load(rows(3))).toMatchObject({ imported: 3, skipped: 0 });
    expect(await load(rows(3))).toMatchObject({ imported: 0, skipped: 3 });
    expect(await load(gzipSync(rows(4500)), { name: 'runs.csv.gz' })).toMatchObject({ imported: 4497, skipped: 3 });
  });

  test('reports each bad row by its line and keeps the others', async () => {
    const rows = [
      'a,2,soon,ok',
      'a,0,5,ok',
      'a,2,-5,ok',
      'a,2,5,sucseeded',
      ',2,5,ok',
      'a,2',
      'a,2,12:30,ok',
      'a,2,5,',
    ];
    const report = await imported(['app,nodes,runtime,status', ...rows, 'a,2,5,ok', 'a,2,5,CANCELLED'].join('\n'));
    expect(report).toMatchObject({ imported: 1, skipped: 9, bad: 8, leftOut: { cancelled: 1 } });
    expect(report.problems.map(({ line, message }) => `${line} ${message}`)).toEqual([
      '2 runtime: "soon" is not a number',
      '3 nodes: must be a whole number of at least 1, not 0',
      '4 runtime: must be at least 0, not -5',
      '5 the status "sucseeded" is unknown (rules can map it); did you mean "succeeded"?',
      '6 the application is missing',
      '7 the row has 2 cells, but the header has 4',
      '8 runtime: "12:30" may start with hours or minutes; write H:MM:SS',
      '9 the status is missing',
    ]);
  });

  test('leaves out a column that is in doubt, and says so', async () => {
    const { columns, runs } = await imported('app,nodes,cores,size,runtime,memory_mb\na,2,8,5,10,2048\n');
    expect(columns).toMatchObject({ cores: 'ignore', size: 'ignore', memory_mb: 'memoryGib' });
    expect(runs[0].parameters).toEqual({ nodes: 2, memoryGib: 2 });
  });

  test('spells a parameter in capitals as the history does', async () => {
    const { load, runs } = await emptySite();
    await load('app,input.lineLength,runtime\na,80,1\n');
    await load('APP,INPUT.LINELENGTH,RUNTIME\na,90,1\n');
    expect((await runs())[1].parameters).toEqual({ lineLength: 90 });
  });

  test.each([
    ['app,nodes\na,1\n', 'found no header row with a runtime'],
    ['nodes,runtime\n1,1\n', 'no column gives the application'],
    ['app,runtime_s,runtime_h\na,1,1\n', 'both give runtimeS'],
    ['app,runtime,memory\na,1,16\n', '16 has no unit'],
    ['app,runtime,end\na,1,01/02/2024\n', 'day or the month first'],
    ['app,runtime,input.__proto__\na,1,1\n', 'cannot be the name'],
    ['[\n{"application": "a"}\n]', 'one JSON document'],
    ['', 'the file is empty'],
  ])('%j is refused with its cause', (text, cause) => expect(imported(text)).rejects.toThrow(cause));

  test('a dry run stores nothing', async () => {
    expect(await imported(HEADER + ROW, { dryRun: true })).toMatchObject({ imported: 1, runs: [] });
  });
});

describe('rules', () => {
  const table = 'Task,Took,Box,Verdict\nblast_nr_12,2,big-1,green\ntest_1,1,big-2,green\nother,3,small,red\n';
  const rules = {
    columns: { task: 'application', Took: { to: 'runtimeS', unit: 'min' }, Box: 'resource', Verdict: 'status' },
    statuses: { green: 'succeeded', red: 'failed' },
    applications: [
      { match: 'test.*', skip: true },
      { match: '(?<tool>blast)_(?<database>[a-z]+)_(?<queries>\\d+)', name: '$<tool>' },
    ],
    resources: [{ match: 'big-\\d', name: 'big', parameters: { pricePerHour: 30 } }],
  };
  const xml = `<import-rules>
    <columns>
      <column name="Task">application</column><column name="Took" to="runtimeS" unit="min"/>
      <column name="Box">resource</column><column name="Verdict">status</column>
    </columns>
    <statuses><status name="green">succeeded</status><status name="red">failed</status></statuses>
    <applications>
      <application match="test.*" skip="true"/>
      <application match="blast_(?&lt;database>[a-z]+)_(?&lt;queries>\\d+)" name="blast"/>
    </applications>
    <resources>
      <resource match="big-\\d" name="big"><parameters><parameter name="pricePerHour">30</parameter></parameters></resource>
    </resources>
  </import-rules>`;

  test.each([
    ['rules.json', rules],
    ['rules.xml', xml],
  ])('in %s map columns, statuses and names', async (name, content) => {
    const { runs, leftOut } = await imported(table, { rules: join(scratch({ [name]: content }), name) });
    expect(leftOut).toEqual({ 'skipped by a rule': 1 });
    expect(runs).toMatchObject([
      { application: 'blast', resource: 'big', runtimeS: 120, cost: 1 },
      { application: 'other', resource: 'small', status: 'failed' },
    ]);
    expect(runs[0].parameters).toEqual({ database: 'nr', queries: 12, pricePerHour: 30 });
  });

  test.each([
    [{ columns: { Took: 'runtime' } }, 'did you mean "runtimeS"'],
    [{ columns: { Took: { to: 'runtimeS', unit: 'kg' } } }, 'the unit "kg"'],
    [{ applications: [{ match: '(' }] }, 'applications[0].match: Invalid regular expression'],
  ])('%j are refused', (given, cause) => expect(imported(table, { rules: given })).rejects.toThrow(cause));
});

test('JSON Lines may be flat or nested, and keep the types of their values', async () => {
  const lines = [
    '{"app":"a","runtime_ms":1500,"input":{"size":"8"},"key":"x"}',
    '{"app":"a","runtime_ms":1500,"input":{"size":9},"key":"x"}',
    '{"app":',
    '{"application":"a","configuration":{"resource":"r","parameters":{"nodes":2}},"runtimeS":3}',
  ];
  const { runs, problems } = await imported(lines.join('\n'));
  expect(runs.map(({ parameters }) => parameters)).toEqual([{ size: '8' }, { size: 9 }, { nodes: 2 }]);
  expect([runs[0].runtimeS, runs[2].resource, problems[0].line]).toEqual([1.5, 'r', 3]);
});

test('JSON Lines may hold comments, trailing commas, NaN and nothing but text', async () => {
  const lines = [
    '// exported on Monday',
    '{"app":"a","runtimeS":1,"input":{"size":NaN,"note":"NaN,}",},},',
    '{"app":"a","runtimeS":"2","input":{"size":"12.5","note":"n/a"}}',
  ];
  const { runs, bad } = await imported(lines.join('\r\n'));
  expect([bad, ...runs.map(({ parameters }) => parameters)]).toEqual([0, { note: 'NaN,}' }, { size: 12.5 }]);
});

test('a pipe, which can be read only once, loses no row', async () => {
  const { history } = await emptySite();
  const pipe = join(scratch(), 'pipe');
  execFileSync('mkfifo', [pipe]);
  const send = async (text) => (await Promise.all([importHistory(history, pipe), writeFile(pipe, text)]))[0];
  expect(await send(HEADER + ROW.repeat(2000))).toMatchObject({ imported: 2000, skipped: 0 });
  await expect(send('nothing here')).rejects.toThrow(`${pipe}:1: found no header row`);
});

test.runIf(hasData('importing public runs'))('every repeat in a public data set is kept', async () => {
  const { history } = await emptySite();
  expect(await importHistory(history, dataPath('runs/c3o.csv'))).toMatchObject({ imported: 4650, skipped: 0 });
});

test("the example's rules fit its table", async () => {
  const { history, runs } = await emptySite();
  const report = await importHistory(history, 'examples/history/runs.csv', { rules: 'examples/history/rules.json' });
  expect(report).toMatchObject({ imported: 6, bad: 0, leftOut: { 'skipped by a rule': 1 } });
  expect((await runs())[0]).toMatchObject({
    application: 'blast',
    resource: 'cluster',
    runtimeS: 7110,
    parameters: { database: 'nr', readsMillions: 40, nodes: 2, vcpus: 32 },
  });
});
