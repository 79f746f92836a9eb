export { KnowledgeError } from './database.js';
export { isUrl, openKnowledge } from './open.js';
export { exportHistory, type ExportOptions } from './export.js';
export { forgetHistory, type ForgetOptions } from './forget.js';
export * from './importers/index.js';
