import { Command } from 'commander';
import { applyCommand, dryRunCommand, watchCommand } from './apply.js';
import { drainCommand, placeCommand, plansCommand, recommendCommand, undrainCommand } from './recommend.js';
import { profilesCommand, showCommand } from './show.js';
import { snapshotCommand, snapshotsCommand } from './snapshot.js';
import { simulateCommand, whatIfCommand } from './what-if.js';

export const siteCommand = new Command();
for (const command of [
  ...[showCommand, recommendCommand, placeCommand, drainCommand, undrainCommand],
  ...[dryRunCommand, applyCommand, plansCommand, watchCommand],
  ...[snapshotCommand, snapshotsCommand, whatIfCommand, simulateCommand, profilesCommand],
]) {
  siteCommand.addCommand(command);
}
