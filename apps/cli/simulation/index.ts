import type { Command } from 'commander';
import { fitCommand } from './fit.js';
import { forecastCommand } from './forecast.js';
import { replayCommand } from './replay.js';
import { simulateCommand, simulatePartCommand } from './simulate.js';

export const simulationCommands: Command[] = [
  simulateCommand,
  replayCommand,
  forecastCommand,
  fitCommand,
  simulatePartCommand,
];
