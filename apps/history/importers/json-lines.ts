import { errorMessage, InputError, readLines, type Value } from '../../../descriptors/index.js';
import { orProblem } from '../../../plugins/readers/index.js';
import { readCell, readJsonValue } from './cell.js';
import { columnsOf, type Column } from './columns.js';
import { RowReader } from './row.js';
import type { Entry, Reading } from './source.js';

const DEEPEST = 4;
const MAX_LAYOUTS = 1000;
/** Our own names for what a table has at its top. */
const RENAMED = new Map([
  ['key', 'runKey'],
  ['configuration.resource', 'resource'],
]);

/** A string, to be passed over; the NaN that Python writes for a missing number; or a comma before nothing. */
const SLIP = /("(?:[^"\\]|\\.)*"?)|(\bNaN\b)|,(?=\s*([}\]]|$))/g;

export const isJsonComment = (line: string): boolean => /^\s*(\/\/|#|```|$)/.test(line);

/** Each line is an object: an exported run, or one with the names that a table's columns may have. */
export async function* readJsonLines(reading: Reading): AsyncGenerator<Entry[]> {
  const reader = new RowReader(reading.rules);
  const layouts = new Map<string, Column[]>();
  const spelling = { ...reading, decimal: reading.decimal ?? '.' };
  let line = 0;

  const entryOf = (text: string): Entry => {
    const names: string[] = [];
    const values: (Value | null)[] = [];
    flatten(parse(text), '', 1, (name, value) => {
      names.push(name);
      values.push(value);
    });
    const layout = names.join('\n');
    if (layouts.size > MAX_LAYOUTS) layouts.clear();
    if (!layouts.has(layout)) layouts.set(layout, columnsOf(columnNames(names), reading));
    // A line with no number in it was made from a table, whose cells were all taken for text.
    const isTyped = values.some((value) => typeof value === 'number');
    return reader.entryOf(line, layouts.get(layout)!, (column) => {
      const value = values[column.index] ?? undefined;
      if (!isTyped && typeof value === 'string') return readCell(value, column, spelling);
      return value === undefined ? undefined : readJsonValue(value, column, spelling);
    });
  };
  for await (const lines of readLines(reading.file)) {
    yield lines.flatMap((text) => {
      line++;
      return isJsonComment(text) ? [] : orProblem(line, () => entryOf(text));
    });
  }
}

function columnNames(names: string[]): string[] {
  // Elsewhere than in an export, `key` may be anything.
  const isOurs = names.includes('endedAtS') || names.includes('configuration.resource');
  return isOurs ? names.map((name) => RENAMED.get(name) ?? name.replace(/^configuration\./, '')) : names;
}

function parse(text: string, isMended = false): object {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    const mended = isMended
      ? text
      : text.replace(SLIP, (_, string?: string, nan?: string) => string ?? (nan ? 'null' : ''));
    if (mended !== text) return parse(mended, true);
    throw new InputError(`this is not valid JSON: ${errorMessage(error).replace(/\p{Cc}/gu, ' ')}`);
  }
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value;
  throw new InputError('the line must hold one object');
}

function flatten(
  object: object,
  prefix: string,
  depth: number,
  add: (name: string, value: Value | null) => void,
): void {
  for (const [key, value] of Object.entries(object) as [string, Value | object | null][]) {
    if (typeof value !== 'object' || value === null) add(prefix + key, value);
    else if (depth < DEEPEST && !Array.isArray(value)) flatten(value, `${prefix}${key}.`, depth + 1, add);
    else if (/^(parameters|input|config)\./.test(prefix)) throw new InputError(`${prefix}${key}: must be one value`);
  }
}
