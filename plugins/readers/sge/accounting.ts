import { InputError } from 'mapek/plugin';
import { orProblem, readAccounts, type Accounts, type AccountsReader, type ScheduledJob } from '../scheduled-job.js';
import { jobOf } from './record.js';

/** The fields of accounting(5), under qacct's names. Some releases add more at the end. */
const NAMES = `qname hostname group owner jobname jobnumber account priority qsub_time start_time end_time failed
  exit_status ru_wallclock ru_utime ru_stime ru_maxrss ru_ixrss ru_ismrss ru_idrss ru_isrss ru_minflt ru_majflt ru_nswap
  ru_inblock ru_oublock ru_msgsnd ru_msgrcv ru_nsignals ru_nvcsw ru_nivcsw project department granted_pe slots taskid
  cpu mem io category iow pe_taskid maxvmem`.split(/\s+/);
const COLUMNS = new Map(NAMES.map((name, i) => [name, i]));
const CATEGORY = COLUMNS.get('category')!;

/** Reads Grid Engine's accounting file. */
export function parseAccounting(text: string): Accounts {
  return readAccounts(accountingReader(), text);
}

export const startsAccounting = (line: string): boolean =>
  /^([^:]*:){5}\d+:[^:]*:-?\d+(:\d+){3}:/.test(line) && line.split(':').length >= NAMES.length;

export function accountingReader(): AccountsReader {
  let line = 0;
  return {
    read: (lines) =>
      lines.flatMap((text) => {
        line++;
        return /^\s*(#|```|$)/.test(text) ? [] : (orProblem(line, () => recordOf(line, text)) ?? []);
      }),
    end: () => [],
  };
}

function recordOf(line: number, text: string): ScheduledJob | undefined {
  const cells = text.trim().split(':');
  if (cells.length < NAMES.length) {
    throw new InputError(`the record has ${cells.length} fields, and needs at least ${NAMES.length}`);
  }
  // A request such as `h_rt=1:00:00` holds the separator. The category ends before `iow` and `pe_taskid`.
  const isTaskId = (cell: string): boolean => /^(NONE|\d+\.[a-z][\w.-]*)$/i.test(cell);
  const taskId = cells.findIndex((cell, i) => i > CATEGORY + 1 && isTaskId(cell));
  if (taskId > CATEGORY + 2) cells.splice(CATEGORY, taskId - 1 - CATEGORY, cells.slice(CATEGORY, taskId - 1).join(':'));
  return jobOf(line, (name) => cells[COLUMNS.get(name) ?? -1] ?? '', {});
}
