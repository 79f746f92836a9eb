import type { Plugin } from 'mapek/plugin';
import { DefaultModel } from './default/model.js';
import { regressionModel } from './regression.js';

/** The default model, whose runtime is replaced by a job's own formula where it has one. */
export const modelPlugins: Plugin[] = [{ name: 'model', model: () => regressionModel(new DefaultModel()) }];
