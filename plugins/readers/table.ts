import { InputError, readLines, type Decoding } from 'mapek/plugin';
import { SpellingSurvey, type LocaleFormat } from './cells/spelling.js';
import { plainName, splitterOf, type Splitter } from './cells/split.js';

const SEPARATORS = [',', ';', '\t', '|'];
const MAX_LINES_ABOVE = 100;
const MAX_LINES_A_ROW = 200;
const MAX_COLUMNS = 2000;
const SURVEYED_CELLS = 5000;
/** Comments, and the fence around text that was copied from a page. */
const NOT_DATA = /^\s*(#(\s|$)|```)/;

export interface Row {
  /** Where the row starts, from 1. */
  line: number;
  /** Trimmed, and one for each column unless the row has a `fault`. */
  cells: string[];
  /** Why the row cannot be trusted. */
  fault?: string;
}

export interface TableOptions extends LocaleFormat {
  /** Tells the header from the titles and notes above it. `names` have been through `plainName`. */
  isHeader: (names: string[], written: string[]) => boolean;
  /** Ends the sentence "found no header row with …". */
  expected: string;
}

export interface Table {
  header: Row;
  /** The first column with one of these names, whatever its letter case and punctuation; -1 if there is none. */
  columnOf(...names: string[]): number;
  /** What `parseNumber` and `parseTime` need to read this column. */
  spellingOf(column: number): LocaleFormat;
  /** The rows below the header, in batches. Empty rows and repeats of the header are left out. */
  rows(): AsyncGenerator<Row[]>;
}

/** Opens a CSV file, or one separated by semicolons, tabs or bars. Memory does not grow with its length. */
export async function readTable(file: string, options: TableOptions): Promise<Table> {
  const { header, separator } = await findHeader(file, options);
  const rows = (): AsyncGenerator<Row[]> => readRows(file, header, splitterOf(separator));

  const survey = new SpellingSurvey(separator, options);
  let surveyed = 0;
  surveying: for await (const batch of rows()) {
    for (const { cells, fault } of batch) {
      if (!fault) survey.add(cells);
      surveyed += cells.length;
      if (surveyed > SURVEYED_CELLS && !survey.isWanting) break surveying;
    }
  }

  const names = header.cells.map(plainName);
  const spellings = names.map((_, column) => survey.of(column));
  return {
    header,
    rows,
    columnOf: (...wanted) => wanted.map((name) => names.indexOf(plainName(name))).find((i) => i >= 0) ?? -1,
    spellingOf: (column) => spellings[column] ?? {},
  };
}

/** The first lines of a file, where its header must be. */
export async function readTop(file: string, decoding?: Decoding): Promise<string[]> {
  let top: string[] = [];
  for await (const lines of readLines(file, decoding)) {
    top = top.concat(lines);
    if (top.length > MAX_LINES_ABOVE) break;
  }
  if (top.every((line) => !line.trim())) throw new InputError({ file, line: 1, message: 'the file is empty' });
  return top.slice(0, MAX_LINES_ABOVE + 1);
}

async function findHeader(file: string, options: TableOptions): Promise<{ header: Row; separator: string }> {
  const top = await readTop(file);
  const splitters = SEPARATORS.map(splitterOf);
  const readings = top.map((text, i) => {
    const splits = splitters.map((split) => split(text.replace(/^#\s*/, '')) ?? []);
    const cells = splits.reduce((most, next) => (next.length > most.length ? next : most));
    return { header: { line: i + 1, cells }, separator: SEPARATORS[splits.indexOf(cells)]! };
  });
  const wide = readings.find(({ header }) => header.cells.length > MAX_COLUMNS);
  const found = readings
    .slice(0, wide && wide.header.line - 1)
    .find(({ header: { cells } }) => options.isHeader(cells.map(plainName), cells));
  if (found) return found;
  if (wide) throw new InputError({ file, line: wide.header.line, message: `a row has over ${MAX_COLUMNS} columns` });

  const { header } = readings.reduce((most, next) =>
    next.header.cells.length > most.header.cells.length ? next : most,
  );
  const seen = header.cells
    .join(', ')
    .slice(0, 300)
    .replace(/\p{Cc}/gu, ' ');
  const message = `found no header row with ${options.expected}; this line has: ${seen}`;
  throw new InputError({ file, line: header.line, message });
}

async function* readRows(file: string, header: Row, split: Splitter): AsyncGenerator<Row[]> {
  const width = header.cells.length;
  const named = header.cells.findLastIndex(Boolean) + 1;
  let rows: Row[] = [];
  /** The lines of a row whose quote is still open. */
  let open: string[] = [];

  const add = (line: number, cells: string[]): void => {
    if (!cells.some(Boolean) || cells.every((cell, i) => cell === header.cells[i])) return;
    if (cells.length === width) return void rows.push({ line, cells });
    const fits = cells.length >= named && !cells.slice(width).some(Boolean);
    if (fits) rows.push({ line, cells: header.cells.map((_, i) => cells[i] ?? '') });
    else rows.push({ line, cells, fault: `the row has ${cells.length} cells, but the header has ${width}` });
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
    } else if (cells || open.length > MAX_LINES_A_ROW) giveUp(line);
  };
  /** A stray quote costs its own row, and not those after it. */
  const giveUp = (lastLine: number): void => {
    const [, ...rest] = open;
    const line = lastLine - rest.length;
    open = [];
    rows.push({ line, cells: [], fault: 'a quote is never closed' });
    rest.forEach((text, i) => take(text, line + 1 + i));
  };

  let line = 0;
  for await (const lines of readLines(file)) {
    for (const text of lines) if (++line > header.line) take(text, line);
    yield rows;
    rows = [];
  }
  while (open.length) giveUp(line);
  yield rows;
}
