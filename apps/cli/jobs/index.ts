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

export const jobCommands: Command[] = [
  initCommand,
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
