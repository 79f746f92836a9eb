import { InputError, quoted, type Problem } from 'mapek/plugin';
import { plainName } from '../cells/split.js';
import { parseTime, type TimeOptions } from '../cells/time.js';
import { orProblem, readAccounts, type Accounts, type AccountsReader, type ScheduledJob } from '../scheduled-job.js';
import { SacctLayout } from './sacct-layout.js';
import { slurmCount, slurmGib, slurmId, slurmRequestGib, slurmSeconds, slurmState, type SlurmId } from './values.js';

export interface SacctOptions extends TimeOptions {
  /** What `--format` was given, for output that has no header. */
  fields?: readonly string[];
  /** Whether a row such as `20_[7-99]` gives a job for each element, as by default, or one for all. */
  expand?: boolean;
}

/** A row's cell, by the plain name of its field. It is blank if the row has no such field. */
type Fields = (name: string) => string;

const NOT_KNOWN = /^(|unknown|none|invalid|n\/a)$/i;

/** Reads the output of `sacct -P`: one job for each job or element of an array, and none for a step. */
export function parseSacct(text: string, options?: SacctOptions): Accounts {
  return readAccounts(sacctReader(options), text);
}

/** Whether this line is sacct's header, or a row in a layout that needs none. */
export const startsSacct = (line: string): boolean => Boolean(SacctLayout.ofHeader(line) ?? SacctLayout.ofRow(line));

export function sacctReader(options: SacctOptions = {}): AccountsReader {
  let layout: SacctLayout | undefined;
  let line = 0;
  let done: (ScheduledJob | Problem)[] = [];
  /** The job whose steps may still follow. */
  let open: { written: string; job: ScheduledJob; tasks?: number[] } | undefined;

  const close = (): void => {
    if (!open) return;
    const { job, tasks = [] } = open;
    done.push(job);
    if (options.expand !== false) for (const task of tasks.slice(1)) done.push({ ...job, task });
    open = undefined;
  };
  const take = (text: string, { names, columns }: SacctLayout): void => {
    const cells = layout!.split(text);
    if (!cells) throw new InputError(`the row does not have the ${names.length} fields of the header`);
    const at: Fields = (name) => cells[columns.get(name) ?? -1] ?? '';
    const written = at('jobid') || at('jobidraw');
    const id = slurmId(written);
    if (!id) throw new InputError(`${quoted(written)} is not a job id`);
    if (id.step === undefined) {
      close();
      open = { written, job: jobOf(line, id, at, options), tasks: id.tasks };
    } else if (open && written.startsWith(`${open.written}.`)) addStep(open.job, at);
  };
  const flush = (): (ScheduledJob | Problem)[] => {
    const finished = done;
    done = [];
    return finished;
  };

  return {
    read(lines) {
      for (const text of lines) {
        line++;
        if (!/\w/.test(text) || text.startsWith('```')) continue;
        // The output of several calls may be joined, each with its header. A site's banner may come before the first.
        const declared = /job.?id/i.test(text) ? SacctLayout.ofHeader(text) : undefined;
        layout = declared ?? layout ?? SacctLayout.ofRow(text, options.fields);
        const problem = layout && !declared && orProblem(line, () => take(text, layout!));
        if (problem) done.push(problem);
      }
      return flush();
    },
    end() {
      close();
      return flush();
    },
  };
}

function jobOf(line: number, { id, tasks }: SlurmId, at: Fields, options: TimeOptions): ScheduledJob {
  const read = (name: string, kind: string, parse: (text: string) => number | undefined): number | undefined => {
    const value = at(name) ? parse(at(name)) : undefined;
    if (value !== undefined || NOT_KNOWN.test(at(name))) return value;
    throw new InputError(`${name}: ${quoted(at(name))} is not ${kind}`);
  };
  const time = (name: string): number | undefined => read(name, 'a time', (text) => parseTime(text, options));
  const count = (name: string): number | undefined => read(name, 'a count', slurmCount);
  const granted = at('alloctres') || at('reqtres');
  const tres = (pattern: RegExp): string => pattern.exec(granted)?.[1] ?? '';

  const nodes = count('nnodes') || count('allocnodes') || slurmCount(tres(/\bnode=([^,]+)/)) || undefined;
  const cpus =
    count('alloccpus') || count('ncpus') || slurmCount(tres(/\bcpu=([^,]+)/)) || count('reqcpus') || undefined;
  const grantedGib = slurmGib(tres(/(?:^|,)mem=([^,]+)/));
  const [exitCode, signal] = at('exitcode').split(':').map(slurmCount);
  const limitS = slurmSeconds(at('timelimit') || at('timelimitraw'));
  const job: ScheduledJob = {
    line,
    id,
    task: tasks?.[0],
    stamp: at('end') || at('start') || at('submit'),
    name: at('jobname') || undefined,
    owner: at('user') || undefined,
    queue: at('partition') || undefined,
    state: slurmState(at('state')),
    reason: at('state'),
    exitCode: exitCode || !signal ? exitCode : 128 + signal,
    submittedAtS: time('submit'),
    startedAtS: time('start'),
    endedAtS: time('end'),
    runtimeS: read('elapsedraw', 'a count of seconds', slurmCount) ?? read('elapsed', 'a duration', clockSeconds),
    limitS: limitS === 0 ? Infinity : limitS,
    // Where no usage is gathered, this field reads 0.
    cpuS: slurmSeconds(at('totalcpu')) || undefined,
    nodes,
    cpus,
    gpus: slurmCount(tres(/\bgpu=([^,]+)/) || tres(/\bgpu:[^=,]+=([^,]+)/)),
    memoryGib: grantedGib ? grantedGib / (nodes ?? 1) : slurmRequestGib(at('reqmem'), nodes, cpus),
    peakMemoryGib: undefined,
    field: (name) => at(plainName(name)) || undefined,
  };
  addStep(job, at);
  return job;
}

/** Only a limit may be a bare number of minutes. */
const clockSeconds = (text: string): number | undefined => (text.includes(':') ? slurmSeconds(text) : undefined);

/** A step says nothing of its job's state, but memory is measured only on steps. `MaxRSS` is that of one task. */
function addStep(job: ScheduledJob, at: Fields): void {
  const taskGib = slurmGib(at('maxrss'), 'B');
  if (!taskGib) return;
  const tasksEach = Math.ceil((slurmCount(at('ntasks')) || 1) / (slurmCount(at('nnodes')) || job.nodes || 1));
  // The tasks may be unequal, so the product is only an upper bound, as is the request.
  const nodeGib = Math.max(taskGib, Math.min(taskGib * tasksEach, job.memoryGib ?? Infinity));
  job.peakMemoryGib = Math.max(job.peakMemoryGib ?? 0, nodeGib);
}
