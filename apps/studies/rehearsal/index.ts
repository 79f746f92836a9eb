export { simulatedBackend, type Behaviour, type SimulatorOptions } from '../../../plugins/simulator/backend.js';
export { dryRun } from '../../../core/jobs/dry-run/sampler.js';
export { rehearse, type Rehearsal, type RehearsalOptions, type RehearsedJob, type Totals } from './rehearsal.js';
export { noFiles } from '../../../core/jobs/dry-run/no-files.js';
