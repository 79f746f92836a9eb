import { basename } from 'node:path';
import { InputError, type Arrival, type Reader } from 'mapek/plugin';
import { readTable } from '../tables/table.js';
import { TraceCellReader } from './columns.js';
import { orderChecker } from './lines.js';

const LAST_STEP_S = 300;

const isBitbrainsHeader = (text: string): boolean =>
  /cpu.?usage/i.test(text) && /cpu.?cores/i.test(text) && /timestamp/i.test(text);

/** Bitbrains' measurements, one VM a file. */
export const bitbrainsReader: Reader = {
  name: 'bitbrains',
  recognises: (head) => head.some(isBitbrainsHeader),
  arrivals: readBitbrains,
  readsFolders: true,
};

async function* readBitbrains(files: readonly string[]): AsyncGenerator<Arrival[]> {
  const vms: Arrival[] = [];
  for (const file of files) vms.push(await readVm(file));
  yield vms.sort((a, b) => a.atS - b.atS);
}

async function readVm(file: string): Promise<Arrival> {
  const table = await readTable(file, {
    isHeader: (_, written) => isBitbrainsHeader(written.join()),
    expected: 'the columns Timestamp, CPU cores and CPU usage',
  });
  const columnLike = (pattern: RegExp, name?: string): number => {
    const column = table.header.cells.findIndex((cell) => pattern.test(cell));
    if (column < 0 && name)
      throw new InputError({ file, line: table.header.line, message: `there is no column "${name}"` });
    return column;
  };
  const time = columnLike(/^timestamp/i, 'Timestamp');
  const usage = columnLike(/^cpu.?usage.*%/i, 'CPU usage [%]');
  const size = columnLike(/^cpu.?cores/i, 'CPU cores');
  const memory = columnLike(/^memory.?capacity/i);

  const columns = new TraceCellReader(file, table);
  const checkOrder = orderChecker(file);
  const timesS: number[] = [];
  const busyCores: number[] = [];
  let [cores, memoryKib] = [1, 0];
  for await (const rows of table.rows()) {
    for (const row of rows) {
      columns.check(row);
      const atS = columns.required(row, time, columns.time(row, time));
      checkOrder(atS, row.line);
      // A VM may be resized. It reserves the most that it ever had.
      const coresNow = columns.required(row, size, columns.amount(row, size));
      cores = Math.max(cores, coresNow);
      memoryKib = Math.max(memoryKib, columns.amount(row, memory, 2 ** 40) ?? 0);
      if (atS !== timesS.at(-1)) timesS.push(atS);
      busyCores[timesS.length - 1] = (coresNow * columns.required(row, usage, columns.amount(row, usage))) / 100;
    }
  }
  const [atS] = timesS;
  if (atS === undefined) throw new InputError({ file, line: table.header.line, message: 'no row follows the header' });
  const endsS = timesS.map((startS, i) => (timesS[i + 1] ?? startS + LAST_STEP_S) - atS);
  const load = { endsS, values: busyCores.map((busy) => Math.min(1, busy / cores)) };
  return {
    type: 'vm',
    name: basename(file),
    atS,
    cores,
    memoryGib: memoryKib / 2 ** 20,
    load,
    durationS: endsS.at(-1),
    file,
  };
}
