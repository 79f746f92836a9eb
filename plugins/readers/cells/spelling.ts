import { markIn, type DecimalMark } from './number.js';
import { orderIn, type DateOrder, type TimeOptions } from './time.js';

/** How a column writes what could be read in two ways. */
export interface LocaleFormat extends TimeOptions {
  decimal?: DecimalMark;
}

/** What the cells of a table prove about one convention. A column's own cells count before those of the others. */
class Evidence<T extends string> {
  private readonly proven: Set<T>[] = [];
  private readonly inDoubt = new Set<number>();

  add(column: number, shown: T | 'either' | undefined): void {
    if (shown === 'either') this.inDoubt.add(column);
    else if (shown) (this.proven[column] ??= new Set()).add(shown);
  }

  /** The conventions seen: one if the matter is settled. */
  seenFor(column: number): T[] {
    return [...(this.proven[column] ?? new Set(this.proven.flatMap((values) => [...values])))];
  }

  get isWanting(): boolean {
    return [...this.inDoubt].some((column) => this.seenFor(column).length === 0);
  }
}

/** Works out each column's spelling from the cells that can be read in only one way. */
export class SpellingSurvey {
  private readonly marks = new Evidence<DecimalMark>();
  private readonly orders = new Evidence<DateOrder>();

  constructor(
    private readonly separator: string,
    private readonly given: LocaleFormat,
  ) {}

  add(cells: readonly string[]): void {
    cells.forEach((cell, column) => {
      this.marks.add(column, markIn(cell.replace(/^[$€£] ?| ?[a-z%$€£/]+$/gi, '')));
      this.orders.add(column, orderIn(cell));
    });
  }

  /** Whether some cell is in doubt, and further rows might settle it. */
  get isWanting(): boolean {
    const wantsMark = !this.given.decimal && this.separator !== ',' && this.marks.isWanting;
    return wantsMark || (!this.given.dateOrder && this.orders.isWanting);
  }

  of(column: number): LocaleFormat {
    const marks = this.marks.seenFor(column);
    // Semicolons are the separator of those who write a decimal comma, so there a point cannot be taken for granted.
    if (marks.length === 0 && this.separator !== ';') marks.push('.');
    return {
      timeZone: this.given.timeZone,
      decimal: this.given.decimal ?? only(marks),
      dateOrder: this.given.dateOrder ?? only(this.orders.seenFor(column)),
    };
  }
}

const only = <T>(values: T[]): T | undefined => (values.length === 1 ? values[0] : undefined);
