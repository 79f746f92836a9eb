import { InputError, quoted, type LogRecord, type Reader, type RunStatus, type Value } from 'mapek/plugin';
import { BYTES, GIB, SECONDS } from './cells/quantity.js';
import { plainName } from './cells/split.js';
import { isUndersampled } from './sampling.js';
import { LEFT_OUT } from './states.js';
import { readKnownTable, type NamedCells } from './tables/known-table.js';
import { hasHeader, readTable } from './tables/table.js';

const names = (list: string): Set<string> => new Set(list.split(/\s+/).map(plainName));

/** The fields of a trace that other tables seldom have, and the rest. A pipeline chooses any of them. */
const DISTINCTIVE = names('task_id hash native_id realtime peak_rss peak_vmem rchar wchar');
const COMMON = names(`process tag name status exit module container cpus time disk memory attempt submit start complete
  duration queue %cpu %mem rss vmem syscr syscw read_bytes write_bytes vol_ctxt inv_ctxt env workdir script scratch
  error_action hostname cpu_model accelerator accelerator_type`);

/** The task's wrapper samples memory every second at first. */
const SAMPLE_INTERVAL_S = 1;
/** SIGKILL; and SIGUSR2, which Nextflow has the scheduler send shortly before the time limit. */
const [KILLED, TIME_WARNING] = [137, 140];
const TIME_WARNING_S = 90;

/** The trace file of `nextflow run -with-trace`, with readable units or with `trace.raw`. */
export const nextflowReader: Reader = {
  name: 'nextflow',
  recognises: (head) => hasHeader(head, isHeader),
  async *jobs(file, options) {
    const table = await readTable(file, { ...options, isHeader, expected: "the fields of Nextflow's trace" });
    const has = (name: string): boolean => table.columnOf(name) >= 0;
    const missing = [
      !has('name') && !has('process') && !options.application && 'name',
      !has('status') && !has('exit') && 'status',
      // `duration` includes the wait in the queue.
      !has('realtime') && !(has('start') && has('complete')) && 'realtime',
    ].filter(Boolean);
    const message = `this Nextflow trace lacks ${missing.join(' and ')}; add that to trace.fields`;
    if (missing.length) throw new InputError({ file, line: table.header.line, message });
    yield* readKnownTable(table, options, toRecord);
  },
};

function isHeader(header: string[]): boolean {
  const distinctive = header.filter((name) => DISTINCTIVE.has(name)).length;
  const known = distinctive + header.filter((name) => COMMON.has(name)).length;
  const hasRuntimeOfItsOwn = header.some((name) => /^(runtime|elapsed)/.test(name));
  return (distinctive >= 2 || header.includes('realtime')) && known >= 0.6 * header.length && !hasRuntimeOfItsOwn;
}

function toRecord(cells: NamedCells, line: number): LogRecord {
  const state = cells.text('status')?.toUpperCase();
  if (state === 'ABORTED') return { leftOut: LEFT_OUT.cancelled };
  if (state === 'NEW' || state === 'SUBMITTED' || state === 'RUNNING') return { leftOut: LEFT_OUT.running };
  if (state && !['COMPLETED', 'CACHED', 'FAILED'].includes(state)) {
    throw new InputError(`the status ${quoted(state)} is unknown`);
  }
  // In a raw trace, durations are in milliseconds and sizes in bytes.
  const seconds = (name: string): number | undefined => cells.amount(name, SECONDS, 1e-3);
  const gib = (name: string): number | undefined => cells.amount(name, GIB, 2 ** -30) || undefined;

  const exitCode = cells.amount('exit');
  if (!state && exitCode === undefined) throw new InputError('the status is missing');
  const hasFailed = state ? state === 'FAILED' : exitCode !== 0;
  const [submittedAtS, startedAtS, completedAtS] = [cells.time('submit'), cells.time('start'), cells.time('complete')];
  const runtimeS = seconds('realtime') ?? (completedAtS ?? NaN) - (startedAtS ?? NaN);
  if (!(runtimeS >= 0))
    return hasFailed || state === 'CACHED' ? { leftOut: 'with no runtime' } : { line, message: 'realtime is missing' };

  const [requestedMemoryGib, requestedTimeS] = [gib('memory'), seconds('time') || undefined];
  const [vcpus, inputBytes] = [cells.amount('cpus'), cells.amount('rchar', BYTES)];
  const parameters: Record<string, Value> = { nodes: 1 };
  if (vcpus) parameters.vcpus = vcpus;
  if (inputBytes) parameters.inputBytes = Math.round(inputBytes);

  const [name, hash, durationS] = [cells.text('name'), cells.text('hash'), seconds('duration')];
  const application = cells.text('process') ?? name?.replace(/\s\(.*$/s, '');
  const endedAtS = completedAtS ?? (submittedAtS === undefined ? undefined : submittedAtS + (durationS ?? runtimeS));
  const waitS = startedAtS && submittedAtS ? startedAtS - submittedAtS : (durationS ?? NaN) - runtimeS;
  const [peakMemoryGib, cpuPercent] = [gib('peak_rss'), cells.amount('%cpu')];
  return {
    line,
    // A resumed run lists a task again as CACHED, with the same hash. The scheduler's id comes first, as keys that
    // rise are quicker to index.
    key: hash && `nextflow:${cells.text('native_id') ?? ''}:${hash}:${name ?? application}`,
    id: cells.text('task_id') ?? name,
    application,
    resource: cells.text('queue') ?? 'nextflow',
    parameters,
    requestedMemoryGib,
    requestedTimeS,
    status: hasFailed ? classifyFailure(exitCode, runtimeS, requestedTimeS) : 'succeeded',
    runtimeS,
    submittedAtS,
    endedAtS,
    peakMemoryGib,
    peakIsLowerBound: (peakMemoryGib && isUndersampled(runtimeS, SAMPLE_INTERVAL_S)) || undefined,
    cpuS: cpuPercent === undefined ? undefined : (cpuPercent / 100) * runtimeS,
    waitS: waitS >= 0 ? waitS : undefined,
  };
}

function classifyFailure(exitCode: number | undefined, runtimeS: number, limitS: number | undefined): RunStatus {
  const isSignal = exitCode === undefined || exitCode > 128;
  if (limitS ? isSignal && runtimeS >= Math.max(limitS / 2, limitS - TIME_WARNING_S) : exitCode === TIME_WARNING)
    return 'timeout';
  return exitCode === KILLED ? 'out-of-memory' : 'failed';
}
