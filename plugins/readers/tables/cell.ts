import { InputError, quoted, type Value } from 'mapek/plugin';
import type { LocaleFormat } from '../cells/locale.js';
import { parseNumber } from '../cells/number.js';
import { GIB, parseQuantity, scaled } from '../cells/quantity.js';
import { parseTime } from '../cells/time.js';
import type { Column } from './fields.js';

export const MISSING = /^(|-|NA|#?n\/a|nan|null)$/i;
const INVALID = /^(#[A-Z/0]+[!?]|[-+]?inf(inity)?|(about|approx\.?|ca\.|[~<>]) ?[\d.,]+)$/i;
/** Text that a spreadsheet would run, or that `readCell` would take for a number or a boolean. */
const NOT_PLAIN = /^[\s=+\-@'#`＝＋－＠]|^[\d.,]+ ?[a-z]*$|^(true|false)$/i;
const SIZE_SUFFIX = /([KMGT]i?[Bb]|[Bb]ytes)$/;

/** Text as a CSV cell. A leading apostrophe keeps a formula, or text that looks like a number, as text. */
export function escapeText(text: string): string {
  const isPlain = !NOT_PLAIN.test(text) && !MISSING.test(text) && !INVALID.test(text);
  return isPlain && parseNumber(text, '.') === undefined ? text : `'${text}`;
}

const unescapeText = (cell: string): string =>
  cell.startsWith("'") && escapeText(cell.slice(1)) === cell ? cell.slice(1) : cell;

/** Infers a value's type from its text. `007` stays text. */
export function parseValue(text: string, { decimal }: LocaleFormat): Value {
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
  return /^0\d/.test(text) || /^\d{16,}$/.test(text) ? text : (parseNumber(text, decimal) ?? text);
}

/** Reads a cell of a table. Returns nothing for one that is blank or marked as missing. */
export function readCell(cell: string, column: Column, locale: LocaleFormat): Value | undefined {
  if (column.field?.kind === 'text') return unescapeText(cell) || undefined;
  if (column.field) return readJsonValue(cell, column, locale);
  if (MISSING.test(cell)) return undefined;
  if (INVALID.test(cell)) throw new InputError(`${quoted(cell)} is not a value`);
  if (cell.startsWith("'")) return unescapeText(cell);
  const [, amount, unit] = /^(\d[\d.,]*) ?([a-z]+)$/i.exec(cell) ?? [];
  if (!unit) return parseValue(cell, locale);
  // `15 MB` under `dataMb` only repeats the unit, and `2 GB` is converted to it.
  if (column.name.endsWith(unit.charAt(0).toUpperCase() + unit.slice(1).toLowerCase()))
    return parseValue(amount!, locale);
  const [from, to] = [unit, SIZE_SUFFIX.exec(column.name)?.[0] ?? ''].map((name) => GIB.get(name.toLowerCase()));
  const size = from && to ? parseNumber(amount!, locale.decimal) : undefined;
  return size === undefined ? parseValue(cell, locale) : scaled(size, from! / to!);
}

/** Reads a JSON value. A parameter keeps its JSON type. */
export function readJsonValue(
  value: Value,
  { field, factor, written }: Column,
  locale: LocaleFormat,
): Value | undefined {
  if (!field) return value;
  if (field.kind === 'text') return String(value);
  if (typeof value === 'string' && MISSING.test(value)) return undefined;
  if (field.kind === 'flag') return /^true$/i.test(String(value));
  if (field.kind === 'time') {
    const atS = written === 'endedAtS' && Number(value) < 1e10 ? Number(value) : parseTime(String(value), locale);
    if (atS === undefined) throw new InputError(`${quoted(String(value))} is not a time`);
    return atS;
  }
  const amount =
    typeof value === 'number'
      ? scaled(value, factor)
      : parseQuantity(String(value), { units: field.units, factor, decimal: locale.decimal });
  if (field.kind === 'count' && !(Number.isInteger(amount) && amount >= 1)) {
    throw new InputError(`must be a whole number of at least 1, not ${amount}`);
  }
  if (amount < 0 || amount === Infinity || (amount === 0 && field.kind === 'positive')) {
    throw new InputError(`must be ${field.kind === 'positive' ? 'above' : 'at least'} 0, not ${amount}`);
  }
  return amount;
}
