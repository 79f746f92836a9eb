import { closeSync, openSync, writeFileSync } from 'node:fs';
import type { Value } from 'mapek/plugin';
import { csvLine } from '../readers/index.js';
import { checkReplaceable, createFolderFor, withFileInErrors } from './output-file.js';

const FLUSH_AT_CHARACTERS = 2 ** 16;

/** A row in which each value makes one cell. */
export type Cells<Row> = { [Column in keyof Row]?: Value };

/** Refuses to replace a file that does not begin with these columns. */
export const checkCsv = (file: string, columns: readonly string[]): void =>
  checkReplaceable(file, csvLine(columns).trimEnd());

/** A CSV file that is written as its rows come. It is synchronous, so that a simulation's inner loop can feed it. */
export class CsvFile<Row extends Cells<Row>> {
  readonly #descriptor: number;
  #pending: string;

  constructor(
    private readonly file: string,
    private readonly columns: readonly (keyof Row & string)[],
  ) {
    checkCsv(file, columns);
    this.#descriptor = withFileInErrors(file, () => openSync(createFolderFor(file), 'w'));
    this.#pending = csvLine(columns);
  }

  write(row: Row): void {
    this.#pending += csvLine(this.columns.map((column) => row[column]));
    if (this.#pending.length > FLUSH_AT_CHARACTERS) this.#flush();
  }

  close(): void {
    try {
      this.#flush();
    } finally {
      closeSync(this.#descriptor);
    }
  }

  #flush(): void {
    withFileInErrors(this.file, () => writeFileSync(this.#descriptor, this.#pending));
    this.#pending = '';
  }
}

export function writeCsv<Row extends Cells<Row>>(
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
