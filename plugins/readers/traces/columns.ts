import { InputError, LATEST_S, quoted } from 'mapek/plugin';
import { parseNumber } from '../cells/number.js';
import { parseQuantity, SECONDS } from '../cells/quantity.js';
import { parseTime } from '../cells/time.js';
import type { TableRow, Table } from '../tables/table.js';

const CLOCK = /^(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$/;

/** Reads the cells of a trace's table, where one bad row fails the whole file. A missing column is -1. */
export class TraceCellReader {
  constructor(
    private readonly file: string,
    private readonly table: Table,
  ) {}

  check(row: TableRow): void {
    if (row.problem) this.fail(row, `${row.problem}; it is malformed or cut off`);
  }

  fail({ line }: TableRow, message: string): never {
    throw new InputError({ file: this.file, line, message });
  }

  text(row: TableRow, column: number): string | undefined {
    return (column >= 0 && row.cells[column]) || undefined;
  }

  /** A number from 0 to `max`. */
  amount(row: TableRow, column: number, max = LATEST_S): number | undefined {
    return this.#read(row, column, `a number from 0 to ${max}`, (text) => {
      const value = this.#number(text, column);
      return value !== undefined && value <= max ? value : undefined;
    });
  }

  /** Seconds, `1-02:00:00` or `1h 30m`. */
  duration(row: TableRow, column: number): number | undefined {
    const text = this.text(row, column) ?? '';
    if (!/^\d.*[:a-z]/i.test(text)) return this.amount(row, column);
    const scale = { units: SECONDS, factor: 1, decimal: this.table.localeOf(column).decimal };
    return this.#read(row, column, 'a duration', () => parseQuantity(text, scale));
  }

  /** Seconds since any start, a date, or Unix time in milliseconds. */
  time(row: TableRow, column: number): number | undefined {
    if (CLOCK.test(this.text(row, column) ?? '')) return this.duration(row, column);
    return this.#read(row, column, 'a time in seconds or a date', (text) => {
      const seconds = this.#number(text, column);
      if (seconds !== undefined && seconds <= LATEST_S) return seconds;
      return parseTime(`${seconds ?? text}`, this.table.localeOf(column));
    });
  }

  required<T>(row: TableRow, column: number, value: T | undefined): T {
    return value ?? this.fail(row, `${quoted(this.table.header.cells[column]!)} is empty`);
  }

  #number(text: string, column: number): number | undefined {
    return parseNumber(text, this.table.localeOf(column).decimal);
  }

  #read(
    row: TableRow,
    column: number,
    wanted: string,
    parse: (text: string) => number | undefined,
  ): number | undefined {
    const text = this.text(row, column);
    if (text === undefined) return undefined;
    let value;
    try {
      value = parse(text);
    } catch (error) {
      if (error instanceof InputError) this.fail(row, error.message);
      throw error;
    }
    if (value !== undefined && value >= 0) return value;
    return this.fail(row, `${quoted(this.table.header.cells[column]!)} must be ${wanted}, not ${quoted(text)}`);
  }
}
