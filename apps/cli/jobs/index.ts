import type { Command } from 'commander';
import { cancelCommand } from './cancel.js';
import { changesCommand } from './changes.js';
import { doctorCommand } from './doctor.js';
import { dryRunCommand } from './dry-run.js';
import { initCommand } from './init.js';
import { jobCommand } from './job.js';
import { jobsCommand } from './jobs.js';
import { logsCommand } from './logs.js';
import { planCommand } from './plan.js';
import { rehearseCommand } from './rehearse.js';
import { removeCommand } from './remove.js';
import { runCommand } from './run.js';
import { usageCommand } from './usage.js';
import { validateCommand } from './validate.js';

export const jobCommands: Command[] = [
  initCommand,
  validateCommand,
  planCommand,
  dryRunCommand,
  rehearseCommand,
  runCommand,
  jobsCommand,
  jobCommand,
  logsCommand,
  cancelCommand,
  removeCommand,
  usageCommand,
  changesCommand,
  doctorCommand,
];
