import { InputError, quoted, type LogRecord, type ReadOptions } from 'mapek/plugin';
import type { LocaleFormat } from '../cells/locale.js';
import { parseQuantity, NO_UNITS, type Units } from '../cells/quantity.js';
import { parseTime } from '../cells/time.js';
import { orProblem } from '../lines.js';
import { MISSING } from './cell.js';
import { extraColumns } from './columns.js';
import { isTotal, type TableRow, type Table } from './table.js';

/** One record of a format whose columns have fixed names. A blank or missing cell gives nothing. */
export class NamedCells {
  constructor(
    private readonly cellOf: (name: string) => string | undefined,
    private readonly localeOf: (name: string) => LocaleFormat,
  ) {}

  text(name: string): string | undefined {
    const cell = this.cellOf(name);
    return cell === undefined || MISSING.test(cell) ? undefined : cell;
  }

  /** `factor` converts a number that has no unit. */
  amount(name: string, units: Units = NO_UNITS, factor = 1): number | undefined {
    return this.read(name, (text) => {
      if (/^\d+(\.0)?$/.test(text)) return Number(text) / (1 / factor);
      const value = parseQuantity(text.replace(/ ?%$/, ''), { units, factor, decimal: this.localeOf(name).decimal });
      if (value < 0) throw new InputError(`must be at least 0, not ${text}`);
      return value;
    });
  }

  time(name: string): number | undefined {
    return this.read(name, (text) => {
      const atS = parseTime(text, this.localeOf(name));
      if (atS === undefined && text !== '0') throw new InputError(`${quoted(text)} is not a time`);
      return atS;
    });
  }

  private read(name: string, parse: (text: string) => number | undefined): number | undefined {
    const text = this.text(name);
    try {
      return text === undefined ? undefined : parse(text);
    } catch (error) {
      throw error instanceof InputError ? new InputError(`${name}: ${error.message}`) : error;
    }
  }
}

/** Converts each row of such a table with `toRecord`, and applies the user's column rules. */
export async function* readKnownTable(
  table: Table,
  options: ReadOptions,
  toRecord: (cells: NamedCells, line: number) => LogRecord,
): AsyncGenerator<LogRecord[]> {
  const indexes = new Map<string, number>();
  const indexOf = (name: string): number => indexes.get(name) ?? indexes.set(name, table.columnOf(name)).get(name)!;
  const localeOf = (name: string): LocaleFormat => table.localeOf(indexOf(name));
  const addColumns = extraColumns(options);
  const convert = (row: TableRow): LogRecord => {
    if (isTotal(row)) return { leftOut: 'a row of totals' };
    if (row.problem) return { line: row.line, message: row.problem };
    const cellOf = (name: string): string | undefined => (indexOf(name) < 0 ? undefined : row.cells[indexOf(name)]);
    const record = orProblem(row.line, () => toRecord(new NamedCells(cellOf, localeOf), row.line));
    return 'status' in record ? addColumns(record, cellOf) : record;
  };
  for await (const rows of table.rows()) yield rows.map(convert);
}
