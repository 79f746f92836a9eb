#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { adviseCommand } from './advise.js';
import { backtestCommand } from './backtest.js';
import { historyCommand } from './history/index.js';
import { jobCommands } from './jobs/index.js';
import { serveCommand } from './serve.js';
import { simulationCommands } from './simulation/index.js';
import { siteCommand } from './site/index.js';

const { description, version } = createRequire(import.meta.url)('mapek/package.json') as Record<string, string>;
const program = new Command('mapek').description(description!).version(version!).helpCommand(false);
const groups = {
  'Jobs:': jobCommands,
  'History:': [adviseCommand, historyCommand, backtestCommand],
  'Simulation:': simulationCommands,
  'Services:': [siteCommand, serveCommand],
};
for (const [heading, commands] of Object.entries(groups)) {
  for (const command of commands) program.addCommand(command.helpGroup(heading));
}

// A reader such as `head` may leave before we have finished.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

try {
  await program.parseAsync();
} catch (error) {
  const { message, problems, stack } = error as Error & { problems?: unknown };
  if (process.argv.includes('--json')) console.log(JSON.stringify({ error: message, problems }, null, 2));
  console.error(process.env.MAPEK_DEBUG ? stack : message);
  process.exitCode = 1;
}
