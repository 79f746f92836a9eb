export { importHistory, type ImportReport } from './import.js';
export type { ImportFormat, ImportOptions } from './source.js';
