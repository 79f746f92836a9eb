import { InputError, quoted, type Value } from '../../../descriptors/index.js';
import { parseNumber, parseTime, type LocaleFormat } from '../../../plugins/readers/index.js';
import type { Column } from './columns.js';
import { parseQuantity, scaled } from './quantity.js';

const MISSING = /^(|-|NA|#?n\/a|nan|null)$/i;
const SPOILT = /^(#[A-Z/0]+[!?]|[-+]?inf(inity)?|(about|approx\.?|ca\.|[~<>]) ?[\d.,]+)$/i;
/** What a spreadsheet would run, or what we would read as something other than this text. */
const NOT_PLAIN = /^[\s=+\-@'#`＝＋－＠]|^[\d.,]+ ?[a-z]*$|^(true|false)$/i;

/** Text as a CSV cell. A leading apostrophe keeps a formula, or text that looks like a number, as text. */
export function guarded(text: string): string {
  const isPlain = !NOT_PLAIN.test(text) && !MISSING.test(text) && !SPOILT.test(text);
  return isPlain && parseNumber(text, '.') === undefined ? text : `'${text}`;
}

const unguarded = (cell: string): string =>
  cell.startsWith("'") && guarded(cell.slice(1)) === cell ? cell.slice(1) : cell;

/** The value that text stands for where nothing says what kind it is. `007` is a name. */
export function typed(text: string, { decimal }: LocaleFormat): Value {
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
  return /^0\d/.test(text) || /^\d{16,}$/.test(text) ? text : (parseNumber(text, decimal) ?? text);
}

/** Reads a cell of a table. Returns nothing for one that is blank, or says that it is. */
export function readCell(cell: string, column: Column, spelling: LocaleFormat): Value | undefined {
  if (column.field?.kind === 'text') return unguarded(cell) || undefined;
  if (column.field) return readJsonValue(cell, column, spelling);
  if (MISSING.test(cell)) return undefined;
  if (SPOILT.test(cell)) throw new InputError(`${quoted(cell)} is not a value`);
  if (cell.startsWith("'")) return unguarded(cell);
  // `15 MB` under `dataMb` only repeats the unit.
  const [, amount, unit] = /^(\d[\d.,]*) ?([a-z]+)$/i.exec(cell) ?? [];
  const repeats = unit && column.name.endsWith(unit.charAt(0).toUpperCase() + unit.slice(1).toLowerCase());
  return typed(repeats ? amount! : cell, spelling);
}

/** Reads a value that has a type of its own, which a parameter keeps. */
export function readJsonValue(
  value: Value,
  { field, factor, written }: Column,
  spelling: LocaleFormat,
): Value | undefined {
  if (!field) return value;
  if (field.kind === 'text') return String(value);
  if (typeof value === 'string' && MISSING.test(value)) return undefined;
  if (field.kind === 'time') {
    const atS = written === 'endedAtS' && Number(value) < 1e10 ? Number(value) : parseTime(String(value), spelling);
    if (atS === undefined) throw new InputError(`${quoted(String(value))} is not a time`);
    return atS;
  }
  const amount =
    typeof value === 'number'
      ? scaled(value, factor)
      : parseQuantity(String(value), { units: field.units, factor, decimal: spelling.decimal });
  if (field.kind === 'count' && !(Number.isInteger(amount) && amount >= 1)) {
    throw new InputError(`must be a whole number of at least 1, not ${amount}`);
  }
  if (amount < 0 || amount === Infinity || (amount === 0 && field.kind === 'positive')) {
    throw new InputError(`must be ${field.kind === 'positive' ? 'above' : 'at least'} 0, not ${amount}`);
  }
  return amount;
}
