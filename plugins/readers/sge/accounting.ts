import { InputError, type Reader } from 'mapek/plugin';
import { isComment, isJsonLines, orProblem, parseJsonLine } from '../lines.js';
import { parseFile, parseLog, toLogRecords } from '../scheduled-job.js';
import type { FieldLookup, LogParser, ParsedLog, ScheduledJob } from '../scheduled-job.js';
import { toScheduledJob } from './record.js';

/** The fields of accounting(5), under qacct's names. Some releases add more at the end. */
const NAMES = `qname hostname group owner jobname jobnumber account priority qsub_time start_time end_time failed
  exit_status ru_wallclock ru_utime ru_stime ru_maxrss ru_ixrss ru_ismrss ru_idrss ru_isrss ru_minflt ru_majflt ru_nswap
  ru_inblock ru_oublock ru_msgsnd ru_msgrcv ru_nsignals ru_nvcsw ru_nivcsw project department granted_pe slots taskid
  cpu mem io category iow pe_taskid maxvmem`.split(/\s+/);
const COLUMNS = new Map(NAMES.map((name, i) => [name, i]));
const CATEGORY = COLUMNS.get('category')!;

/** The keys of Grid Engine 9's JSON that differ from qacct's names. */
const JSON_KEYS: Record<string, string> = {
  jobname: 'job_name',
  jobnumber: 'job_number',
  taskid: 'task_number',
  qsub_time: 'submission_time',
};

/** Grid Engine's accounting file: colon-separated, or from release 9 one JSON object a line. */
export const accountingReader: Reader = {
  name: 'accounting',
  recognises: (head) =>
    head.some(isColonRecord) ||
    isJsonLines(head, 'job_number', 'exit_status', 'qname') ||
    (head[0]!.startsWith('# Version: ') && head.every(isComment)),
  jobs: (file, options) => toLogRecords('sge', parseFile(accountingParser(), file), options),
};

export const parseAccounting = (text: string): ParsedLog => parseLog(accountingParser(), text);

const isColonRecord = (line: string): boolean =>
  /^([^:]*:){5}\d+:[^:]*:-?\d+(:\d+){3}:/.test(line) && line.split(':').length >= NAMES.length;

function accountingParser(): LogParser {
  let line = 0;
  const parse = (text: string): ScheduledJob | undefined =>
    toScheduledJob(line, text.trimStart().startsWith('{') ? jsonFields(text) : colonFields(text), {});
  return {
    read: (lines) =>
      lines.flatMap((text) => (line++, isComment(text) ? [] : (orProblem(line, () => parse(text)) ?? []))),
    end: () => [],
  };
}

function jsonFields(text: string): FieldLookup {
  const record = parseJsonLine(text);
  // Releases up to 9.0.5 call the extended usage `usage`, and later ones `eusage`.
  const { rusage, usage, eusage = usage } = (record.usage ?? {}) as Record<string, Record<string, unknown> | undefined>;
  return (name) => {
    const value = record[JSON_KEYS[name] ?? name] ?? rusage?.[name] ?? eusage?.[name];
    return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
  };
}

function colonFields(text: string): FieldLookup {
  const cells = text.trim().split(':');
  if (cells.length < NAMES.length) {
    throw new InputError(`the record has ${cells.length} fields, and needs at least ${NAMES.length}`);
  }
  // A request such as `h_rt=1:00:00` holds the separator. The category ends before `iow` and `pe_taskid`.
  const isTaskId = (cell: string): boolean => /^(NONE|\d+\.[a-z][\w.-]*)$/i.test(cell);
  const taskId = cells.findIndex((cell, i) => i > CATEGORY + 1 && isTaskId(cell));
  if (taskId > CATEGORY + 2) cells.splice(CATEGORY, taskId - 1 - CATEGORY, cells.slice(CATEGORY, taskId - 1).join(':'));
  return (name) => cells[COLUMNS.get(name) ?? -1] ?? '';
}
