import type { LogRecord, Value } from 'mapek/plugin';
import { LEFT_OUT } from '../states.js';
import { splitWords } from '../traces/lines.js';
import { CPU, MEMORY, NUMBER, REQUESTED_MEMORY, REQUESTED_TIME, RUN, STATUS, SUBMIT, WAIT } from './lines.js';
import { CANCELLED, COMPLETED, FAILED, SwfLines, type Dialect } from './lines.js';

/** These fields are numbers in SWF, and may be names in GWF. */
const [USER, EXECUTABLE, PARTITION] = [11, 13, 15];

/** Reads a log's jobs as runs for the history. */
export function readJobs(file: string, dialect: Dialect): AsyncIterable<LogRecord[]> {
  const lines = new SwfLines(file, dialect);
  const comments = new Map<string, string>();
  let header: LogHeader | undefined;
  return lines.map(() => {
    const isJob = lines.parseJob();
    if (typeof isJob === 'object') return isJob;
    if (isJob) return toRecord(lines, (header ??= parseHeader(comments, dialect)));
    const [, name, value] = /^\s*;\s*(\w+)\s*:(.*)$/.exec(lines.text) ?? [];
    if (name && comments.size < 100 && !comments.has(name.toLowerCase()))
      comments.set(name.toLowerCase(), value!.trim());
    return (header = undefined);
  });
}

interface LogHeader {
  computer: string;
  processorsPerNode: number;
  originS: number;
}

function parseHeader(comments: ReadonlyMap<string, string>, dialect: Dialect): LogHeader {
  const number = (name: string): number => parseInt(comments.get(name) ?? '');
  return {
    computer: comments.get('computer')?.replace(/\s+/g, ' ') || dialect,
    processorsPerNode: number('maxprocs') / number('maxnodes') || Infinity,
    originS: number('unixstarttime') || 0,
  };
}

function toRecord(lines: SwfLines, header: LogHeader): LogRecord {
  const [runtimeS, waitS, limitS] = [lines.known(RUN), lines.known(WAIT), lines.known(REQUESTED_TIME) || undefined];
  const status = lines.known(STATUS) ?? COMPLETED;
  if (status === CANCELLED) return { leftOut: LEFT_OUT.cancelled };
  if (status !== COMPLETED && status !== FAILED) return { leftOut: 'a piece of another job' };
  if (runtimeS === undefined) return { leftOut: 'with no runtime' };

  const processors = lines.processors ?? 1;
  const nodes = Math.ceil(processors / header.processorsPerNode) || 1;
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
  const submittedAtS = header.originS + (lines.known(SUBMIT) ?? 0);
  const cpuS = lines.known(CPU);
  return {
    line: lines.line,
    id: String(lines.known(NUMBER)),
    // A user mostly runs the same few programs, so where the log names none the user is the best stand-in.
    application: executable === undefined ? `user-${user ?? 'unknown'}` : `executable-${executable}`,
    resource: partition === undefined ? header.computer : `${header.computer} partition ${partition}`,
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
