import { InputError } from '../../../descriptors/index.js';
import { orProblem, readTable, type Row } from '../../../plugins/readers/index.js';
import { readCell } from './cell.js';
import { columnsOf, meaningOf, type Column } from './columns.js';
import { RowReader } from './row.js';
import type { Entry, Reading } from './source.js';

const TOTAL = /^((grand |sub)?totals?|sum):?$/i;

export async function* readCsv(reading: Reading): AsyncGenerator<Entry[]> {
  const { file, rules, application, decimal, dateOrder, timeZone } = reading;
  const table = await readTable(file, {
    decimal,
    dateOrder,
    timeZone,
    isHeader: (_, written) => isHeader(written, reading),
    expected: 'a runtime (name its column runtimeS, or map it in the rules)',
  });
  const { line, cells: names } = table.header;
  const columns = orProblem(line, () => columnsOf(names, reading));
  if ('message' in columns) throw new InputError({ file, ...columns });
  if (!application && !columns.some(({ name }) => name === 'application')) {
    const message = 'no column gives the application; name one so, map it in the rules, or use --application';
    throw new InputError({ file, line, message });
  }

  const reader = new RowReader(rules);
  let isFirst = true;
  const entryOf = ({ line, cells, fault }: Row): Entry | [] => {
    const isUnits = isFirst && !fault && takeUnits(cells, columns);
    isFirst = false;
    if (isUnits) return [];
    if (isTotal(cells)) return { leftOut: 'a row of totals' };
    if (fault) return { line, message: fault };
    return reader.entryOf(line, columns, (one) => readCell(cells[one.index]!, one, table.spellingOf(one.index)));
  };
  for await (const rows of table.rows()) yield rows.flatMap(entryOf);
}

function isHeader(names: string[], reading: Reading): boolean {
  const found = names.map((name) => meaningOf(name, reading)?.name);
  const hasRuntime = found.includes('runtimeS') || (found.includes('startedAt') && found.includes('endedAt'));
  // A note above the table may read `Duration,3 months`.
  return hasRuntime && (found.filter(Boolean).length > 1 || Boolean(reading.application && !/\d/.test(names.join())));
}

/** If this row gives each column's unit, as some sheets do below the header, notes them. */
function takeUnits(cells: string[], columns: Column[]): boolean {
  const factorOf = ({ field, index }: Column): number | undefined =>
    field?.units.get(cells[index]!.replace(/[()[\]]/g, '').toLowerCase());
  if (cells.some((cell) => /\d/.test(cell)) || !columns.some(factorOf)) return false;
  for (const column of columns) column.factor = factorOf(column) ?? column.factor;
  return true;
}

function isTotal(cells: string[]): boolean {
  const label = cells.find(Boolean) ?? '';
  return TOTAL.test(label) && cells.every((cell) => cell === label || !/\p{L}/u.test(cell));
}
