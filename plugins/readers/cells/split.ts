import Papa from 'papaparse';

/** Splits a record into trimmed cells. Returns nothing if a quote is left open, so that the record goes on. */
export type Splitter = (record: string) => string[] | undefined;

export function createSplitter(separator: string): Splitter {
  const parser = new Papa.Parser({ delimiter: separator, newline: '\n' });
  const parse = (text: string): Papa.ParseResult<string[]> =>
    parser.parse(text, 0, false) as Papa.ParseResult<string[]>;
  return (record) => {
    if (!record.includes('"')) return record.split(separator).map((cell) => cell.trim());
    let { data, errors } = parse(record.replace(/" +$/, '"'));
    // A quote opens a cell only if nothing comes before it, but people put a space after the separator.
    if (record.includes(' "') && data[0]?.some((cell) => /^ +"/.test(cell))) {
      const pieces = record.split(separator).map((piece) => piece.replace(/^ +"/, '"'));
      ({ data, errors } = parse(pieces.join(separator).trimEnd()));
    }
    if (errors.some(({ code }) => code === 'MissingQuotes')) return undefined;
    return (data[0] ?? []).map((cell) => cell.trim());
  };
}

/** A column's name without what varies between files: `Runtime (s)`, `runtime_s` and `runtimeS` are `runtimes`. */
export function plainName(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '');
}
