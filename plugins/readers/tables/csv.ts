import { InputError, type LogRecord, type Reader, type ReadOptions } from 'mapek/plugin';
import { orProblem } from '../lines.js';
import { readCsvTrace } from '../traces/csv.js';
import { readCell } from './cell.js';
import { resolveColumn, resolveColumns } from './columns.js';
import type { Column } from './fields.js';
import { RowReader } from './row.js';
import { isTotal, readTable, type TableRow } from './table.js';

/** A site's own table: of past runs for the history, or of arrivals for the simulator. */
export const csvReader: Reader = {
  name: 'csv',
  recognises: () => true,
  jobs: readCsv,
  arrivals: ([file], warn) => readCsvTrace(file!, warn),
};

async function* readCsv(file: string, options: ReadOptions): AsyncGenerator<LogRecord[]> {
  const table = await readTable(file, {
    ...options,
    isHeader: (_, written) => isHeader(written, options),
    expected: 'a runtime (name its column runtimeS, or map it in the rules)',
  });
  const { line, cells: names } = table.header;
  const columns = orProblem(line, () => resolveColumns(names, options));
  if ('message' in columns) throw new InputError({ file, ...columns });
  if (!options.application && !columns.some(({ name }) => name === 'application')) {
    const message = 'no column gives the application; name one so, map it in the rules, or use --application';
    throw new InputError({ file, line, message });
  }

  const reader = new RowReader(options.rules);
  let isFirst = true;
  const toRecord = (row: TableRow): LogRecord => {
    const { line, cells, problem } = row;
    if (isTotal(row)) return { leftOut: 'a row of totals' };
    if (problem) return { line, message: problem };
    return reader.read(line, columns, (one) => readCell(cells[one.index]!, one, table.localeOf(one.index)));
  };
  for await (const rows of table.rows()) {
    const [first] = rows;
    if (isFirst && first && !first.problem && takeUnits(first.cells, columns)) rows.shift();
    isFirst &&= !first;
    yield rows.map(toRecord);
  }
}

function isHeader(names: string[], options: ReadOptions): boolean {
  const found = names.map((name) => resolveColumn(name, options)?.name);
  const hasRuntime = found.includes('runtimeS') || (found.includes('startedAt') && found.includes('endedAt'));
  // A note above the table may read `Duration,3 months`.
  return hasRuntime && (found.filter(Boolean).length > 1 || Boolean(options.application && !/\d/.test(names.join())));
}

/** If this row gives each column's unit, as some sheets do below the header, notes them. */
function takeUnits(cells: string[], columns: Column[]): boolean {
  const factorOf = ({ field, index }: Column): number | undefined =>
    field?.units.get(cells[index]!.replace(/[()[\]]/g, '').toLowerCase());
  if (cells.some((cell) => /\d/.test(cell)) || !columns.some(factorOf)) return false;
  for (const column of columns) column.factor = factorOf(column) ?? column.factor;
  return true;
}
