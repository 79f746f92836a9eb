import { RUN_STATUSES, type RunStatus } from '../../../core/index.js';
import { didYouMean, InputError, quoted, type ImportRules, type Value } from '../../../descriptors/index.js';
import { plainName, slurmState, type SchedulerState } from '../../../plugins/readers/index.js';
import type { Column } from './columns.js';
import type { Draft, Entry } from './source.js';

const WORDS: Partial<Record<SchedulerState, string>> = {
  succeeded: 'succeeded success successful ok done complete finished passed true',
  failed: 'failure fail error errored crashed false',
  timeout: 'timedout timelimit',
  'out-of-memory': 'outofmemory oomkilled',
  cancelled: 'canceled aborted killed',
  queued: 'queued waiting',
  lost: 'lost',
};
const STATE_OF = new Map(
  Object.entries(WORDS).flatMap(([state, words]) => words.split(' ').map((word) => [word, state as SchedulerState])),
);

/** Why a job in this state says nothing about its application. */
export const NO_RUN: Record<Exclude<SchedulerState, RunStatus>, string> = {
  queued: 'not finished',
  running: 'not finished',
  cancelled: 'cancelled',
  lost: 'lost with a node or preempted',
  unknown: 'in an unknown state',
};

export const isRunStatus = (state: SchedulerState): state is RunStatus => RUN_STATUSES.includes(state as RunStatus);

/** Makes runs of the rows of a table, or of the objects of a JSON Lines file. */
export class RowReader {
  private readonly states = new Map<string, SchedulerState>();

  constructor(private readonly rules: ImportRules) {}

  /** `valueOf` gives the row's value in a column. */
  entryOf(line: number, columns: readonly Column[], valueOf: (column: Column) => Value | undefined): Entry {
    const fields: Record<string, Value | undefined> = {};
    const parameters: Record<string, Value> = {};
    let column: Column | undefined;
    let hasStatus = false;
    try {
      for (column of columns) {
        const value = valueOf(column);
        hasStatus ||= column.field?.name === 'status';
        if (value === undefined) continue;
        if (column.field && !column.field.isParameter) fields[column.name] = value;
        else parameters[column.name] = value;
      }
      column = undefined;
      const state = this.stateOf(fields, hasStatus);
      return isRunStatus(state) ? { line, draft: draftOf(fields, parameters, state) } : { leftOut: NO_RUN[state] };
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return { line, message: column ? `${column.written}: ${error.message}` : error.message };
    }
  }

  private stateOf({ status, exitCode }: { status?: string; exitCode?: string }, hasStatus: boolean): SchedulerState {
    if (status === undefined) {
      if (exitCode !== undefined) return /^0([:.]0)?$/.test(exitCode) ? 'succeeded' : 'failed';
      if (hasStatus) throw new InputError('the status is missing');
      return 'succeeded';
    }
    const known = this.states.get(status);
    if (known) return known;
    const ruled = Object.entries(this.rules.statuses ?? {}).find(([word]) => plainName(word) === plainName(status));
    // Slurm's short forms, such as `S` and `R`, mean other things elsewhere.
    const state = ruled?.[1] ?? STATE_OF.get(plainName(status)) ?? slurmState(status.length > 2 ? status : '');
    if (state === 'unknown') {
      const choices = didYouMean(status, RUN_STATUSES);
      throw new InputError(`the status ${quoted(status)} is unknown (rules can map it)${choices}`);
    }
    if (this.states.size < 1000) this.states.set(status, state);
    return state;
  }
}

function draftOf(
  fields: Record<string, Value | undefined>,
  parameters: Record<string, Value>,
  status: RunStatus,
): Draft {
  const numbers = fields as Record<string, number | undefined>;
  const texts = fields as Record<string, string | undefined>;
  const { startedAt, endedAt, totalCpus } = numbers;
  const runtimeS = numbers.runtimeS ?? (endedAt ?? NaN) - (startedAt ?? NaN);
  if (!(runtimeS >= 0)) throw new InputError(runtimeS < 0 ? 'the run ends before it starts' : 'the runtime is missing');
  if (totalCpus) parameters.vcpus ??= totalCpus / Number(parameters.nodes ?? 1);
  return {
    key: texts.runKey,
    id: texts.id,
    application: texts.application,
    version: texts.version,
    resource: texts.resource,
    parameters,
    status,
    runtimeS,
    endedAtS: endedAt ?? (startedAt === undefined ? undefined : startedAt + runtimeS),
    peakMemoryGib: numbers.peakMemoryGib,
    cpuS: numbers.cpuS,
    waitS: numbers.waitS,
    bootS: numbers.bootS,
    transferS: numbers.transferS,
    cost: numbers.cost,
    owner: texts.owner,
    jobId: texts.jobId,
    descriptor: texts.descriptor,
    estimate: estimateOf(numbers),
    utility: numbers.utility,
  };
}

function estimateOf(numbers: Record<string, number | undefined>): Draft['estimate'] {
  const utility = numbers['estimate.utility'];
  if (utility === undefined) return undefined;
  const [p05, p50, p95] = ['p05', 'p50', 'p95'].map((name) => numbers[`estimate.runtimeS.${name}`]);
  if (p05 === undefined || p50 === undefined || p95 === undefined) throw new InputError('the estimate is incomplete');
  return { runtimeS: { p05, p50, p95 }, utility };
}
