import type { SchedulerState } from '../states.js';

const STATES: Record<Exclude<SchedulerState, 'unknown'>, string> = {
  queued: 'PENDING PD REQUEUED RQ REQUEUE_HOLD RH REQUEUE_FED RF RESV_DEL_HOLD RD SPECIAL_EXIT SE CONFIGURING CF',
  running: 'RUNNING R COMPLETING CG SUSPENDED S STOPPED ST RESIZING RS SIGNALING SI STAGE_OUT SO',
  succeeded: 'COMPLETED CD',
  failed: 'FAILED F',
  timeout: 'TIMEOUT TO DEADLINE DL',
  'out-of-memory': 'OUT_OF_MEMORY OUT_OF_ME OOM',
  cancelled: 'CANCELLED CA REVOKED RV',
  lost: 'NODE_FAIL NF BOOT_FAIL BF PREEMPTED PR',
};
const STATES_BY_WORD = new Map(
  Object.entries(STATES).flatMap(([state, words]) => words.split(' ').map((word) => [word, state as SchedulerState])),
);

const GIB_PER_UNIT = [-30, -20, -10, 0, 10, 20].map((power) => 2 ** power);
const MAX_ELEMENTS = 4_000_001;
/** Some releases print a request for each CPU as one for each node, with this flag left in the number of MiB. */
const PER_CPU_FLAG = 2 ** 31;

/** Reads a state in its long or short form, with any tail such as `by 1001` or `+`. */
export function slurmState(text: string): SchedulerState {
  return STATES_BY_WORD.get(text) ?? STATES_BY_WORD.get(/^\s*(\w*)/.exec(text)![1]!.toUpperCase()) ?? 'unknown';
}

/**
 * Reads a limit or a duration: `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` or `D-H:M:S`. No limit is `Infinity`; a blank,
 * `Partition_Limit` and other words are unknown.
 */
export function slurmSeconds(text: string): number | undefined {
  const [whole, days, first, second, third] =
    /^(?:(\d+)-)?(\d+)(?::(\d+(?:\.\d+)?))?(?::(\d+(?:\.\d+)?))?$/.exec(text) ?? [];
  if (!whole) return /^(unlimited|infinite)$/i.test(text) ? Infinity : undefined;
  if (!days && !third) return 60 * Number(first) + Number(second ?? 0);
  return 86_400 * Number(days ?? 0) + 3600 * Number(first) + 60 * Number(second ?? 0) + Number(third ?? 0);
}

/** Writes a limit as `D-HH:MM:SS`, rounded up. It is never 0, which to Slurm means no limit. */
export function slurmLimit(seconds: number): string {
  if (seconds === Infinity) return 'UNLIMITED';
  const whole = Math.max(1, Math.ceil(seconds));
  return `${Math.floor(whole / 86_400)}-${new Date((whole % 86_400) * 1000).toISOString().slice(11, 19)}`;
}

/** Reads a size such as `1.50T`, in GiB. `bare` is the unit of a number that has none. */
export function slurmGib(text: string, bare: 'B' | 'M' = 'M'): number | undefined {
  const [, amount, unit] = /^(\d+(?:\.\d+)?)([KMGTP]?)\+?$/i.exec(text) ?? [];
  return amount ? Number(amount) * GIB_PER_UNIT['BKMGTP'.indexOf(unit!.toUpperCase() || bare)]! : undefined;
}

/** Reads `ReqMem`, in GiB for each node: `4000Mc` is for each CPU, `1Gn` for each node and `8G` for the whole job. */
export function slurmRequestGib(text: string, nodes = 1, cpus?: number): number | undefined {
  const gib = slurmGib(text.replace(/[cn]$/, ''));
  // A request of 0 is one for all that the node has.
  if (!gib) return undefined;
  const isFlagged = gib * 1024 > PER_CPU_FLAG;
  if (!isFlagged && !text.endsWith('c')) return text.endsWith('n') ? gib : gib / nodes;
  return cpus && ((isFlagged ? gib - PER_CPU_FLAG / 1024 : gib) * cpus) / nodes;
}

/** Reads a count, which Slurm shortens from 1,024 on: `2K`. */
export function slurmCount(text: string): number | undefined {
  if (/^\d*$/.test(text)) return text ? Number(text) : undefined;
  const [, amount, unit] = /^(\d+(?:\.\d+)?(?:E\+\d+)?)([KM]?)$/.exec(text) ?? [];
  return amount ? Math.round(Number(amount) * (unit === 'M' ? 2 ** 20 : unit ? 1024 : 1)) : undefined;
}

export interface SlurmId {
  /** For an element, the id of its array. */
  id: string;
  /** The elements that the row stands for; missing outside arrays. */
  tasks?: number[];
  /** `batch`, `extern` or a number; missing on a job's own row. */
  step?: string;
}

/** Reads `12`, `12.batch`, `9_4`, `20_[7-99%5]` or `31+1`, a component of a heterogeneous job. */
export function slurmId(text: string): SlurmId | undefined {
  const [, id, task, ranges, step] =
    /^(\d+(?:\+\d+)?)(?:_(\d+)|_\[([\d,:-]+)(?:%\d+)?\])?(?:\.(.+))?$/.exec(text) ?? [];
  if (!id) return undefined;
  if (!ranges) return { id, tasks: task ? [Number(task)] : undefined, step };
  const tasks = taskList(ranges);
  return tasks && { id, tasks, step };
}

/** Lists `1,3,7-99:2`, as both Slurm and Grid Engine write an array's elements. */
export function taskList(ranges: string): number[] | undefined {
  const tasks: number[] = [];
  for (const range of ranges.split(',')) {
    const [, first, last = first, step = 1] = /^(\d{1,10})(?:-(\d{1,10})(?::([1-9]\d*))?)?$/.exec(range) ?? [];
    if (!first || tasks.length + (Number(last) - Number(first)) / Number(step) > MAX_ELEMENTS) return undefined;
    for (let task = Number(first); task <= Number(last); task += Number(step)) tasks.push(task);
  }
  return tasks;
}
