import type { Plugin } from 'mapek/plugin';
import { DefaultModel } from './default/model.js';
import { regressionModel } from './regression.js';
import { streamModelOver } from './stream/with-fallback.js';

export type { StreamQuery } from './stream/features.js';
export { StreamModel } from './stream/model.js';

/** A job's own formula gives its runtime where it has one; else similar runs, or a fit across configurations. */
export const modelPlugins: Plugin[] = [
  { name: 'model', model: () => regressionModel(streamModelOver(new DefaultModel())) },
];
