export type * from './controller.js';
export type * from './plan.js';
export type * from './status.js';
