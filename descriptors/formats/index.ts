export * from './traces/index.js';
export * from './workflows/index.js';
