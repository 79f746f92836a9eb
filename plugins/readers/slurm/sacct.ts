import { InputError, quoted, type Reader } from 'mapek/plugin';
import { plainName } from '../cells/split.js';
import { parseTime, type TimeOptions } from '../cells/time.js';
import { orProblem, readHead } from '../lines.js';
import { parseFile, parseLog, toLogRecords } from '../scheduled-job.js';
import type { FieldLookup, LogParser, ParsedLog, ScheduledJob, ScheduledRecord } from '../scheduled-job.js';
import { isTotal } from '../tables/table.js';
import { fieldName, isMultilineField, SacctLayout } from './sacct-layout.js';
import { addStep, HETEROGENEOUS, type JobStep } from './steps.js';
import { slurmCount, slurmGib, slurmId, slurmRequestGib, slurmSeconds, slurmState, type SlurmId } from './values.js';

export interface SacctOptions extends TimeOptions {
  /** The fields of sacct's `--format`, for output that has no header. */
  fields?: readonly string[];
  /** Whether a row such as `20_[7-99]` gives a job for each element, as by default, or one for all. */
  expand?: boolean;
}

const NOT_KNOWN = /^(|unknown|none|invalid|n\/a)$/i;
const MAX_LINES_A_ROW = 1000;
/** Without these, steps cannot be told from jobs, nor failures from successes. */
const REQUIRED = { JobID: ['jobid', 'jobidraw'], State: ['state'] };

/** The output of `sacct -P`. */
export const sacctReader: Reader = {
  name: 'sacct',
  recognises: (head, _, { fields }) => Boolean(fields) || head.some(isSacctLine),
  async *jobs(file, options) {
    const names = options.fields?.map(fieldName);
    const declared = (await readHead(file)).map((line) => SacctLayout.fromHeader(line)).find(Boolean)?.names ?? names;
    for (const [field, spellings] of Object.entries(REQUIRED)) {
      if (!declared || spellings.some((name) => declared.includes(name))) continue;
      const fix = "add it to sacct's --format, or use --format csv if each row is a whole job";
      throw new InputError({ file, line: 1, message: `this sacct output has no ${field}; ${fix}` });
    }
    if (declared && !declared.includes('jobname') && !options.application && !options.rules?.columns) {
      const message = "this sacct output has no JobName; add it to sacct's --format, or use --application";
      throw new InputError({ file, line: 1, message });
    }
    yield* toLogRecords('slurm', parseFile(new SacctParser({ ...options, expand: false }), file), options);
  },
};

/** Reads the output of `sacct -P`: one job for each job or element of an array, and none for a step. */
export const parseSacct = (text: string, options: SacctOptions = {}): ParsedLog =>
  parseLog(new SacctParser(options), text);

/** A site's own table may have a job id and a state too, but not with sacct's separator or its spelling. */
function isSacctLine(line: string): boolean {
  if (!SacctLayout.fromHeader(line)) return /\|/.test(line) && SacctLayout.fromRow(line) !== undefined;
  if (/\b(application|runtime|input\.)/i.test(line)) return false;
  return line.includes('|') || line.includes('\x1f') || (/\bJob(ID|Name)/.test(line) && /\b(Elapsed|End)/.test(line));
}

class SacctParser implements LogParser {
  private layout?: SacctLayout;
  private line = 0;
  private records: ScheduledRecord[] = [];
  /** The job whose steps may still follow. */
  private open?: { stepPrefix: string; job: ScheduledJob; tasks?: number[] };
  /** The lines so far of a row that a line break has split. */
  private partial?: { line: number; text: string };

  constructor(private readonly options: SacctOptions) {}

  read(lines: readonly string[]): ScheduledRecord[] {
    for (const text of lines) {
      this.line++;
      if (!/\w/.test(text) || text.startsWith('```')) continue;
      // The output of several calls may be joined, each with its header. A site's banner may come before the first.
      const declared = /job.?id/i.test(text) ? SacctLayout.fromHeader(text) : undefined;
      this.layout = declared ?? this.layout ?? SacctLayout.fromRow(text, this.options.fields);
      if (this.layout && !declared) this.readLine(text, this.layout);
    }
    return this.records.splice(0);
  }

  end(): ScheduledRecord[] {
    this.rejectPartial();
    this.closeJob();
    return this.records.splice(0);
  }

  private readLine(text: string, layout: SacctLayout): void {
    const cells = layout.split(text);
    if (!layout.isMultiline || layout.startsRow(text) || (cells && !this.partial && !this.open)) {
      this.rejectPartial();
      if (cells) this.readRow(this.line, cells, layout);
      else this.partial = { line: this.line, text };
    } else if (this.partial) {
      const { line } = this.partial;
      const joined = layout.split((this.partial.text += `\n${text}`));
      if (joined) {
        this.partial = undefined;
        this.readRow(line, joined, layout);
      } else if (this.line - line > MAX_LINES_A_ROW) this.rejectPartial();
    } else if (!isMultilineField(layout.names.at(-1)!)) this.partial = { line: this.line, text };
    // Otherwise the line continues the last field of the row before, which is not used.
  }

