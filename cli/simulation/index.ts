import type { Command } from 'commander';

export const simulationCommands: Command[] = [];
