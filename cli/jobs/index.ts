import { createRequire } from 'node:module';
import type { Command } from 'commander';
import { cancelCommand } from './cancel.js';
import { doctorCommand } from './doctor.js';
import { dryRunCommand } from './dry-run.js';
import { initCommand } from './init.js';
import { jobsCommand } from './jobs.js';
import { logsCommand } from './logs.js';
import { planCommand } from './plan.js';
import { rehearseCommand } from './rehearse.js';
import { runCommand } from './run.js';
import { validateCommand } from './validate.js';

const needingController = [
  validateCommand,
  planCommand,
  dryRunCommand,
  rehearseCommand,
  runCommand,
  jobsCommand,
  logsCommand,
  cancelCommand,
  doctorCommand,
];

// The controller has some 900 modules behind it, which Node loads a fifth faster with `require` than with `import`.
const preload = (): void => void createRequire(import.meta.url)('../../wiring.js');

export const jobCommands: Command[] = [
  initCommand,
  ...needingController.map((each) => each.hook('preAction', preload)),
];
