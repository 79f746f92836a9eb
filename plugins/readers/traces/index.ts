export * from './entry.js';
export { planetLabSite } from './planetlab.js';
export { openTrace, type Trace } from './trace.js';
