import type { Value } from 'mapek/plugin';

/** One line of CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe. */
export function csvLine(cells: readonly (Value | null | undefined)[]): string {
  return `${cells.map((cell) => (typeof cell === 'string' ? csvText(cell) : (cell ?? ''))).join(',')}\n`;
}

function csvText(cell: string): string {
  const text = /^[\s=+\-@＝＋－＠]/.test(cell) ? `'${cell}` : cell;
  // Semicolons and tabs too: a spreadsheet that splits at them might find a formula behind one.
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
