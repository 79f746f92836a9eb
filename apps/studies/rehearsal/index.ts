export { rehearse, type Rehearsal, type RehearsalOptions, type RehearsedJob, type Totals } from './rehearsal.js';
