export { simulatedBackend, type Behaviour, type SimulatorOptions } from './backend.js';
export { dryRun } from './dry-run.js';
export { rehearse, type Rehearsal, type RehearsalOptions, type RehearsedJob, type Totals } from './rehearsal.js';
export { noFiles } from './workspace.js';
