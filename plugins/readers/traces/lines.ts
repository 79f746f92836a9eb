import { InputError, LATEST_S, readLines, type TraceEntry } from 'mapek/plugin';

/** Reads a trace with one entry a line. `parse` returns nothing for a line that holds none. */
export async function* readEntries(
  file: string,
  parse: (text: string, line: number) => TraceEntry | undefined,
): AsyncGenerator<TraceEntry[]> {
  const checkOrder = orderChecker(file);
  let line = 0;
  for await (const lines of readLines(file)) {
    const entries: TraceEntry[] = [];
    for (const text of lines) {
      const entry = parse(text, ++line);
      if (!entry) continue;
      checkOrder(entry.atS, line);
      entries.push(entry);
    }
    yield entries;
  }
}

/** Refuses times that run backwards or cannot be seconds. */
export function orderChecker(file: string): (atS: number, line: number) => void {
  let lastS = -Infinity;
  let lastLine = 0;
  return (atS, line) => {
    if (!(atS >= 0 && atS <= LATEST_S)) {
      throw new InputError({ file, line, message: `the time must be 0 to ${LATEST_S} seconds, not ${atS}` });
    }
    if (atS < lastS) {
      const message = `the trace is not sorted by time: this entry is ${Number((lastS - atS).toPrecision(6))} s before the one on line ${lastLine}`;
      throw new InputError({ file, line, message });
    }
    lastS = atS;
    lastLine = line;
  };
}

/** The words of a line, separated by spaces or by a spreadsheet's separators. */
export function splitWords(text: string): string[] {
  const words = text.split(/[\s;"|]+/).filter(Boolean);
  return words.length > 1 && !/,(\s|")/.test(text) ? words : text.split(/[\s,"]+/).filter(Boolean);
}

/** A number with a decimal point or comma; NaN for other text. */
export function parseWord(word: string | undefined): number {
  return word && /^[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?$/i.test(word) ? Number(word.replace(',', '.')) : NaN;
}
