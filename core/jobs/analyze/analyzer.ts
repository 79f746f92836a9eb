import type { Job } from '../../../descriptors/index.js';
import type { Capacity } from '../execute/backend.js';
import type { Inputs } from '../execute/workspace.js';
import type { Configuration } from '../../knowledge/configuration.js';
import type { Space } from './space.js';

/** What an analyzer knows of one plan. */
export interface AnalyzerContext {
  job: Job;
  owner: string;
  /** The files of each input. Missing while they cannot be found. */
  inputs?: Inputs;
  /** The last reading of the monitor with this name, unless it is too old. */
  reading: (monitor: string) => unknown;
  /** What a resource's backend last said of it. */
  capacity: (resource: string) => Capacity | undefined;
}

/** A share of a counted thing, such as licence seats. It is reserved with the attempt and freed when that closes. */
export interface Claim {
  name: string;
  amount: number;
  /** How much there is for all jobs together. */
  limit: number;
  /** Whether the job should queue for it. Otherwise any configuration whose claims fit now goes first. */
  queues?: boolean;
  /** For money: when the attempt closes, what it cost stays counted for this long. */
  spentForS?: number;
  /** The analyzer that made it. The chain fills this in. */
  by?: string;
}

export type Verdict =
  /** This configuration will never do. */
  | { reject: string }
  /** It will not do now. If no other does, the job waits and is planned again. */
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
