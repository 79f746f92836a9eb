import { didYouMean, formatDuration, InputError, quoted, RUN_STATUSES } from 'mapek/plugin';
import type { ImportRules, LoggedJob, LogRecord, RunStatus, Value } from 'mapek/plugin';
import { plainName } from '../cells/split.js';
import { isRunStatus, LEFT_OUT, type SchedulerState } from '../states.js';
import { slurmState } from '../slurm/values.js';
import { isGuessed, isParameter } from './columns.js';
import type { Column } from './fields.js';

const WORDS: Partial<Record<SchedulerState, string>> = {
  succeeded: 'succeeded success successful ok done complete finished passed true',
  failed: 'failure fail error errored crashed false',
  timeout: 'timedout timelimit',
  'out-of-memory': 'outofmemory oomkilled',
  cancelled: 'canceled aborted killed',
  queued: 'queued waiting',
  lost: 'lost',
};
const STATES = new Map(
  Object.entries(WORDS).flatMap(([state, words]) => words.split(' ').map((word) => [word, state as SchedulerState])),
);

/** Converts the rows of a table, or the objects of a JSON Lines file, to jobs. */
export class RowReader {
  private readonly states = new Map<string, SchedulerState>();

  constructor(private readonly rules: ImportRules = {}) {}

  /** `valueOf` gives the row's value in a column. */
  read(line: number, columns: readonly Column[], valueOf: (column: Column) => Value | undefined): LogRecord {
    const fields: Record<string, Value | undefined> = {};
    const parameters: Record<string, Value> = {};
    let column: Column | undefined;
    let runtime: Column | undefined;
    let hasStatus = false;
    try {
      for (column of columns) {
        const value = valueOf(column);
        hasStatus ||= column.field?.name === 'status';
        if (value === undefined) continue;
        if (column.isCheck) checkRuntime(runtime, fields.runtimeS as number, value as number, quoted(column.written));
        else if (isParameter(column)) parameters[column.name] = value;
        else {
          fields[column.name] = value;
          if (column.name === 'runtimeS') runtime = column;
        }
      }
      column = undefined;
      const state = this.parseState(fields, hasStatus);
      if (!isRunStatus(state)) return { leftOut: LEFT_OUT[state] };
      const job = toJob(line, fields, parameters, state);
      const spanS = Number(fields.endedAt) - Number(fields.startedAt);
      // Dates with no time of day say little about a runtime.
      if (spanS % 86_400) checkRuntime(runtime, job.runtimeS, spanS, 'the time from start to end');
      return job;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return { line, message: column && !column.isCheck ? `${column.written}: ${error.message}` : error.message };
    }
  }

  private parseState({ status, exitCode }: { status?: string; exitCode?: string }, hasStatus: boolean): SchedulerState {
    if (status === undefined) {
      if (exitCode !== undefined) return /^0([:.]0)?$/.test(exitCode) ? 'succeeded' : 'failed';
      if (hasStatus) throw new InputError('the status is missing');
      return 'succeeded';
    }
    const known = this.states.get(status);
    if (known) return known;
    const ruled = Object.entries(this.rules.statuses ?? {}).find(([word]) => plainName(word) === plainName(status));
    // Slurm's short forms, such as `S` and `R`, mean other things elsewhere.
    const state = ruled?.[1] ?? STATES.get(plainName(status)) ?? slurmState(status.length > 2 ? status : '');
    if (state === 'unknown') {
      const choices = didYouMean(status, RUN_STATUSES);
      throw new InputError(`the status ${quoted(status)} is unknown (rules can map it)${choices}`);
    }
    if (this.states.size < 1000) this.states.set(status, state);
    return state;
  }
}

/** Whether two measures of one duration differ by more than overheads, rounding or a change of clocks explain. */
export function disagree(aS: number, bS: number): boolean {
  const gapS = Math.abs(aS - bS);
  return gapS > Math.max(120, 0.1 * bS) && Math.abs(gapS - 3600) > 1;
}

/** Refuses a runtime whose column was guessed if another column contradicts it. */
function checkRuntime(column: Column | undefined, runtimeS: number, otherS: number, other: string): void {
  if (!column || !isGuessed(column) || !disagree(runtimeS, otherS)) return;
  const conflict = `${quoted(column.written)} is ${formatDuration(runtimeS)}, but ${other} is ${formatDuration(otherS)}`;
  throw new InputError(`${conflict}; with --rules, map the right column to runtimeS, and a limit to requestedTimeS`);
}

function toJob(
  line: number,
  fields: Record<string, Value | undefined>,
  parameters: Record<string, Value>,
  status: RunStatus,
): LoggedJob {
  const numbers = fields as Record<string, number | undefined>;
  const texts = fields as Record<string, string | undefined>;
  const { submittedAt, startedAt, endedAt, submitS, endS, totalCpus } = numbers;
  const runtimeS = numbers.runtimeS ?? (endedAt ?? NaN) - (startedAt ?? NaN);
  if (!(runtimeS >= 0)) throw new InputError(runtimeS < 0 ? 'the run ends before it starts' : 'the runtime is missing');
  if (totalCpus) parameters.vcpus ??= totalCpus / Number(parameters.nodes ?? 1);
  const endedAtS = endedAt ?? (startedAt === undefined ? undefined : startedAt + runtimeS);
  const submittedAtS = endedAtS === undefined ? submitS : submittedAt;
  const waitS = (endedAtS ?? endS ?? NaN) - runtimeS - (submittedAtS ?? NaN);
  return {
    line,
    key: texts.runKey,
    id: texts.id,
    application: texts.application,
    version: texts.version,
    resource: texts.resource,
    parameters,
    status,
    runtimeS,
    requestedMemoryGib: numbers.requestedMemoryGib,
    requestedTimeS: numbers.requestedTimeS,
    submittedAtS,
    endedAtS,
    fallbackEndS: endS ?? (submitS === undefined ? undefined : submitS + (numbers.waitS ?? 0) + runtimeS),
    peakMemoryGib: numbers.peakMemoryGib,
    peakIsLowerBound: fields.peakIsLowerBound ? true : undefined,
    cpuS: numbers.cpuS,
    waitS: numbers.waitS ?? (waitS >= 0 ? waitS : undefined),
    bootS: numbers.bootS,
    transferS: numbers.transferS,
    mergeS: numbers.mergeS,
    maxRuntimeS: numbers.maxRuntimeS,
    cost: numbers.cost,
    owner: texts.owner,
    jobId: texts.jobId,
    descriptor: texts.descriptor,
    estimate: toEstimate(numbers),
    utility: numbers.utility,
  };
}

function toEstimate(numbers: Record<string, number | undefined>): LoggedJob['estimate'] {
  const utility = numbers['estimate.utility'];
  if (utility === undefined) return undefined;
  const [p05, p50, p95] = ['p05', 'p50', 'p95'].map((name) => numbers[`estimate.runtimeS.${name}`]);
  if (p05 === undefined || p50 === undefined || p95 === undefined) throw new InputError('the estimate is incomplete');
  return { runtimeS: { p05, p50, p95 }, utility };
}
