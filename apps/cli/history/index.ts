import { Command } from 'commander';
import { exportCommand } from './export.js';
import { forgetCommand } from './forget.js';
import { importCommand } from './import.js';
import { listCommand } from './list.js';

export const historyCommand = new Command();
for (const command of [listCommand, importCommand, exportCommand, forgetCommand]) historyCommand.addCommand(command);
