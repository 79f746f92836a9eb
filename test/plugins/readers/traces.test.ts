import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { openTrace } from '../../../plugins/readers/index.js';
import { dataPath, hasData } from '../../support/data.js';
import { scratch } from '../../support/scratch.js';

async function readPath(path) {
  const trace = await openTrace(path);
  const [entries, warnings] = [[], []];
  for await (const batch of trace.entries((text) => warnings.push(text))) entries.push(...batch);
  return { format: trace.format, warnings, entries: entries.map((entry) => ({ ...entry, file: '', line: 0 })) };
}
const read = (text, name = 'trace') => readPath(join(scratch({ [name]: text }), name));

const swf = (number, submit, run, cores, fields = 18) =>
  [number, submit, 0, run, cores, -1, 1048576, ...Array(fields - 7).fill(-1)].join(' ');
const SAMPLES = {
  eucalyptus: 'START 10 i-a n1 2\nSTART 12.5 i-b n2 1\nSTOP 20 i-a\nSTOP 30 i-b\n',
  swf: `; Version: 2.2\n${swf(1, 0, 60.5, 2)}\n${swf(2, 5, 30, 1)}\n`,
  gwf: `# JobID SubmitTime\n${swf(1, 0, 60.5, 2, 29)}\n${swf(2, 5, 30, 1, 29)}\n`,
  csv: 'name,submitS,durationS,cores\na,0,60.5,2\nb,5,30,1\n',
  planetlab: '10\n0\n55\n',
  bitbrains: 'Timestamp [ms];\tCPU cores;\tCPU usage [%]\n1376314846;\t2;\t50\n1376315146;\t2;\t12.5\n',
};

it.each([',-,-,-', '----,-------,---------,-----'])('a table may have the row %s below its header', async (row) => {
  expect(await read(SAMPLES.csv.replace('\n', `\n${row}\n`))).toEqual(await read(SAMPLES.csv));
});

describe('an SWF file of many blocks', () => {
  const lines = Array.from({ length: 20_000 }, (_, i) => swf(i, i / 8, 0.1 * i, 1 + (i % 3)));

  it.each(['\n', '\r\n', '\r'])('gives each number exactly, with %j between lines', async (lineBreak) => {
    const { entries } = await read(lines.join(lineBreak), 'log.swf');
    expect(entries.length).toBe(lines.length);
    expect(entries.findIndex(({ atS, durationS }, i) => atS !== i / 8 || durationS !== 0.1 * i)).toBe(-1);
  });

  it('names the line that is malformed or too long', async () => {
    const withEnd = (last) => read([...lines, last].join('\r\n'), 'log.swf');
    await expect(withEnd(swf(1, 9999, '1.2.3', 1))).rejects.toThrow('log.swf:20001: the run time must be a number');
    await expect(withEnd('1 '.repeat(2 ** 20))).rejects.toThrow('log.swf:20001: the line is longer than the limit');
  });

  it('may have comments that are not UTF-8', async () => {
    const { entries } = await read(Buffer.from(`; Installation: Zürich\n${lines[1]}`, 'latin1'), 'log.swf');
    expect(entries.length).toBe(1);
  });
});

