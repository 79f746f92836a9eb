import type { Limits } from '../../core/index.js';
import type { LogReport } from '../history/index.js';

/** A request for one node. A figure that is unknown or not advised is missing. */
export interface Resources {
  cores?: number;
  memoryGib?: number;
  timeS?: number;
}

/** `base + slope × parameter`, fitted to inputs from `min` to `max`. */
export interface LinearFormula {
  parameter: string;
  base: number;
  slope: number;
  min: number;
  max: number;
}

/** Sums over jobs of an amount times the runtime. */
export interface ResourceHours {
  gibHours: number;
  coreHours: number;
}

export interface Saving {
  /** Memory that was requested, less what the replay allocated, killed attempts included. */
  gibHours: number;
  /** The same for cores times the time limit: what a scheduler sets aside for a job, though it may end sooner. */
  reservedCoreHours: number;
}

export interface SizingResult {
  jobs: number;
  saved: Saving;
  /** The share of jobs that the replay killed at least once, for memory or for time. */
  killedShare: number;
  /** The number of jobs killed for each cause. */
  killed: { memory: number; time: number };
}

export interface ApplicationAdvice extends SizingResult {
  /** For a group of job names, `*` stands for the parts that differ. */
  name: string;
  /** Set where several job names were taken for one application. */
  group?: { names: number; examples: string[] };
  /** The usual number of nodes. */
  nodes: number;
  /** The usual request, and the totals over all jobs. */
  requested: Resources & ResourceHours;
  /** The most that a recent job with the usual request used, and the totals over all jobs. */
  used: Resources & ResourceHours;
  /** The most that any recent successful job requested and used, whatever its request. */
  largest: { requested: Limits; used: Limits };
  /** What to request in place of the usual request, whatever the input. Missing if there are too few runs. */
  advised?: Resources & {
    /** Tighter advice, where the need depends on the input's size. */
    formulas?: { memoryGib?: LinearFormula; timeS?: LinearFormula };
  };
  /** Why advice is missing, keeps the request or does not fit all jobs. `; ` separates several reasons. */
  note?: string;
}

export interface Advice extends SizingResult {
  requested: ResourceHours & { reservedCoreHours: number };
  used: ResourceHours;
  /** The largest saving first. */
  applications: ApplicationAdvice[];
  /** How each file was read. */
  files: (LogReport & { file: string })[];
  warnings: string[];
}
