export * from './traces/index.js';
export * from './workflows/index.js';
export { parseNumber, type DecimalMark } from './cells/number.js';
export type { LocaleFormat } from './cells/spelling.js';
export { plainName } from './cells/split.js';
export { isTimeZone, parseTime, type DateOrder, type TimeOptions } from './cells/time.js';
export {
  orProblem,
  type Accounts,
  type AccountsReader,
  type SchedulerState,
  type ScheduledJob,
} from './scheduled-job.js';
export * from './sge/index.js';
export * from './slurm/index.js';
export { readTable, readTop, type Row, type Table, type TableOptions } from './table.js';
export { swfHeader, swfJob, type SwfJob } from './swf.js';
export { csvLine } from './cells/line.js';
