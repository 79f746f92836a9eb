import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseNumber, parseTime, readTable } from '../../../plugins/readers/index.js';
import { scratch } from '../../support/scratch.js';

const open = (text, options) =>
  readTable(join(scratch({ 't.csv': text }), 't.csv'), {
    isHeader: (names) => names.includes('sizemb'),
    expected: 'a size',
    ...options,
  });

async function rowsOf(table) {
  const rows = [];
  for await (const batch of table.rows()) rows.push(...batch);
  return rows;
}

async function column(text, parse, options) {
  const table = await open(text, options);
  const i = table.columnOf('sizeMb');
  return (await rowsOf(table)).map(({ cells }) => parse(cells[i], table.localeOf(i)));
}
const sizes = (text, options) => column(text, (cell, { decimal }) => parseNumber(cell, decimal), options);

describe('a table', () => {
  test.each([
    ['commas', 'name,sizeMb\n"a, b",1234.5\nc,2\n'],
    ['a byte-order mark and CRLF', '\ufeffsizeMb,name\r\n1234.5,a\r\n2,c'],
    ['semicolons and decimal commas', 'sep=;\nName;Size (MB)\na;1.234,5\nc;2\n;\n'],
    ['tabs and a title', 'Sizes, March\n\nNAME\tSIZE_MB\na\t1 234,5\n\n  \nc\t2\n'],
    ['spaces after separators', 'name, size mb\n"a", "1,234.5"\nc, 2\n'],
    ['a fence and a repeated header', '```csv\nname,sizeMb\na,1234.5\nname,sizeMb\nc,2,\n```\n'],
  ])('may have %s', async (_, text) => expect(await sizes(text)).toEqual([1234.5, 2]));

  test('counts the lines inside a quoted cell', async () => {
    expect(await rowsOf(await open('name,sizeMb\n"a\nb",1\n\nc,2\n'))).toEqual([
      { line: 2, cells: ['a\nb', '1'] },
      { line: 5, cells: ['c', '2'] },
    ]);
  });

  test('loses only the row that is ragged or has a stray quote', async () => {
    const rows = await rowsOf(await open('name,sizeMb\n"a,1\nb,2\nc,3,4\nd,5\n'));
    expect(rows.map(({ line, problem }) => [line, problem])).toEqual([
      [2, 'a quote is never closed'],
      [3, undefined],
      [4, 'the row has 3 cells, but the header has 2'],
      [5, undefined],
    ]);
  });

  test('settles a doubtful number by the other cells, however far down', async () => {
    expect(await sizes('name;sizeMb\na;1.234\nb;0,5\n')).toEqual([1234, 0.5]);
    expect(await sizes('name;sizeMb\na;1.234\nb;0.5\n')).toEqual([1.234, 0.5]);
    expect((await sizes(`name;sizeMb\n${'a;1,234\n'.repeat(9000)}b;0,5\n`))[0]).toBe(1.234);
  });

  test('asks where nothing settles a number or a date', async () => {
    await expect(sizes('name;sizeMb\na;1.234\n')).rejects.toThrow('may be 1.234 or 1234');
    expect(await sizes('name;sizeMb\na;1.234\n', { decimal: ',' })).toEqual([1234]);
    await expect(column('sizeMb\n01/02/2024\n', parseTime)).rejects.toThrow('day or the month first');
    expect((await column('sizeMb\n01/02/2024\n13/02/2024', parseTime))[0]).toBe(Date.UTC(2024, 1, 1) / 1000);
  });

  test('says what it found in place of the header', async () => {
    await expect(open('Title\na,b\n')).rejects.toThrow(/t.csv:2: found no header row with a size; this line has: a, b/);
    await expect(open('\n')).rejects.toThrow('the file is empty');
  });
});

describe('a time', () => {
  test.each([
    '2024-03-14T15:30:00Z',
    '2024-03-14 15:30',
    '2024-03-14T21:00:00+05:30',
    '2024-03-14 11:30:00 -0400',
    '2024/3/14 15:30:00 UTC',
    '14.03.2024 15:30',
    '14/03/24, 15:30',
    '3/14/2024 3:30 PM',
    'Thu Mar 14 15:30:00 2024',
    'Thu, 14 Mar 2024 15:30:00 GMT',
    'March 14, 2024 3:30 pm',
    '14-Mar-24 15:30',
    '20240314T153000Z',
    '1710430200',
    '1710430200000',
    '45365.6458333',
  ])('may be written %s', (text) => expect(parseTime(text)).toBe(1710430200));

  test.each(['2023-02-29T00:00:00', '2024-13-01', 'soon', '12', '2024-03-14 15:30 XYZ'])('is not %s', (text) =>
    expect(parseTime(text)).toBeUndefined(),
  );

  test('that names no zone is in the given one, on both sides of a change of the clocks', () => {
    const inBerlin = (text) => new Date(1000 * parseTime(text, { timeZone: 'Europe/Berlin' })).toISOString();
    expect(inBerlin('2024-03-31T01:30:00')).toBe('2024-03-31T00:30:00.000Z');
    expect(inBerlin('2024-03-31T03:30:00')).toBe('2024-03-31T01:30:00.000Z');
    expect(inBerlin('2024-03-31T03:30:00Z')).toBe('2024-03-31T03:30:00.000Z');
  });
});
