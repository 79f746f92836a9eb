import type { Path } from '../../../descriptors/index.js';
import type { Claim } from '../../knowledge/claim.js';
import type { Configuration } from '../../knowledge/configuration.js';
import type { AnalyzerContext } from '../monitor/monitor.js';
import type { Space } from './space.js';

export type Verdict =
  /** This configuration is infeasible. `path` is the place in the job that an error should point to. */
  | { reject: string; path?: Path }
  /** It cannot start now. If no other can, the job waits and is planned again. */
  | { defer: string }
  | { claims: Claim[] };

/** One link of the chain that finds a job's feasible configurations. Pure and synchronous; a throw fails the plan. */
export interface Analyzer {
  name: string;
  /** Called once a plan, to add, narrow or derive parameters. */
  shape?(space: Space, context: AnalyzerContext): Space;
  /** Called for each configuration that the planner looks at, so it must be quick. */
  check?(configuration: Configuration, context: AnalyzerContext): Verdict | undefined;
}
