import { InputError, LATEST_S, quoted } from 'mapek/plugin';
import type { Arrival, LogRecord, Problem, Reader, TraceEntry, Value, Warn } from 'mapek/plugin';
import { readHead } from './lines.js';
import { NumericLines } from './numeric-lines.js';
import { LEFT_OUT } from './states.js';
import { readCsvTrace } from './traces/csv.js';
import { orderChecker, parseWord, splitWords } from './traces/lines.js';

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

/** A cursor over the lines of a log. In its `fields`, a negative number means unknown. */
class SwfLines extends NumericLines {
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

/** A class, because V8 may decide to allocate a literal's objects in the old generation, which doubles the memory. */
class SwfArrival implements Arrival {
  readonly type = 'job';
  name: number;
  atS: number;
  cores: number;
  durationS: number;
  estimateS: number | undefined;
  memoryGib: number | undefined;
  file: string;
  line: number;

  constructor(lines: SwfLines, cores: number) {
    const kibPerCore = lines.known(REQUESTED_MEMORY) || lines.known(MEMORY);
    this.name = lines.fields[NUMBER]!;
    this.atS = lines.fields[SUBMIT]!;
    this.cores = cores;
    this.durationS = lines.fields[RUN]!;
    this.estimateS = lines.known(REQUESTED_TIME) || undefined;
    this.memoryGib = kibPerCore ? (kibPerCore * cores) / 2 ** 20 : undefined;
    this.file = lines.file;
    this.line = lines.line;
  }
}

async function* readArrivals(file: string, dialect: Dialect, warn: Warn): AsyncGenerator<TraceEntry[]> {
  const lines = new SwfLines(file, dialect);
  const { fields } = lines;
  const checkOrder = orderChecker(file);
  let skipped = 0;
  yield* lines.map((): TraceEntry | undefined => {
    const isJob = lines.parseJob();
    if (typeof isJob === 'object') throw new InputError({ file, ...isJob });
    if (!isJob || lines.isPartial) return undefined;
    const { line } = lines;
    const durationS = fields[RUN]!;
    const cores = lines.processors;
    if (durationS > LATEST_S) {
      throw new InputError({ file, line, message: `the run time must be at most ${LATEST_S} s, not ${durationS}` });
    }
    if (durationS < 0 || !cores || fields[SUBMIT] === -1) return void skipped++;
    checkOrder(fields[SUBMIT]!, line);
    return new SwfArrival(lines, cores);
  });
  if (skipped) warn(`${file}: left out ${skipped} of the jobs, whose submit time, run time or processors are unknown`);
}

function readJobs(file: string, dialect: Dialect): AsyncIterable<LogRecord[]> {
  const lines = new SwfLines(file, dialect);
  const header = new Map<string, string>();
  let site: Site | undefined;
  return lines.map(() => {
    const isJob = lines.parseJob();
    if (typeof isJob === 'object') return isJob;
    if (isJob) return toRecord(lines, (site ??= toSite(header, dialect)));
    const [, name, value] = /^\s*;\s*(\w+)\s*:(.*)$/.exec(lines.text) ?? [];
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

function toRecord(lines: SwfLines, site: Site): LogRecord {
  const [runtimeS, waitS, limitS] = [lines.known(RUN), lines.known(WAIT), lines.known(REQUESTED_TIME) || undefined];
  const status = lines.known(STATUS) ?? COMPLETED;
  if (status === CANCELLED) return { leftOut: LEFT_OUT.cancelled };
  if (status !== COMPLETED && status !== FAILED) return { leftOut: 'a piece of another job' };
  if (runtimeS === undefined) return { leftOut: 'with no runtime' };

  const processors = lines.processors ?? 1;
  const nodes = Math.ceil(processors / site.processorsPerNode) || 1;
  const vcpus = processors / nodes;
  const nodeGib = (field: number): number | undefined => ((lines.known(field) ?? 0) * vcpus) / 2 ** 20 || undefined;
  const requestedMemoryGib = nodeGib(REQUESTED_MEMORY);
  const parameters: Record<string, Value> = { nodes, vcpus };
  if (requestedMemoryGib) parameters.memoryGib = requestedMemoryGib;

  const words = splitWords(lines.text);
  const label = (field: number): string | number | undefined => {
    const number = Number(words[field]);
    return number < 0 ? undefined : Number.isNaN(number) ? words[field] : number;
  };
  const [user, executable, partition] = [label(USER), label(EXECUTABLE), label(PARTITION)];
  const submittedAtS = site.originS + (lines.known(SUBMIT) ?? 0);
  const cpuS = lines.known(CPU);
  return {
    line: lines.line,
    id: String(lines.known(NUMBER)),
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
