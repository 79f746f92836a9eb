import { detectMark, type DecimalMark } from './number.js';
import { detectOrder, type DateOrder, type TimeOptions } from './time.js';

/** How a column writes numbers and dates. */
export interface LocaleFormat extends TimeOptions {
  decimal?: DecimalMark;
}

/** The evidence in a table's cells for a decimal mark or a date order. A column's own cells take precedence. */
class Evidence<T extends string> {
  private readonly proven: Set<T>[] = [];
  private readonly ambiguous = new Set<number>();

  add(column: number, shown: T | 'either' | undefined): void {
    if (shown === 'either') this.ambiguous.add(column);
    else if (shown) (this.proven[column] ??= new Set()).add(shown);
  }

  /** The conventions seen; exactly one if the column is consistent. */
  seenFor(column: number): T[] {
    return [...(this.proven[column] ?? new Set(this.proven.flatMap((values) => [...values])))];
  }

  get isUndecided(): boolean {
    return [...this.ambiguous].some((column) => this.seenFor(column).length === 0);
  }
}

/** Infers each column's locale format from its unambiguous cells. */
export class LocaleDetector {
  private readonly marks = new Evidence<DecimalMark>();
  private readonly orders = new Evidence<DateOrder>();

  constructor(
    private readonly separator: string,
    private readonly given: LocaleFormat,
  ) {}

  add(cells: readonly string[]): void {
    cells.forEach((cell, column) => {
      this.marks.add(column, detectMark(cell.replace(/^[$€£] ?| ?[a-z%$€£/]+$/gi, '')));
      this.orders.add(column, detectOrder(cell));
    });
  }

  /** Whether some cell is ambiguous, and further rows might decide it. */
  get isUndecided(): boolean {
    const wantsMark = !this.given.decimal && this.separator !== ',' && this.marks.isUndecided;
    return wantsMark || (!this.given.dateOrder && this.orders.isUndecided);
  }

  formatOf(column: number): LocaleFormat {
    const marks = this.marks.seenFor(column);
    // Locales with a decimal comma separate by semicolons, so such a file has no default mark.
    if (marks.length === 0 && this.separator !== ';') marks.push('.');
    return {
      timeZone: this.given.timeZone,
      decimal: this.given.decimal ?? only(marks),
      dateOrder: this.given.dateOrder ?? only(this.orders.seenFor(column)),
    };
  }
}

const only = <T>(values: T[]): T | undefined => (values.length === 1 ? values[0] : undefined);
