export { exportHistory, type ExportOptions } from './export.js';
export { forgetHistory, type ForgetOptions } from './forget.js';
export { importHistory, type ImportOptions, type ImportReport } from './import.js';
export { Occurrences } from './occurrences.js';
export { readRuns, resolveReaders, type LogReadOptions, type LogReport } from './read-runs.js';
