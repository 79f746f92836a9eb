import { errorMessage, InputError, readText, sum, type Reader } from 'mapek/plugin';
import { isComment, LENIENT } from '../lines.js';
import { toLogRecords, type ScheduledJob, type ScheduledRecord } from '../scheduled-job.js';
import { addStep, HETEROGENEOUS } from './steps.js';
import { slurmState } from './values.js';

/** From Slurm 23.02, a number that may be unset or infinite is an object. */
type SlurmNumber = number | null | { set?: boolean; infinite?: boolean; number?: number };
type Tres = { type?: string; name?: string | null; count?: SlurmNumber }[];
type State = string | string[];
type CpuTime = { total?: { seconds?: number; microseconds?: number } };

/** The fields of a job that are read, in the forms of Slurm 21.08 to 25.05. */
interface JsonJob {
  job_id?: SlurmNumber;
  name?: string;
  user?: string;
  partition?: string;
  cluster?: string;
  allocation_nodes?: SlurmNumber;
  array?: { job_id?: SlurmNumber; task_id?: SlurmNumber };
  het?: { job_id?: SlurmNumber };
  state?: { current?: State };
  required?: Partial<Record<'CPUs' | 'memory_per_cpu' | 'memory_per_node', SlurmNumber>>;
  tres?: { allocated?: Tres; requested?: Tres };
  time?: Partial<Record<'elapsed' | 'submission' | 'start' | 'end' | 'limit', SlurmNumber>> & CpuTime;
  steps?: {
    time?: CpuTime;
    state?: State;
    tasks?: { count?: SlurmNumber };
    nodes?: { count?: SlurmNumber };
    /** Despite its name, `requested` holds the measured use, with memory in bytes. */
    tres?: { requested?: { max?: Tres } };
  }[];
}

/** Slurm's NO_VAL, which older releases print for an unset 32-bit number. */
const NO_VALUE = 0xfffffffe;

/** The output of `sacct --json`, which is streamed, as it takes about 10 kB a job. */
export const sacctJsonReader: Reader = {
  name: 'sacct-json',
  recognises(head) {
    const text = head.filter((line) => !isComment(line)).join('\n');
    // `squeue --json` and `scontrol --json` list jobs too.
    return /^\s*\{/.test(text) && /"jobs"\s*:\s*\[\s*[{\]]/.test(text) && !/"(accrue_time|job_state)"/.test(text);
  },
  jobs: (file, options) => toLogRecords('slurm', readRecords(file), options),
};

async function* readRecords(file: string): AsyncGenerator<ScheduledRecord[]> {
  const { JSONParser } = await import('@streamparser/json');
  const parser = new JSONParser({ paths: ['$.jobs.*'], keepStack: false, separator: '' });
  const records: ScheduledRecord[] = [];
  parser.onValue = ({ value, key }) => records.push(toRecord(value as JsonJob | null, key as number));
  const parse = (step: () => void): void => {
    try {
      step();
    } catch (error) {
      throw new InputError({ file, message: `this is not valid JSON, or it is cut off: ${errorMessage(error)}` });
    }
  };
  for await (const piece of readText(file, LENIENT)) {
    parse(() => parser.write(piece));
    yield records.splice(0);
  }
  parse(() => parser.end());
}

function toNumber(value: SlurmNumber | undefined): number | undefined {
  if (typeof value === 'number') return value === NO_VALUE ? undefined : value === NO_VALUE + 1 ? Infinity : value;
  return value?.infinite ? Infinity : value?.set === false ? undefined : value?.number;
}

function tresCount(tres: Tres | undefined, type: string, name = /^/): number | undefined {
  const count = toNumber(tres?.find((one) => one.type === type && name.test(one.name ?? ''))?.count);
  return count! > 0 && count! < Number.MAX_SAFE_INTEGER ? count : undefined;
}

const cpuSeconds = (time?: CpuTime): number => (time?.total?.seconds ?? 0) + (time?.total?.microseconds ?? 0) / 1e6;

function toRecord(json: JsonJob | null, index: number): ScheduledRecord {
  const { time = {}, tres = {}, required = {}, array, steps } = json ?? {};
  const [id, runtimeS] = [toNumber(json?.job_id), toNumber(time?.elapsed)];
  const reason = [json?.state?.current ?? []].flat()[0];
  if (!json || id === undefined || runtimeS === undefined || typeof reason !== 'string') {
    return {
      path: ['jobs', index],
      message: `expected a job of sacct --json, with job_id, state.current and time.elapsed`,
    };
  }
  const granted = tres.allocated?.length ? tres.allocated : tres.requested;
  const nodes = tresCount(granted, 'node') ?? (toNumber(json.allocation_nodes) || 1);
  const cpus = tresCount(granted, 'cpu') ?? toNumber(required.CPUs);
  const totalMib = tresCount(granted, 'mem') ?? (toNumber(required.memory_per_cpu) ?? 0) * (cpus ?? 0);
  const task = toNumber(array?.task_id);
  const arrayId = task === undefined ? undefined : toNumber(array?.job_id) || undefined;
  const [submittedAtS, startedAtS, endedAtS] = [time.submission, time.start, time.end].map(
    (atS) => toNumber(atS) || undefined,
  );
  const job: ScheduledJob = {
    id: String(arrayId ?? id),
    task: arrayId && task,
    stamp: String(endedAtS ?? ''),
    name: json.name || undefined,
    owner: json.user || undefined,
    queue: json.partition || undefined,
    cluster: json.cluster || undefined,
    state: slurmState(reason),
    reason,
    submittedAtS,
    startedAtS,
    endedAtS,
    runtimeS,
    limitS: 60 * (toNumber(time.limit) ?? 0) || undefined,
    // Slurm measures CPU time on the steps, and the job's own total may be left at 0.
    cpuS: cpuSeconds(time) || sum((steps ?? []).map((step) => cpuSeconds(step.time))) || undefined,
    nodes,
    cpus,
    gpus: tresCount(granted, 'gres', /^gpu$/) ?? tresCount(granted, 'gres', /^gpu:/),
    memoryGib: (totalMib / nodes || (toNumber(required.memory_per_node) ?? 0)) / 1024 || undefined,
    leftOut: toNumber(json.het?.job_id) ? HETEROGENEOUS : undefined,
    field(name) {
      const value = (json as Record<string, unknown>)[name.toLowerCase()];
      return typeof value === 'string' ? value : undefined;
    },
  };
  for (const step of steps ?? []) {
    addStep(job, {
      isOutOfMemory: [step.state].flat().includes('OUT_OF_MEMORY'),
      taskGib: (tresCount(step.tres?.requested?.max, 'mem') ?? 0) / 2 ** 30,
      tasks: toNumber(step.tasks?.count),
      nodes: toNumber(step.nodes?.count),
    });
  }
  return job;
}
