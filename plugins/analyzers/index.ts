import type { Plugin } from 'mapek/plugin';
import { applicationAnalyzer } from './application.js';
import { constraintsAnalyzer } from './constraints.js';
import { environmentAnalyzer } from './environment.js';
import { resourceAnalyzer } from './resource.js';

/** The default chain. A plugin's analyzer with one of these names replaces that link. */
export const builtInAnalyzers: Plugin = {
  name: 'analyzers',
  analyzers: [resourceAnalyzer, environmentAnalyzer, applicationAnalyzer, constraintsAnalyzer],
};
