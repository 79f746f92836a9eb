import { InputError, LATEST_S, quoted } from 'mapek/plugin';
import type { TraceEntry, Warn } from './entry.js';
import { numberOf, readEntries, wordsOf } from './lines.js';

/** The fields with which the Standard Workload Format and the Grid Workloads Archive's format both begin. */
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
];
const [NUMBER, SUBMIT, RUN, PROCESSORS, MEMORY, ASKED_PROCESSORS, ASKED_MEMORY] = [0, 1, 3, 4, 6, 7, 9];
const LEAST_FIELDS = { swf: 18, gwf: 29 };
const [SPACE, MINUS, POINT, ZERO] = [32, 45, 46, 48];

export function isSwfLine(text: string): boolean {
  const words = wordsOf(text).slice(0, FIELDS.length);
  return (
    !/^\s*[;#]/.test(text) &&
    words.length >= 5 &&
    words.filter((word) => numberOf(word) >= -1).length >= words.length - 1
  );
}

/** Reads batch jobs in the Standard Workload Format, or the Grid Workloads Archive's longer form of it. */
export async function* readSwf(file: string, warn: Warn, format: 'swf' | 'gwf'): AsyncGenerator<TraceEntry[]> {
  const fields = new Float64Array(FIELDS.length);
  const least = LEAST_FIELDS[format];
  let hasBegun = false;
  let skipped = 0;

  /** Reads a line that `scanPlain` could not, and says whether it holds a job. */
  const scanAny = (text: string, line: number): boolean => {
    const words = wordsOf(text);
    if (words.length === 0 || /^\s*"?([;#]|```)/.test(text)) return false;
    // Titles and column names stand above the first job.
    if (!hasBegun && !isSwfLine(text) && Number.isNaN(numberOf(words[0]))) return false;
    if (words.length < least) {
      const message = `expected ${least} fields, not ${words.length}; the line is malformed or cut off`;
      throw new InputError({ file, line, message });
    }
    FIELDS.forEach((name, i) => {
      if (Number.isFinite((fields[i] = numberOf(words[i])))) return;
      throw new InputError({ file, line, message: `the ${name} must be a number, not ${quoted(words[i]!)}` });
    });
    return true;
  };

  yield* readEntries(file, (text, line) => {
    if (scanPlain(text, fields) < least && !scanAny(text, line)) return undefined;
    hasBegun = true;
    const durationS = fields[RUN]!;
    // Rounding also makes it a small integer, which the sums of every host can then hold without a box.
    const cores = Math.ceil(fields[PROCESSORS]! > 0 ? fields[PROCESSORS]! : fields[ASKED_PROCESSORS]!);
    if (durationS > LATEST_S || (durationS < 0 && durationS !== -1)) {
      throw new InputError({ file, line, message: `the run time must be 0 to ${LATEST_S} s, or -1, not ${durationS}` });
    }
    if (durationS < 0 || cores <= 0 || fields[SUBMIT] === -1) return void skipped++;
    const kibPerCore = fields[ASKED_MEMORY]! > 0 ? fields[ASKED_MEMORY]! : fields[MEMORY]!;
    const memoryGib = kibPerCore > 0 ? (kibPerCore * cores) / 2 ** 20 : undefined;
    return { type: 'job', name: fields[NUMBER]!, atS: fields[SUBMIT]!, cores, durationS, memoryGib, file, line };
  });
  if (skipped) warn(`${file}: left out ${skipped} of the jobs, whose submit time, run time or processors are unknown`);
}

/**
 * Reads the leading fields of a line into `fields` if they are plain decimals, and returns how many fields the line has,
 * or else 0. Splitting a million lines into strings would take longer than simulating them.
 */
function scanPlain(text: string, fields: Float64Array): number {
  const { length } = text;
  let count = 0;
  for (let at = 0; at < length; at++) {
    let code = text.charCodeAt(at);
    if (code <= SPACE) continue;
    if (count++ >= fields.length) {
      while (at < length && text.charCodeAt(at) > SPACE) at++;
      continue;
    }
    const isNegative = code === MINUS;
    let value = 0;
    let digits = 0;
    let scale = 0;
    for (at += isNegative ? 1 : 0; at < length && (code = text.charCodeAt(at)) > SPACE; at++) {
      if (code === POINT && scale === 0) scale = 1;
      else if (code < ZERO || code > ZERO + 9) return 0;
      else {
        value = value * 10 + code - ZERO;
        scale *= 10;
        digits++;
      }
    }
    if (digits === 0 || digits > 15) return 0;
    fields[count - 1] = (isNegative ? -value : value) / (scale || 1);
  }
  return count;
}
