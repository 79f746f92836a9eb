import { InputError, readLines } from 'mapek/plugin';
import { LocaleDetector, type LocaleFormat } from '../cells/locale.js';
import { createSplitter, plainName, type Splitter } from '../cells/split.js';
import { readHead } from '../lines.js';

const SEPARATORS = [',', ';', '\t', '|'];
const MAX_LINES_A_ROW = 200;
const MAX_COLUMNS = 2000;
const SAMPLED_CELLS = 5000;
/** Comments, and the fence around text that was copied from a page. */
const NOT_DATA = /^\s*(#(\s|$)|```)/;
/** Dashes stand for no value, or draw a rule below the header. */
const BLANK = /^[-–—]*$/;
const TOTAL = /^((grand |sub)?totals?|sum):?$/i;

export interface TableRow {
  /** The row's first line, from 1. */
  line: number;
  /** Trimmed, and one for each column unless the row has a `problem`. */
  cells: string[];
  /** Why the row cannot be trusted. */
  problem?: string;
}

export interface TableOptions extends LocaleFormat {
  /** Tells the header from the titles and notes above it. `names` have been through `plainName`. */
  isHeader: (names: string[], written: string[]) => boolean;
  /** Ends the sentence "found no header row with …". */
  expected: string;
}

/** Whether this is the row of totals that a spreadsheet has below its data. */
export function isTotal({ cells }: TableRow): boolean {
  const label = cells.find(Boolean) ?? '';
  return TOTAL.test(label) && cells.every((cell) => cell === label || !/\p{L}/u.test(cell));
}

export interface Table {
  header: TableRow;
  /** The first column with one of these names, whatever its letter case and punctuation; -1 if there is none. */
  columnOf(...names: string[]): number;
  /** The column's decimal mark, date order and time zone. */
  localeOf(column: number): LocaleFormat;
  /** The rows below the header, in batches. Blank rows and repeats of the header are left out. */
  rows(): AsyncGenerator<TableRow[]>;
}

/** Opens a CSV file, or one separated by semicolons, tabs or bars. Memory does not grow with its length. */
export async function readTable(file: string, options: TableOptions): Promise<Table> {
  const { header, separator } = await findHeader(file, options);
  const rows = (): AsyncGenerator<TableRow[]> => readRows(file, header, createSplitter(separator));

  const detector = new LocaleDetector(separator, options);
  let sampled = 0;
  sampling: for await (const batch of rows()) {
    for (const { cells, problem } of batch) {
      if (!problem) detector.add(cells);
      sampled += cells.length;
      if (sampled > SAMPLED_CELLS && !detector.isUndecided) break sampling;
    }
  }

  const names = header.cells.map(plainName);
  const locales = names.map((_, column) => detector.formatOf(column));
  return {
    header,
    rows,
    columnOf: (...wanted) => wanted.map((name) => names.indexOf(plainName(name))).find((i) => i >= 0) ?? -1,
    localeOf: (column) => locales[column] ?? {},
  };
}

/** Splits each line at the separator that gives it the most cells. */
function candidateHeaders(head: readonly string[]): { header: TableRow; separator: string }[] {
  const splitters = SEPARATORS.map(createSplitter);
  return head.map((text, i) => {
    const splits = splitters.map((split) => split(text.replace(/^#\s*/, '')) ?? []);
    const cells = splits.reduce((most, next) => (next.length > most.length ? next : most));
    return { header: { line: i + 1, cells }, separator: SEPARATORS[splits.indexOf(cells)]! };
  });
}

/** Whether one of a file's first lines is a header that `isHeader` accepts. */
export const hasHeader = (head: readonly string[], isHeader: TableOptions['isHeader']): boolean =>
  candidateHeaders(head).some(
    ({ header: { cells } }) => cells.length <= MAX_COLUMNS && isHeader(cells.map(plainName), cells),
  );

async function findHeader(file: string, options: TableOptions): Promise<{ header: TableRow; separator: string }> {
  const candidates = candidateHeaders(await readHead(file));
  const wide = candidates.find(({ header }) => header.cells.length > MAX_COLUMNS);
  const found = candidates
    .slice(0, wide && wide.header.line - 1)
    .find(({ header: { cells } }) => options.isHeader(cells.map(plainName), cells));
  if (found) return found;
  if (wide) throw new InputError({ file, line: wide.header.line, message: `a row has over ${MAX_COLUMNS} columns` });

  const { header } = candidates.reduce((most, next) =>
    next.header.cells.length > most.header.cells.length ? next : most,
  );
  const seen = header.cells
    .join(', ')
    .slice(0, 300)
    .replace(/\p{Cc}/gu, ' ');
  const message = `found no header row with ${options.expected}; this line has: ${seen}`;
  throw new InputError({ file, line: header.line, message });
}

async function* readRows(file: string, header: TableRow, split: Splitter): AsyncGenerator<TableRow[]> {
  const width = header.cells.length;
  const named = header.cells.findLastIndex(Boolean) + 1;
  let rows: TableRow[] = [];
  /** The lines of a row whose quote is still open. */
  let open: string[] = [];

  const add = (line: number, cells: string[]): void => {
    if (cells.every((cell) => BLANK.test(cell)) || cells.every((cell, i) => cell === header.cells[i])) return;
    if (cells.length === width) return void rows.push({ line, cells });
    const fits = cells.length >= named && !cells.slice(width).some(Boolean);
    if (fits) rows.push({ line, cells: header.cells.map((_, i) => cells[i] ?? '') });
    else rows.push({ line, cells, problem: `the row has ${cells.length} cells, but the header has ${width}` });
  };
  const take = (text: string, line: number): void => {
    if (open.length === 0) {
      if (NOT_DATA.test(text)) return;
      const cells = split(text);
      return cells ? add(line, cells) : void open.push(text);
    }
    open.push(text);
    const cells = text.includes('"') ? split(open.join('\n')) : undefined;
    if (cells && cells.length >= named && cells.length <= width) {
      add(line - open.length + 1, cells);
      open = [];
    } else if (cells || open.length > MAX_LINES_A_ROW) rejectOpenRow(line);
  };
  /** Reports the row with a stray quote, and reads the lines after it again. */
  const rejectOpenRow = (lastLine: number): void => {
    const [, ...rest] = open;
    const line = lastLine - rest.length;
    open = [];
    rows.push({ line, cells: [], problem: 'a quote is never closed' });
    rest.forEach((text, i) => take(text, line + 1 + i));
  };

  let line = 0;
  for await (const lines of readLines(file)) {
    for (const text of lines) if (++line > header.line) take(text, line);
    yield rows;
    rows = [];
  }
  while (open.length) rejectOpenRow(line);
  yield rows;
}
