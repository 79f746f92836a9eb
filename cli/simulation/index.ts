import type { Command } from 'commander';
import { replayCommand } from './replay.js';
import { simulateCommand } from './simulate.js';

export const simulationCommands: Command[] = [simulateCommand, replayCommand];
