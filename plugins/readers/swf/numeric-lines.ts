import { readLineBlocks } from 'mapek/plugin';

const LF = 10;
const CR = 13;
const SPACE = 32;
const MINUS = 45;
const POINT = 46;
const ZERO = 48;
/** Up to this many digits, one division gives the same number as `Number` does. */
const MAX_DIGITS = 15;
const BLOCK_BYTES = 2 ** 18;

/**
 * A cursor over a file whose lines are mostly plain decimals between spaces. It reads them from the bytes, since making
 * strings of a million lines would take about as long as simulating them.
 */
export class NumericLines {
  /** The current line's number, from 1. */
  line = 0;
  /** How many fields the line has, or 0 if one of the leading ones is not a plain decimal. */
  fieldCount = 0;
  /** The values of the leading fields, unless `fieldCount` is less than their number. */
  readonly fields: Float64Array;
  readonly #decoder = new TextDecoder();
  #bytes: Uint8Array = Buffer.alloc(0);
  #start = 0;
  #end = 0;
  #nextStart = 0;

  constructor(
    readonly file: string,
    leadingFields: number,
  ) {
    this.fields = new Float64Array(leadingFields);
  }

  get text(): string {
    return this.#decoder.decode(this.#bytes.subarray(this.#start, this.#end));
  }

  /** Calls `parse` with the cursor on each line in turn, and yields batches of what it returns. */
  async *map<T>(parse: () => T | undefined): AsyncGenerator<T[]> {
    for await (const bytes of readLineBlocks(this.file, () => this.line, BLOCK_BYTES))
      yield this.#mapBlock(bytes, parse);
  }

  #mapBlock<T>(bytes: Uint8Array, parse: () => T | undefined): T[] {
    const results: T[] = [];
    this.#bytes = bytes;
    for (this.#nextStart = 0; this.#nextStart < bytes.length;) {
      this.#scanLine();
      const result = parse();
      if (result) results.push(result);
    }
    return results;
  }

  /** A block ends with a line break, so no loop here runs past it. */
  #scanLine(): void {
    const bytes = this.#bytes;
    const { fields } = this;
    let at = (this.#start = this.#nextStart);
    let byte = bytes[at]!;
    let count = 0;
    let isPlain = true;
    while (byte !== LF && byte !== CR) {
      if (byte <= SPACE) {
        byte = bytes[++at]!;
        continue;
      }
      if (count < fields.length) {
        const sign = byte === MINUS ? -1 : 1;
        if (sign < 0) byte = bytes[++at]!;
        const first = at;
        let value = 0;
        let scale = 1;
        for (; isDigit(byte); byte = bytes[++at]!) value = value * 10 + (byte - ZERO);
        let digits = at - first;
        if (byte === POINT) {
          for (byte = bytes[++at]!; isDigit(byte); byte = bytes[++at]!, digits++, scale *= 10) {
            value = value * 10 + (byte - ZERO);
          }
          value /= scale;
        }
        fields[count] = sign * value;
        if (byte > SPACE || digits === 0 || digits > MAX_DIGITS) isPlain = false;
      }
      while (byte > SPACE) byte = bytes[++at]!;
      count++;
    }
    this.line++;
    this.fieldCount = isPlain ? count : 0;
    this.#end = at;
    this.#nextStart = at + (byte === CR && bytes[at + 1] === LF ? 2 : 1);
  }
}

function isDigit(byte: number): boolean {
  return byte >= ZERO && byte <= ZERO + 9;
}
