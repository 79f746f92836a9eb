import type { Analyzer } from './jobs/analyze/analyzer.js';
import type { Backend } from './jobs/execute/backend.js';
import type { ObjectStore } from './jobs/execute/object-store.js';
import type { Workspace } from './jobs/execute/workspace.js';
import type { Model } from './jobs/learn/model.js';
import type { Monitor } from './jobs/monitor/monitor.js';
import type { Launcher } from './jobs/plan/order-builder.js';
import type { Planner } from './jobs/plan/planner.js';
import type { Utility } from './jobs/plan/utility.js';
import type { Knowledge } from './knowledge/knowledge.js';
import type { Reader } from './readers.js';
import type { SitePlugin } from './site/model/index.js';
import type { PluginContext } from './tokens.js';

/**
 * An object with a name of its own and whichever parts it brings. A monitor, analyzer, utility, backend or launcher with
 * the name of an earlier plugin's replaces it in its place.
 */
export interface Plugin extends SitePlugin {
  name: string;
  monitors?: Monitor[];
  /** Appended to the chain of analyzers. */
  analyzers?: Analyzer[];
  /** Creates an untrained model, which takes precedence over the models of earlier plugins. */
  model?: () => Model;
  utilities?: Utility[];
  backends?: Backend[];
  launchers?: Launcher[];
  readers?: Reader[];
  objectStores?: ObjectStore[];
  /** For each of the next three, only the last plugin that supplies one is used. */
  planner?: Planner;
  workspace?: Workspace;
  /** Opens the knowledge base that the `knowledge` option names. */
  knowledge?: (location: string) => Promise<Knowledge>;
}

/** Makes a plugin that needs services. It is called once, synchronously, when a controller is created. */
export type PluginFactory = (context: PluginContext) => Plugin;
