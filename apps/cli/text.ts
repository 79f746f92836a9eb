import stringWidth from 'string-width';

/** Lines up `rows` under `header`. A column of figures is set flush right. */
export function table(header: string[], rows: string[][]): string {
  const all = [header, ...rows].map((row) => row.map(printable));
  const widths = header.map((_, i) => all.reduce((most, row) => Math.max(most, stringWidth(row[i]!)), 0));
  const isFigures = header.map((_, i) =>
    rows.every((row) => /^([-+]?\d[\d.,]*( ?(%|m?s|min|h|d|GiB))?|-)?$/.test(row[i]!)),
  );
  const pad = (cell: string, i: number): string => {
    const padding = ' '.repeat(widths[i]! - stringWidth(cell));
    return isFigures[i] ? padding + cell : cell + padding;
  };
  return all.map((row) => row.map(pad).join('  ').trimEnd()).join('\n');
}

export type TextColumn<T> = [title: string, cell: (item: T) => string];

/** A table with a row for each item. */
export function tableOf<T>(columns: readonly TextColumn<T>[], items: readonly T[]): string {
  const rows = items.map((item) => columns.map(([, cell]) => cell(item)));
  return table(
    columns.map(([title]) => title),
    rows,
  );
}

/** A cell for a value that may be missing. */
export const orDash = <T>(value: T | undefined, format: (value: T) => string): string =>
  value === undefined ? '-' : format(value);

/** Joins paragraphs of lines, and leaves out the empty ones. */
export const paragraphs = (...all: string[][]): string =>
  all.flatMap((lines) => (lines.length ? lines.map(printable).join('\n') : [])).join('\n\n');

/** Replaces control characters, so that users' text cannot send escape sequences to the terminal. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, ' ');
}

export function timestamp(atS: number | undefined): string {
  return atS === undefined ? '-' : `${new Date(atS * 1000).toISOString().slice(0, 19).replace('T', ' ')}Z`;
}
