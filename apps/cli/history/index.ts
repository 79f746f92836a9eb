import { Command } from 'commander';
import { exportCommand } from './export.js';
import { forgetCommand } from './forget.js';
import { importCommand } from './import.js';
import { listCommand } from './list.js';

export const historyCommand = new Command('history').description('the runs that plans learn from');
for (const command of [listCommand, importCommand, exportCommand, forgetCommand]) historyCommand.addCommand(command);
