export {
  rehearse,
  type Rehearsal,
  type RehearsalOptions,
  type RehearsedJob,
  type RehearsalTotals,
} from './rehearsal.js';