  private rejectPartial(): void {
    if (!this.partial) return;
    const message = `the row does not have the ${this.layout!.names.length} fields of the header`;
    this.records.push({ line: this.partial.line, message });
    this.partial = undefined;
  }

  private readRow(line: number, cells: string[], { columns }: SacctLayout): void {
    const at: FieldLookup = (name) => {
      const column = columns.get(name);
      return column === undefined ? '' : cells[column]!.trim();
    };
    const problem = orProblem(line, () => {
      const written = at('jobid') || at('jobidraw');
      if (this.open && written.startsWith(this.open.stepPrefix)) return addStep(this.open.job, toStep(at));
      const id = slurmId(written);
      if (!id && isTotal({ line, cells })) return;
      if (!id) throw new InputError(`${quoted(written)} is not a job id`);
      if (id.step !== undefined) return;
      this.closeJob();
      this.open = { stepPrefix: `${written}.`, job: toJob(line, id, at, this.options), tasks: id.tasks };
    });
    if (problem) this.records.push(problem);
  }

  private closeJob(): void {
    if (!this.open) return;
    const { job, tasks } = this.open;
    this.records.push(job);
    if (tasks && this.options.expand !== false) for (const task of tasks.slice(1)) this.records.push({ ...job, task });
    this.open = undefined;
  }
}

function toJob(line: number, { id, tasks }: SlurmId, at: FieldLookup, options: TimeOptions): ScheduledJob {
  const read = (name: string, kind: string, parse: (text: string) => number | undefined): number | undefined => {
    const text = at(name);
    if (!text) return undefined;
    const value = parse(text);
    if (value !== undefined || NOT_KNOWN.test(text)) return value;
    throw new InputError(`${name}: ${quoted(text)} is not ${kind}`);
  };
  const time = (name: string): number | undefined =>
    read(name, 'a full date and time; run sacct with SLURM_TIME_FORMAT=standard', (text) => parseTime(text, options));
  const count = (name: string): number | undefined => read(name, 'a count', slurmCount);
  const granted = at('alloctres') || at('reqtres');
  const tres = (pattern: RegExp, parse = slurmCount): number | undefined =>
    granted ? parse(pattern.exec(granted)?.[1] ?? '') : undefined;
  const cpuTime = (name: string): number => (at(name) && slurmSeconds(at(name))) || 0;

  const nodes = count('nnodes') || count('allocnodes') || tres(/\bnode=([^,]+)/) || undefined;
  const cpus = count('alloccpus') || count('ncpus') || tres(/\bcpu=([^,]+)/) || count('reqcpus') || undefined;
  const grantedGib = tres(/(?:^|,)mem=([^,]+)/, slurmGib);
  const [exitCode, signal] = at('exitcode') ? at('exitcode').split(':').map(slurmCount) : [];
  const limitS = slurmSeconds(at('timelimit') || at('timelimitraw'));
  const job: ScheduledJob = {
    line,
    id,
    task: tasks?.[0],
    stamp: at('end') || at('start') || at('submit'),
    name: at('jobname') || undefined,
    owner: at('user') || undefined,
    queue: at('partition') || undefined,
    cluster: at('cluster') || undefined,
    state: slurmState(at('state')),
    reason: at('state'),
    exitCode: exitCode || !signal ? exitCode : 128 + signal,
    submittedAtS: time('submit'),
    startedAtS: time('start'),
    endedAtS: time('end'),
    runtimeS: read('elapsedraw', 'a count of seconds', slurmCount) ?? read('elapsed', 'a duration', clockSeconds),
    limitS: limitS === 0 ? Infinity : limitS,
    // Where no usage is gathered, these fields read 0.
    cpuS: cpuTime('totalcpu') || cpuTime('usercpu') + cpuTime('systemcpu') || undefined,
    nodes,
    cpus,
    gpus: tres(/\bgpu=([^,]+)/) ?? tres(/\bgpu:[^=,]+=([^,]+)/),
    memoryGib: grantedGib ? grantedGib / (nodes ?? 1) : slurmRequestGib(at('reqmem'), nodes, cpus),
    peakMemoryGib: undefined,
    peakIsLowerBound: undefined,
    leftOut: id.includes('+') ? HETEROGENEOUS : undefined,
    field: (name) => at(plainName(name)) || undefined,
  };
  if (at('maxrss')) addStep(job, toStep(at));
  return job;
}

/** Only a limit may be a bare number of minutes. */
const clockSeconds = (text: string): number | undefined => (text.includes(':') ? slurmSeconds(text) : undefined);

function toStep(at: FieldLookup): JobStep {
  const taskGib = slurmGib(at('maxrss'), 'B');
  if (taskGib === undefined && !NOT_KNOWN.test(at('maxrss')) && !at('maxrss').endsWith('?')) {
    throw new InputError(`maxrss: ${quoted(at('maxrss'))} is not a size`);
  }
  const isOutOfMemory = slurmState(at('state')) === 'out-of-memory';
  return { isOutOfMemory, taskGib, tasks: slurmCount(at('ntasks')), nodes: slurmCount(at('nnodes')) };
}
