import { InputError, quoted } from 'mapek/plugin';
import { parseTime, type TimeOptions } from '../cells/time.js';
import type { FieldLookup, ScheduledJob } from '../scheduled-job.js';
import type { SchedulerState } from '../states.js';
import { sgeGib, sgeSeconds } from './values.js';

/** Values of `failed`. */
const RESCHEDULED = [24, 25];
const OVER_A_LIMIT = 37;
const OVER_TIME = 44;
const OVER_MEMORY = [46, 52];
const AFTER_THE_JOB = 100;
/** Exit statuses. */
const KILLED = 137;
const OUT_OF_CPU_TIME = 152;

const requestPattern = (name: string): RegExp => new RegExp(`[ ,]${name}=([^ ,]+)`);
const [H_RT, H_VMEM] = [requestPattern('h_rt'), requestPattern('h_vmem')];
const [M_MEM_FREE, MEM_FREE] = [requestPattern('m_mem_free'), requestPattern('mem_free')];

const NOT_KNOWN = /^(|0|-\/-|none|undefined)$/i;

/** The job that a record describes; nothing for the record of one task inside a parallel job. */
export function toScheduledJob(line: number, at: FieldLookup, options: TimeOptions): ScheduledJob | undefined {
  if (!/^(|none)$/i.test(at('pe_taskid'))) return undefined;
  const needed = (name: string, parse: (text: string) => number | undefined): number => {
    const value = parse(at(name));
    if (value !== undefined && Number.isFinite(value)) return value;
    throw new InputError(at(name) ? `${name}: ${quoted(at(name))} is not a number` : `the record has no ${name}`);
  };
  const time = (name: string): number | undefined => {
    const text = at(name);
    if (NOT_KNOWN.test(text)) return undefined;
    // Where Grid Engine writes slashes, the month comes first.
    const atS = parseTime(text, { timeZone: options.timeZone, dateOrder: options.dateOrder ?? 'mdy' });
    if (atS === undefined) throw new InputError(`${name}: ${quoted(text)} is not a time`);
    return atS;
  };
  const category = at('category');
  const requested = (limit: RegExp): string => limit.exec(category)?.[1] ?? '';

  const id = String(needed('jobnumber', parseInt));
  const failed = needed('failed', parseInt);
  const exitCode = needed('exit_status', parseInt);
  const runtimeS = needed('ru_wallclock', sgeSeconds);
  const limitS = sgeSeconds(requested(H_RT));
  const cpus = parseInt(at('slots')) || undefined;
  const virtualLimit = requested(H_VMEM);
  const slotGib = sgeGib(virtualLimit || requested(M_MEM_FREE) || requested(MEM_FREE));
  const memoryGib = slotGib ? slotGib * (cpus ?? 1) : undefined;
  const { peakMemoryGib, peakIsLowerBound } = readPeak(at, Boolean(virtualLimit));
  const isFull = Boolean(virtualLimit && memoryGib && peakMemoryGib && peakMemoryGib >= 0.99 * memoryGib);
  const isLate = limitS === undefined ? undefined : runtimeS >= limitS - 1;
  return {
    line,
    id,
    task: parseInt(at('taskid')) || undefined,
    stamp: at('end_time'),
    name: at('jobname') || undefined,
    owner: at('owner') || undefined,
    queue: at('qname') || undefined,
    state: classify(failed, exitCode, isLate, isFull),
    reason: failed ? `failed ${at('failed').replace(/\s+/g, ' ')}` : undefined,
    exitCode,
    submittedAtS: time('qsub_time'),
    startedAtS: time('start_time'),
    endedAtS: time('end_time'),
    runtimeS,
    limitS,
    cpuS: sgeSeconds(at('cpu')),
    cpus,
    memoryGib,
    peakMemoryGib,
    peakIsLowerBound,
    field: (name) => at(name.toLowerCase()) || undefined,
  };
}

/** Most releases record a kill for time, for memory and on request alike, so the limits decide which it was. */
function classify(failed: number, exitCode: number, isLate: boolean | undefined, isFull: boolean): SchedulerState {
  if (failed === 0 && exitCode === 0) return 'succeeded';
  if (RESCHEDULED.includes(failed)) return 'lost';
  if (OVER_MEMORY.includes(failed)) return 'out-of-memory';
  if (failed === OVER_TIME || exitCode === OUT_OF_CPU_TIME) return 'timeout';
  if (failed !== OVER_A_LIMIT && exitCode !== KILLED) return 'failed';
  if (isLate) return 'timeout';
  if (isFull) return 'out-of-memory';
  if (failed === OVER_A_LIMIT) return 'timeout';
  return failed === AFTER_THE_JOB ? 'cancelled' : 'failed';
}

/**
 * The peak in the measure that the request limits: `h_vmem` limits virtual memory. Only newer releases give `maxrss`.
 * `ru_maxrss` (KiB) covers one process, but catches the short peaks that sampling misses.
 */
function readPeak(at: FieldLookup, isVirtual: boolean): Pick<ScheduledJob, 'peakMemoryGib' | 'peakIsLowerBound'> {
  const written = at('ru_maxrss');
  const processGib = Number(written) / 2 ** 20 || (sgeGib(written) ?? 0);
  const [resident, virtual] = [sgeGib(at('maxrss')), sgeGib(at('maxvmem'))];
  const sampledGib = (isVirtual ? virtual || resident : resident || virtual) ?? 0;
  const peakMemoryGib = Math.max(processGib, sampledGib) || undefined;
  // Virtual memory is never less than resident memory, so here sampling missed its peak.
  const isMissed = isVirtual && peakMemoryGib !== undefined && (virtual ?? 0) < peakMemoryGib;
  return { peakMemoryGib, peakIsLowerBound: isMissed || undefined };
}
