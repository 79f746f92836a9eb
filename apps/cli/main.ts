#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { COMMANDS } from './commands.js';

const { description, version } = createRequire(import.meta.url)('mapek/package.json') as Record<string, string>;
const program = new Command('mapek').description(description!).version(version!).helpCommand(false);
const requested = process.argv.slice(2).find((argument) => !argument.startsWith('-'));
for (const [heading, entries] of Object.entries(COMMANDS)) {
  for (const entry of entries) {
    const command = entry.name === requested ? await entry.load() : new Command();
    program.addCommand(command.name(entry.name).description(entry.description).helpGroup(`${heading}:`));
  }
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
