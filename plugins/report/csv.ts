import { closeSync, openSync, writeFileSync } from 'node:fs';
import { withFolder, writing } from './output.js';

const FLUSH_AT = 2 ** 16;

/** One line of CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe. */
export function csvLine(cells: readonly unknown[]): string {
  return `${cells.map(csvCell).join(',')}\n`;
}

function csvCell(cell: unknown): string {
  if (typeof cell !== 'string') return cell === undefined || cell === null ? '' : `${cell as number}`;
  const text = /^\s*[=+\-@]|^[\t\r]/.test(cell) ? `'${cell}` : cell;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** A CSV file that is written as its rows come. It is synchronous, so that a simulation's inner loop can feed it. */
export class CsvFile<Row extends object> {
  readonly #descriptor: number;
  #pending: string;

  constructor(
    private readonly file: string,
    private readonly columns: readonly (keyof Row & string)[],
  ) {
    this.#descriptor = writing(file, () => openSync(withFolder(file), 'w'));
    this.#pending = csvLine(columns);
  }

  write(row: Row): void {
    this.#pending += csvLine(this.columns.map((column) => row[column]));
    if (this.#pending.length > FLUSH_AT) this.#flush();
  }

  close(): void {
    try {
      this.#flush();
    } finally {
      closeSync(this.#descriptor);
    }
  }

  #flush(): void {
    writing(this.file, () => writeFileSync(this.#descriptor, this.#pending));
    this.#pending = '';
  }
}

export function writeCsv<Row extends object>(
  file: string,
  columns: readonly (keyof Row & string)[],
  rows: Iterable<Row>,
): void {
  const csv = new CsvFile(file, columns);
  try {
    for (const row of rows) csv.write(row);
  } finally {
    csv.close();
  }
}
