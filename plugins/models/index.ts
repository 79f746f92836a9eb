import type { Plugin } from 'mapek/plugin';
import { DefaultModel } from './default/model.js';
import { regressionModel } from './regression.js';

/** The default model, and the one that takes over where a job has its own formula. */
export const modelPlugins: Plugin[] = [
  { name: 'model', model: () => new DefaultModel() },
  { name: 'regression', model: regressionModel },
];
