import { Command } from 'commander';
import { listCommand } from './list.js';

export const historyCommand = new Command('history').description('the runs that plans learn from');
for (const command of [listCommand]) historyCommand.addCommand(command);
