import type { Job } from '../../../descriptors/index.js';
import type { Inputs } from '../../knowledge/order.js';
import type { Capacity, Finding } from '../execute/backend.js';

export interface MonitorContext {
  /** Whose job is planned. A monitor that looks at it has a separate reading for each owner. */
  readonly owner: string;
}

/** Reads something outside before a plan. If it fails or hangs, the plan goes on with its last reading. */
export interface Monitor<T = unknown> {
  /** Analyzers get the reading with `context.reading(monitor)`, or by this name. */
  name: string;
  /** A reading this young is not taken again. Default 10. */
  freshS?: number;
  /** A reading older than this is not used. Default 300. */
  maxAgeS?: number;
  /** How long a plan waits for a reading. Default 2. */
  timeoutS?: number;
  /** For a reading that depends on the job: its cache key, or nothing where the job needs no reading. */
  subjectOf?(job: Job, context: MonitorContext): string | undefined;
  read(job: Job, context: MonitorContext): Promise<T>;
  /** Checks the set-up, also against the given jobs' needs. A fault is returned as a finding, not thrown. */
  doctor?(jobs: readonly Job[]): Promise<Finding[]>;
}

export interface ReadingStatus {
  name: string;
  /** Missing where there is no reading young enough to use. */
  ageS?: number;
  /** Why the latest try failed. */
  error?: string;
}

/** The inputs that an analyzer gets for one plan. */
export interface AnalyzerContext {
  job: Job;
  owner: string;
  /** The files of each input. Missing while they cannot be found. */
  inputs?: Inputs;
  /** A monitor's last reading, unless it is too old. Given the monitor itself, the reading has its type. */
  reading: { <T>(monitor: Monitor<T>): T | undefined; (name: string): unknown };
  /** A resource's capacity as its backend last reported it, less our own jobs' claims since then. */
  capacity: (resource: string) => Capacity | undefined;
}
