import { InputError, quoted, type Reader } from 'mapek/plugin';
import { GIB } from './cells/quantity.js';
import { isComment, mapLines } from './lines.js';
import { isUndersampled } from './sampling.js';
import { toLogRecords, type ScheduledJob } from './scheduled-job.js';
import type { SchedulerState } from './states.js';
import { sgeSeconds } from './sge/values.js';

/** `date time;type;id;message` */
const RECORD = /^\s*(\d\d\/\d\d\/\d{4} [\d:.]+);([a-z]);([^;]*);(.*)$/i;
const ATTRIBUTE = /(?<![\w.])([\w.]+)=(?:"([^"]*)"|'([^']*)'|(\S*))/g;
/** `71.head`, the element `71[3].head` or `71-3.head`, or the array `71[].head`. */
const ID = /^(\d+)(?:\[(\d*)\]|-(\d+))?/;
/** PBS polls a job's memory every 10 to 120 s, and Torque every 45 s. */
const SAMPLE_INTERVAL_S = 45;

/** The exit statuses of OpenPBS and PBS Professional for a job that passed a limit. */
const [OVER_TIME, OVER_MEMORY] = [
  [-28, -29],
  [-26, -27],
];
/** Torque's for memory, and SIGKILL and SIGTERM as a shell (128 + n) or the server (256 + n) reports them. */
const KILLED = [-10, 137, 143, 265, 271];
const DELETED = 271;

/** The accounting logs of OpenPBS, PBS Professional and Torque. Only the record of a job's end, `E`, is read. */
export const pbsReader: Reader = {
  name: 'pbs',
  recognises: (head) => head.some((line) => RECORD.test(line)),
  jobs: (file, options) => toLogRecords('pbs', mapLines(file, parseRecord), options),
};

function parseRecord(text: string, line: number): ScheduledJob | undefined {
  const [, stamp, type, written, message] = RECORD.exec(text) ?? [];
  if (!stamp && !isComment(text))
    throw new InputError('expected "date;type;id;message"; the line is malformed or cut off');
  // In lower case, `e` is the last phase of a job that released nodes. That job has an `E` record too.
  if (type !== 'E') return undefined;
  const [, id, index, torqueIndex] = ID.exec(written!) ?? [];
  if (!id) throw new InputError(`${quoted(written!)} is not a job id`);

  const attributes = new Map<string, string>();
  for (const [, name, a, b, c] of message!.matchAll(ATTRIBUTE)) attributes.set(name!.toLowerCase(), (a ?? b ?? c)!);
  const read = (name: string, parse: (text: string) => number | undefined = Number): number | undefined => {
    const text = attributes.get(name);
    const value = text ? parse(text) : undefined;
    if (!text || Number.isFinite(value)) return value;
    throw new InputError(`${name}: cannot read ${quoted(text)}`);
  };

  const exitCode = read('exit_status');
  if (exitCode === undefined) throw new InputError('the record has no Exit_status; the line is malformed or cut off');
  const [startedAtS, endedAtS] = [read('start') || undefined, read('end')];
  const usedS = read('resources_used.walltime', sgeSeconds);
  if (usedS === undefined && exitCode === 0 && index !== '' && message!.includes('resources_used.')) {
    throw new InputError('the record has no resources_used.walltime; the line is malformed or cut off');
  }
  const runtimeS = usedS ?? (startedAtS && endedAtS ? endedAtS - startedAtS : 0);
  const torque = parseNodes(attributes.get('resource_list.nodes'));
  // `nodect` counts the chunks of a request, and several may share a host.
  const hosts = countHosts(attributes.get('exec_host'));
  const nodes = read('unique_node_count') || hosts || read('resource_list.nodect') || torque?.nodes || 1;
  const cpus =
    read('total_execution_slots') || torque?.cpus || read('resource_list.ncpus') || read('resource_list.procs');
  const requested = (kind: string): number | undefined =>
    read(`resource_list.${kind}`, parseGib) ||
    (read(`resource_list.p${kind}`, parseGib) ?? 0) * (cpus ?? 1) ||
    undefined;
  // Some sites limit only virtual memory. The peak is taken in the measure that the request limits.
  const kind = !requested('mem') && requested('vmem') ? 'vmem' : 'mem';
  const requestedGib = requested(kind);
  const usedGib = read(`resources_used.${kind}`, parseGib) || undefined;
  const limitS = read('resource_list.walltime', sgeSeconds) || undefined;
  return {
    line,
    id,
    task: index || torqueIndex ? Number(index || torqueIndex) : undefined,
    stamp: stamp!,
    name: attributes.get('jobname'),
    owner: attributes.get('user'),
    queue: attributes.get('queue')?.trim(),
    state: classify(exitCode, runtimeS >= (limitS ?? Infinity), (usedGib ?? 0) >= 0.99 * (requestedGib ?? Infinity)),
    exitCode,
    submittedAtS: read('ctime'),
    startedAtS,
    endedAtS,
    runtimeS: index === '' ? 0 : runtimeS,
    limitS,
    cpuS: read('resources_used.cput', sgeSeconds),
    nodes,
    cpus,
    gpus: read('resource_list.ngpus'),
    // PBS sums memory over the nodes, so the fullest node needed at least the mean.
    memoryGib: requestedGib && requestedGib / nodes,
    peakMemoryGib: usedGib && usedGib / nodes,
    peakIsLowerBound: (usedGib && (nodes > 1 || isUndersampled(runtimeS, SAMPLE_INTERVAL_S))) || undefined,
    leftOut: index === '' ? 'the summary of an array' : undefined,
    field: (name) => attributes.get(name.toLowerCase()),
  };
}

function classify(exitCode: number, isLate: boolean, isFull: boolean): SchedulerState {
  if (exitCode === 0) return 'succeeded';
  if (OVER_MEMORY.includes(exitCode)) return 'out-of-memory';
  // Torque's -11 is a timeout and PBS's a rerun, so the limit decides.
  if (OVER_TIME.includes(exitCode) || (isLate && (exitCode < 0 || exitCode > 128))) return 'timeout';
  if (isFull && KILLED.includes(exitCode)) return 'out-of-memory';
  if (exitCode === DELETED) return 'cancelled';
  return exitCode < 0 ? 'lost' : 'failed';
}

/** Reads `node1/0*4+node1/1*4+node2/0-3`. */
const countHosts = (text = ''): number => new Set(text.match(/(?<=^|\+)[^+/]+/g)).size;

/** Reads Torque's request, such as `2:ppn=8+node7:ppn=4`. */
function parseNodes(text: string | undefined): { nodes: number; cpus: number } | undefined {
  if (!text) return undefined;
  const total = { nodes: 0, cpus: 0 };
  for (const chunk of text.split('+')) {
    const nodes = Number(/^\d+(?=:|$)/.exec(chunk)?.[0] ?? 1);
    total.nodes += nodes;
    total.cpus += nodes * Number(/ppn=(\d+)/.exec(chunk)?.[1] ?? 0);
  }
  return total;
}

/** Reads `1048576kb`. A bare number is bytes, and a word (`w`) is eight. */
function parseGib(text: string): number | undefined {
  const [, amount, prefix, unit] = /^(\d+(?:\.\d+)?)([kmgt]?)([bw]?)$/.exec(text.toLowerCase()) ?? [];
  return amount ? Number(amount) * GIB.get(prefix || 'b')! * (unit === 'w' ? 8 : 1) : undefined;
}
