export { billedUnits, rent } from './billing.js';
export { Engine, Timer } from './engine.js';
