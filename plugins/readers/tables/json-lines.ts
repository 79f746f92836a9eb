import { LRUCache } from 'lru-cache';
import { InputError, type LogRecord, type Reader, type ReadOptions, type Value } from 'mapek/plugin';
import { isComment, isJsonLines, mapLines, parseJsonLine } from '../lines.js';
import { readCell, readJsonValue } from './cell.js';
import { resolveColumns } from './columns.js';
import type { Column } from './fields.js';
import { RowReader } from './row.js';

const MAX_DEPTH = 4;
/** The keys of an exported run that have other names as columns. */
const RENAMED = new Map([
  ['key', 'runKey'],
  ['configuration.resource', 'resource'],
]);

/** Each line is an object: an exported run, or one with the names that a table's columns may have. */
export const jsonLinesReader: Reader = { name: 'jsonl', recognises: (head) => isJsonLines(head), jobs: readJsonLines };

function readJsonLines(file: string, options: ReadOptions): AsyncIterable<LogRecord[]> {
  const reader = new RowReader(options.rules);
  const layouts = new LRUCache<string, Column[]>({
    max: 1000,
    memoMethod: (_, __, { context }) => resolveColumns(columnNames(context as string[]), options),
  });
  const locale = { ...options, decimal: options.decimal ?? '.' };
  let [lastNames, columns]: [string[], Column[]] = [[], []];

  const toRecord = (text: string, line: number): LogRecord | undefined => {
    if (isComment(text)) return undefined;
    const names: string[] = [];
    const values: (Value | null)[] = [];
    flatten(parseJsonLine(text), '', 1, names, values);
    if (names.length !== lastNames.length || names.some((name, i) => name !== lastNames[i])) {
      columns = layouts.memo(names.join('\n'), { context: names });
      lastNames = names;
    }
    // A line with no number in it was converted from a table, with every cell as text.
    const isTyped = values.some((value) => typeof value === 'number');
    return reader.read(line, columns, (column) => {
      const value = values[column.index] ?? undefined;
      if (!isTyped && typeof value === 'string') return readCell(value, column, locale);
      return value === undefined ? undefined : readJsonValue(value, column, locale);
    });
  };
  return mapLines(file, toRecord, { fatal: true });
}

function columnNames(names: string[]): string[] {
  // Outside an export, `key` may mean anything.
  const isExport = names.includes('endedAtS') || names.includes('configuration.resource');
  return isExport ? names.map((name) => RENAMED.get(name) ?? name.replace(/^configuration\./, '')) : names;
}

function flatten(object: object, prefix: string, depth: number, names: string[], values: (Value | null)[]): void {
  for (const key in object) {
    const value = (object as Record<string, Value | object | null>)[key]!;
    if (typeof value !== 'object' || value === null) {
      names.push(prefix + key);
      values.push(value);
    } else if (depth < MAX_DEPTH && !Array.isArray(value)) flatten(value, `${prefix}${key}.`, depth + 1, names, values);
    else if (/^(parameters|input|config)\./.test(prefix)) throw new InputError(`${prefix}${key}: must be one value`);
  }
}