describe('a trace', () => {
  const job = { type: 'job', atS: 0, durationS: 60.5, cores: 2 };

  it.each([
    ['eucalyptus', { type: 'vm', name: 'i-a', atS: 10, cores: 2, recordedHost: 'n1' }],
    ['swf', { ...job, memoryGib: 2 }],
    ['gwf', { ...job, memoryGib: 2 }],
    ['csv', { ...job, name: 'a' }],
    ['planetlab', { type: 'vm', durationS: 900, load: { endsS: [300, 600, 900], values: [0.1, 0, 0.55] } }],
    ['bitbrains', { type: 'vm', cores: 2, load: { endsS: [300, 600], values: [0.5, 0.125] } }],
  ])('in %s is known by its content, however it was saved', async (format, first) => {
    const text = SAMPLES[format];
    const clean = await read(text);
    expect(clean).toMatchObject({ format, warnings: [] });
    expect(clean.entries[0]).toMatchObject(first);
    const saved = [
      `\uFEFF${text.replaceAll('\n', '\r\n')}`,
      text.replaceAll('\n', '\r'),
      text.trimEnd(),
      `\n${text.replaceAll('\n', ' \n\n')}`,
      `Our cluster in May\n\n${text}`,
    ];
    for (const variant of saved) expect(await read(variant)).toEqual(clean);
    expect((await read(gzipSync(text), 'trace.gz')).entries).toEqual(
      clean.entries.map((entry) => ({ ...entry, name: expect.any(entry.name.constructor) })),
    );
  });

  it.each([
    ['eucalyptus', SAMPLES.eucalyptus.replaceAll(' ', ',').replaceAll('ST', 'st')],
    ['eucalyptus', SAMPLES.eucalyptus.replaceAll(' ', ';').replace('12.5', '12,5')],
    ['swf', SAMPLES.swf.replace(/(?<=\d) /g, '\t')],
    ['csv', 'Name;Submit (s);Duration (s);CPUs\na;0;60,5;2\nb;5;30;1\n'],
    ['csv', 'job id\tsubmit\telapsed\tcores\na\t0\t0:01:00.5\t2\nb\t5\t0:00:30\t1\n'],
  ])('in %s may come from a spreadsheet: %j', async (format, text) => {
    expect(await read(text)).toEqual(await read(SAMPLES[format]));
  });

  it.each([
    ['START 1 a n 1\nSTOP 2 b\n', /:2: STOP of "b", which has no START/],
    ['START 1 a n 1\nSTART 2 a n 1\n', /:2: START of "a", which has run since line 1/],
    ['START 5 a n 1\nSTOP 2 a\n', /:2: the trace is not sorted by time/],
    ['START 5 a n 1\nSTART 6 b', /:2: .*cut off/],
    ['START 5 a n many\n', /:1: the cores must be a number above 0/],
    [`${swf(1, 9, 1, 1)}\n${swf(2, 3, 1, 1)}\n`, /:2: the trace is not sorted/],
    [`${swf(1, 0, 1, 1)}\n2 5 0 30`, /:2: expected 18 fields, not 4/],
    [`${swf(1, 0, 1, 1)}\n${swf(2, 1, 'NaN', 1)}\n`, /:2: the run time must be a number/],
    ['submitS,durationS\n0,5\n1,soon\n', /:3: "durationS" must be a number/],
    ['submitS,durationS,cores\n0,5,1\n1,5', /:3: /],
    ['id,submitS,durationS,after\na,0,5,b\n', /:2: it depends on "b"/],
    ['submit,duration\n45366.4166667,5\n', /:2: .*a spreadsheet's number for a day/],
    ['10\n120\n', /:2: expected a CPU percentage/],
    ['', /empty|no /],
    [gzipSync(SAMPLES.swf).subarray(0, 40), /gzip archive is cut off/],
  ])('that is at fault is refused with the line and the cause (%#)', async (text, message) => {
    await expect(read(text, typeof text === 'string' ? 'trace' : 'trace.gz')).rejects.toThrow(message);
  });

  it('of two columns is no list of percentages with decimal commas', async () => {
    expect((await read('submitS,durationS\n0,10\n1,20\n')).entries[1]).toMatchObject({ atS: 1, durationS: 20 });
  });

  it('warns of VMs that never stop and of jobs that it leaves out', async () => {
    expect((await read('START 1 a n 1\n')).warnings[0]).toContain('may be cut off');
    expect((await read(`${swf(1, 0, 1, 1)}\n${swf(2, 3, -1, 1)}\n`)).warnings[0]).toContain('left out 1 of the jobs');
  });
});

it.runIf(hasData('the public traces')).each([
  ['swf/NASA-iPSC-1993-3.1-cln.swf.gz', 'swf', 18_239],
  ['gwf/opendc-small.gwf', 'gwf', 70],
  ['planetlab/20110303', 'planetlab', 1052],
  ['bitbrains', 'bitbrains', 1],
])('the public trace %s is read whole', async (path, format, count) => {
  const trace = await readPath(dataPath('traces', path));
  expect([trace.format, trace.entries.length]).toEqual([format, count]);
});
