import type { Configuration } from 'mapek/plugin';
import type { Cell } from './cell.js';
import type { Observation } from './observation.js';

const MAX_CELL_RUNS = 24;
const MAX_TRIED = 64;

/** Groups runs into cells, by the key of their features. */
export class CellTable {
  private readonly cells = new Map<number, Cell>();
  private readonly firstRunOrder = new Map<number, number>();

  has(key: number): boolean {
    return this.cells.has(key);
  }

  /** In the order of their latest runs. */
  all(): Cell[] {
    return [...this.cells.values()];
  }

  add(key: number, run: Observation): Cell {
    const cell = this.cells.get(key) ?? [];
    if (!cell.length) this.firstRunOrder.set(key, this.cells.size);
    if (cell.push(run) > MAX_CELL_RUNS) cell.shift();
    this.cells.delete(key);
    this.cells.set(key, cell);
    return cell;
  }

  /** The recent configurations whose latest run succeeded or timed out, in the order of their first runs. */
  tried(): Configuration[] {
    return [...this.cells]
      .filter(([, cell]) => ['succeeded', 'timeout'].includes(cell.at(-1)!.status))
      .slice(-MAX_TRIED)
      .sort(([a], [b]) => this.firstRunOrder.get(a)! - this.firstRunOrder.get(b)!)
      .map(([, cell]) => cell.at(-1)!);
  }
}
