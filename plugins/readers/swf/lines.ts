import { quoted, type Problem } from 'mapek/plugin';
import { parseWord, splitWords } from '../traces/lines.js';
import { NumericLines } from './numeric-lines.js';

export type Dialect = 'swf' | 'gwf';

/** The fields with which both dialects begin. CPU time and memory are for one processor, and memory is in KiB. */
const FIELDS = [
  'job number',
  'submit time',
  'wait time',
  'run time',
  'processors',
  'CPU time',
  'memory used',
  'processors requested',
  'time requested',
  'memory requested',
  'status',
];
export const NUMBER = 0;
export const SUBMIT = 1;
export const WAIT = 2;
export const RUN = 3;
const PROCESSORS = 4;
export const CPU = 5;
export const MEMORY = 6;
const REQUESTED_PROCESSORS = 7;
export const REQUESTED_TIME = 8;
export const REQUESTED_MEMORY = 9;
export const STATUS = 10;

export const MIN_FIELDS = { swf: 18, gwf: 29 };
/** Values of the status. Those between the last two mark partial executions. */
export const [FAILED, COMPLETED, CANCELLED] = [0, 1, 5];

export function isJobLine(text: string): boolean {
  const words = splitWords(text).slice(0, FIELDS.length);
  const numbers = words.filter((word) => !Number.isNaN(parseWord(word)));
  return !/^\s*[;#]/.test(text) && words.length >= 5 && numbers.length >= words.length - 1;
}

/** A cursor over the lines of a log. In its `fields`, a negative number means unknown. */
export class SwfLines extends NumericLines {
  readonly #minFields: number;
  #hasBegun = false;

  constructor(file: string, dialect: Dialect) {
    super(file, FIELDS.length);
    this.#minFields = MIN_FIELDS[dialect];
  }

  /** Returns whether the line holds a job, whose numbers are then in `fields`, or else why it is malformed. */
  parseJob(): boolean | Problem {
    const isJob = this.fieldCount >= this.#minFields || this.#parseText();
    if (isJob === true) this.#hasBegun = true;
    return isJob;
  }

  /** For comments, titles, and the numbers and separators that a spreadsheet writes. */
  #parseText(): boolean | Problem {
    const { line, text } = this;
    const words = splitWords(text);
    if (words.length === 0 || /^\s*"?([;#]|```)/.test(text)) return false;
    // Titles and column names come before the first job.
    if (!this.#hasBegun && !isJobLine(text) && Number.isNaN(parseWord(words[0]))) return false;
    if (words.length < this.#minFields) {
      const message = `expected ${this.#minFields} fields, not ${words.length}; the line is malformed or cut off`;
      return { line, message };
    }
    for (const [i, name] of FIELDS.entries()) {
      this.fields[i] = parseWord(words[i]);
      if (!Number.isFinite(this.fields[i]))
        return { line, message: `the ${name} must be a number, not ${quoted(words[i]!)}` };
    }
    return true;
  }

  known(field: number): number | undefined {
    return this.fields[field]! < 0 ? undefined : this.fields[field];
  }

  /** Rounding also makes it a small integer, which the simulator's sums can hold without a heap allocation. */
  get processors(): number | undefined {
    return Math.ceil(this.known(PROCESSORS) || this.known(REQUESTED_PROCESSORS) || 0) || undefined;
  }

  /** Whether the line is one execution of a checkpointed job, which also has a line for the whole. */
  get isPartial(): boolean {
    return this.fields[STATUS]! > COMPLETED && this.fields[STATUS]! < CANCELLED;
  }
}
