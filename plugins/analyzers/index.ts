import type { Plugin } from 'mapek/plugin';
import { applicationAnalyzer } from './application.js';
import { constraintsAnalyzer } from './constraints.js';
import { environmentAnalyzer } from './environment.js';
import { resourceAnalyzer } from './resource.js';

/** The default chain, a plugin for each link so that any one can be replaced. */
export const analyzerPlugins: Plugin[] = [
  resourceAnalyzer,
  environmentAnalyzer,
  applicationAnalyzer,
  constraintsAnalyzer,
].map((analyzer) => ({ name: analyzer.name, analyzers: [analyzer] }));
