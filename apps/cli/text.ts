/** Lines up `rows` under `header`. A column of figures is set flush right. */
export function table(header: string[], rows: string[][]): string {
  const all = [header, ...rows].map((row) => row.map(printable));
  const widths = header.map((_, i) => all.reduce((most, row) => Math.max(most, row[i]!.length), 0));
  const isFigures = header.map((_, i) =>
    rows.every((row) => /^([-+]?\d[\d.,]*( ?(%|m?s|min|h|d))?|-)?$/.test(row[i]!)),
  );
  const pad = (cell: string, i: number): string => (isFigures[i] ? cell.padStart(widths[i]!) : cell.padEnd(widths[i]!));
  return all.map((row) => row.map(pad).join('  ').trimEnd()).join('\n');
}

/** Users' text must not steer the terminal. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, ' ');
}

export function timestamp(atS: number | undefined): string {
  return atS === undefined ? '-' : `${new Date(atS * 1000).toISOString().slice(0, 19).replace('T', ' ')}Z`;
}
