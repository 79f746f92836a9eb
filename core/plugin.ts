import type { Backend } from './jobs/execute/backend.js';
import type { Launcher } from './knowledge/order.js';
import type { Workspace } from './jobs/execute/workspace.js';
import type { Knowledge } from './knowledge/knowledge.js';
import type { Monitor } from './jobs/monitor/monitor.js';
import type { Analyzer } from './jobs/analyze/analyzer.js';
import type { Model } from './jobs/learn/model.js';
import type { Planner } from './jobs/plan/planner.js';
import type { Utility } from './jobs/plan/utility.js';
import type { SitePlugin } from './site/model/index.js';

/**
 * A plain object with whichever parts it brings. A plugin with a built-in's name replaces that plugin, and a monitor,
 * analyzer, utility, backend or launcher with an earlier one's name replaces it in its place.
 */
export interface Plugin extends SitePlugin {
  name: string;
  monitors?: Monitor[];
  /** They join the end of the chain. */
  analyzers?: Analyzer[];
  /** Makes a model that has learnt nothing. It is asked before those of earlier plugins. */
  model?: () => Model;
  utilities?: Utility[];
  backends?: Backend[];
  launchers?: Launcher[];
  /** Of these three, the last plugin's is used. */
  planner?: Planner;
  workspace?: Workspace;
  /** Opens the knowledge base that the `knowledge` option names. */
  knowledge?: (location: string) => Promise<Knowledge>;
}
