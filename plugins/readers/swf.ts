import { InputError, LATEST_S, quoted } from 'mapek/plugin';
import type { LogRecord, Reader, TraceEntry, Value, Warn } from 'mapek/plugin';
import { mapLines, readHead } from './lines.js';
import { LEFT_OUT } from './states.js';
import { readCsvTrace } from './traces/csv.js';
import { parseWord, readEntries, splitWords } from './traces/lines.js';

type Dialect = 'swf' | 'gwf';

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
const [NUMBER, SUBMIT, WAIT, RUN, PROCESSORS, CPU, MEMORY] = [0, 1, 2, 3, 4, 5, 6];
const [REQUESTED_PROCESSORS, REQUESTED_TIME, REQUESTED_MEMORY, STATUS] = [7, 8, 9, 10];
/** These are numbers in SWF, and may be names in GWF. */
const [USER, EXECUTABLE, PARTITION] = [11, 13, 15];
const MIN_FIELDS = { swf: 18, gwf: 29 };
const [FAILED, COMPLETED, CANCELLED] = [0, 1, 5];
const [SPACE, MINUS, POINT, ZERO] = [32, 45, 46, 48];

/** The Standard Workload Format of the Parallel Workloads Archive. */
export const swfReader: Reader = {
  name: 'swf',
  recognises: (head, file) =>
    hasExtension(file, 'swf') ||
    head.some((text) => /^"?;\s*Version:/i.test(text)) ||
    countFields(head) === MIN_FIELDS.swf,
  jobs: (file) => readJobs(file, 'swf'),
  arrivals: ([file], warn) => readArrivals(file!, 'swf', warn),
};

/** The Grid Workloads Archive's longer form of SWF. OpenDC gives the same extension to a table. */
export const gwfReader: Reader = {
  name: 'gwf',
  recognises: (head, file) =>
    hasExtension(file, 'gwf') || (!hasExtension(file, 'swf') && countFields(head) >= MIN_FIELDS.gwf),
  jobs: (file) => readJobs(file, 'gwf'),
  async *arrivals([file], warn) {
    const isTable = (await readHead(file!)).some((text) => /^[^#;].*SubmitTime.*Dependencies/i.test(text));
    yield* isTable ? readCsvTrace(file!, warn) : readArrivals(file!, 'gwf', warn);
  },
};

const hasExtension = (file: string, dialect: Dialect): boolean =>
  new RegExp(`\\.${dialect}(\\.txt)?(\\.gz)?$`, 'i').test(file);

/** The number of fields on the first line that looks like a job. Every log writes -1 for some unknown field. */
function countFields(head: readonly string[]): number {
  const job = head.find((text) => isJobLine(text) && /\s-1(\s|$)/.test(text) && !/[,;]/.test(text));
  return job ? splitWords(job).length : 0;
}

function isJobLine(text: string): boolean {
  const words = splitWords(text).slice(0, FIELDS.length);
  const numbers = words.filter((word) => !Number.isNaN(parseWord(word)));
  return !/^\s*[;#]/.test(text) && words.length >= 5 && numbers.length >= words.length - 1;
}

/** Parses one line at a time into `fields`, where a negative number means unknown. */
class SwfParser {
  readonly fields = new Float64Array(FIELDS.length);
  private hasBegun = false;

  constructor(private readonly dialect: Dialect) {}

  /** Returns whether the line holds a job. A malformed line is an `InputError`. */
  parse(text: string, file?: string, line?: number): boolean {
    const minFields = MIN_FIELDS[this.dialect];
    if (scanDecimals(text, this.fields) >= minFields) return (this.hasBegun = true);
    const words = splitWords(text);
    if (words.length === 0 || /^\s*"?([;#]|```)/.test(text)) return false;
    // Titles and column names come before the first job.
    if (!this.hasBegun && !isJobLine(text) && Number.isNaN(parseWord(words[0]))) return false;
    if (words.length < minFields) {
      const message = `expected ${minFields} fields, not ${words.length}; the line is malformed or cut off`;
      throw new InputError({ file, line, message });
    }
    FIELDS.forEach((name, i) => {
      if (Number.isFinite((this.fields[i] = parseWord(words[i])))) return;
      throw new InputError({ file, line, message: `the ${name} must be a number, not ${quoted(words[i]!)}` });
    });
    return (this.hasBegun = true);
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

async function* readArrivals(file: string, dialect: Dialect, warn: Warn): AsyncGenerator<TraceEntry[]> {
  const parser = new SwfParser(dialect);
  const { fields } = parser;
  let skipped = 0;
  yield* readEntries(file, (text, line) => {
    if (!parser.parse(text, file, line) || parser.isPartial) return undefined;
    const durationS = fields[RUN]!;
    const cores = parser.processors;
    if (durationS > LATEST_S) {
      throw new InputError({ file, line, message: `the run time must be at most ${LATEST_S} s, not ${durationS}` });
    }
    if (durationS < 0 || !cores || fields[SUBMIT] === -1) return void skipped++;
    const kibPerCore = parser.known(REQUESTED_MEMORY) || parser.known(MEMORY);
    const memoryGib = kibPerCore ? (kibPerCore * cores) / 2 ** 20 : undefined;
    const estimateS = parser.known(REQUESTED_TIME) || undefined;
    return {
      type: 'job',
      name: fields[NUMBER]!,
      atS: fields[SUBMIT]!,
      cores,
      durationS,
      estimateS,
      memoryGib,
      file,
      line,
    };
  });
  if (skipped) warn(`${file}: left out ${skipped} of the jobs, whose submit time, run time or processors are unknown`);
}

function readJobs(file: string, dialect: Dialect): AsyncIterable<LogRecord[]> {
  const parser = new SwfParser(dialect);
  const header = new Map<string, string>();
  let site: Site | undefined;
  return mapLines(file, (text, line) => {
    if (parser.parse(text)) return toRecord(line, parser, text, (site ??= toSite(header, dialect)));
    const [, name, value] = /^\s*;\s*(\w+)\s*:(.*)$/.exec(text) ?? [];
    if (name && header.size < 100 && !header.has(name.toLowerCase())) header.set(name.toLowerCase(), value!.trim());
    return (site = undefined);
  });
}

interface Site {
  computer: string;
  processorsPerNode: number;
  originS: number;
}

function toSite(header: ReadonlyMap<string, string>, dialect: Dialect): Site {
  const number = (name: string): number => parseInt(header.get(name) ?? '');
  return {
    computer: header.get('computer')?.replace(/\s+/g, ' ') || dialect,
    processorsPerNode: number('maxprocs') / number('maxnodes') || Infinity,
    originS: number('unixstarttime') || 0,
  };
}

function toRecord(line: number, parser: SwfParser, text: string, site: Site): LogRecord {
  const [runtimeS, waitS, limitS] = [parser.known(RUN), parser.known(WAIT), parser.known(REQUESTED_TIME) || undefined];
  const status = parser.known(STATUS) ?? COMPLETED;
  if (status === CANCELLED) return { leftOut: LEFT_OUT.cancelled };
  if (status !== COMPLETED && status !== FAILED) return { leftOut: 'a piece of another job' };
  if (runtimeS === undefined) return { leftOut: 'with no runtime' };

  const processors = parser.processors ?? 1;
  const nodes = Math.ceil(processors / site.processorsPerNode) || 1;
  const vcpus = processors / nodes;
  const nodeGib = (field: number): number | undefined => ((parser.known(field) ?? 0) * vcpus) / 2 ** 20 || undefined;
  const requestedMemoryGib = nodeGib(REQUESTED_MEMORY);
  const parameters: Record<string, Value> = { nodes, vcpus };
  if (requestedMemoryGib) parameters.memoryGib = requestedMemoryGib;

  const words = splitWords(text);
  const label = (field: number): string | number | undefined => {
    const number = Number(words[field]);
    return number < 0 ? undefined : Number.isNaN(number) ? words[field] : number;
  };
  const [user, executable, partition] = [label(USER), label(EXECUTABLE), label(PARTITION)];
  const submittedAtS = site.originS + (parser.known(SUBMIT) ?? 0);
  const cpuS = parser.known(CPU);
  return {
    line,
    id: String(parser.known(NUMBER)),
    // A user mostly runs the same few programs, so where the log names none the user is the best stand-in.
    application: executable === undefined ? `user-${user ?? 'unknown'}` : `executable-${executable}`,
    resource: partition === undefined ? site.computer : `${site.computer} partition ${partition}`,
    parameters,
    requestedMemoryGib,
    requestedTimeS: limitS,
    status: status === COMPLETED ? 'succeeded' : runtimeS >= (limitS ?? Infinity) ? 'timeout' : 'failed',
    runtimeS,
    submittedAtS,
    endedAtS: submittedAtS + (waitS ?? 0) + runtimeS,
    peakMemoryGib: nodeGib(MEMORY),
    cpuS: cpuS && cpuS * processors,
    waitS,
    owner: user === undefined ? undefined : `user-${user}`,
  };
}

/**
 * Reads the leading fields of a line into `fields` if they are plain decimals, and returns how many fields the line has,
 * or else 0. Splitting a million lines into strings would take longer than simulating them.
 */
function scanDecimals(text: string, fields: Float64Array): number {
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
