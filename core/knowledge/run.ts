import type { Values } from '../../descriptors/index.js';
import type { Interval } from '../distributions.js';

export const RUN_STATUSES = ['succeeded', 'failed', 'timeout', 'out-of-memory'] as const;
export type RunStatus = (typeof RUN_STATUSES)[number];

export interface Measures {
  /** For a parameter study, that of the slowest part plus the merge. For a timeout it is a lower bound. */
  runtimeS: number;
  /** On the node that needed most. */
  peakMemoryGib?: number;
  /** Set where memory was sampled too rarely for so short a run, so that the true peak may be higher. */
  peakIsLowerBound?: boolean;
  cpuS?: number;
  waitS?: number;
  bootS?: number;
  transferS?: number;
}

/** One row of the history. */
export interface Run extends Measures {
  /** A run whose key is already stored is not stored again. */
  key: string;
  application: string;
  version?: string;
  resource: string;
  /** Those of every layer, with the price that was paid. Any may be missing from an imported run. */
  parameters: Values;
  status: RunStatus;
  endedAtS: number;
  /** The part of a study's `runtimeS` that was its merge. */
  mergeS?: number;
  /** The time limit that the job declared for its resource. */
  maxRuntimeS?: number;
  cost?: number;
  owner?: string;
  jobId?: string;
  /** The hash of the job's descriptor. */
  descriptor?: string;
  /** The plan's estimate. */
  estimate?: { runtimeS: Interval; utility: number };
  /** The utility, recalculated from the measurements. */
  utility?: number;
}
