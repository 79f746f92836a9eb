import { weightedUtility, type Plugin } from 'mapek/plugin';

export const presets: Plugin = {
  name: 'presets',
  utilities: [
    weightedUtility('balanced', { time: 1, cost: 1 }),
    weightedUtility('time', { time: 1 }),
    weightedUtility('cost', { cost: 1 }),
    weightedUtility('energy', { energy: 1 }),
  ],
};
