import { Command } from 'commander';
import { applyCommand, dryRunCommand, watchCommand } from './apply.js';
import { placeCommand, plansCommand, recommendCommand } from './recommend.js';
import { profilesCommand, showCommand } from './show.js';
import { simulateCommand, snapshotCommand, snapshotsCommand } from './snapshot.js';

export const siteCommand = new Command('site').description('monitor a data centre, and place and migrate its VMs');
for (const command of [
  ...[showCommand, recommendCommand, placeCommand, dryRunCommand, applyCommand, plansCommand, watchCommand],
  ...[snapshotCommand, snapshotsCommand, simulateCommand, profilesCommand],
]) {
  siteCommand.addCommand(command);
}
