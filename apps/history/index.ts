export { importHistory, type ImportReport } from './importers/import.js';
export type { ImportFormat, ImportOptions } from './importers/source.js';
export { exportHistory, type ExportOptions } from './export.js';
export { forgetHistory, type ForgetOptions } from './forget.js';
