import type { Command } from 'commander';
import { cancelCommand } from './cancel.js';
import { doctorCommand } from './doctor.js';
import { initCommand } from './init.js';
import { jobsCommand } from './jobs.js';
import { logsCommand } from './logs.js';
import { planCommand } from './plan.js';
import { runCommand } from './run.js';
import { validateCommand } from './validate.js';

export const jobCommands: Command[] = [
  initCommand,
  validateCommand,
  planCommand,
  runCommand,
  jobsCommand,
  logsCommand,
  cancelCommand,
  doctorCommand,
];
