import type { HostState } from './model/index.js';
import type { Standing } from './plan.js';

export type Metric = 'cpu' | 'disk' | 'network';

/** A host's own figure has stopped following the sum over its VMs: something else is using the machine. */
export interface Alarm {
  host: string;
  metric: Metric;
  sinceS: number;
  correlation: number;
}

export interface HostStatus {
  name: string;
  /** `unavailable` is silent, down or disabled. It gets no VMs, and comes back by itself. */
  state: Exclude<HostState, 'failed'> | 'unavailable';
  /** Why it is unavailable. */
  note?: string;
  rack?: string;
  vms: number;
  cores: number;
  reservedCores: number;
  /** Missing where unknown. */
  memoryGib?: number;
  reservedMemoryGib: number;
  /** The share of its CPU that its VMs ask for. Above 1 it is overloaded. */
  load: number;
  /** The share that the host itself reports as busy. */
  measuredLoad?: number;
  /** By its power curve. */
  watts: number;
}

export interface VmStatus {
  name: string;
  /** Missing while it waits to be placed. */
  host?: string;
  kind?: string;
  cores: number;
  memoryGib: number;
  /** The share of its cores that it uses. */
  load: number;
  /** Missing where unknown. */
  ageS?: number;
}

export interface SiteStatus extends Standing {
  name?: string;
  /** When the monitors were read. */
  atS: number;
  vmCount: number;
  hosts: HostStatus[];
  /** Only when asked for. */
  vms?: VmStatus[];
  alarms: Alarm[];
  /** `error` says why the last reading failed. */
  monitors: { name: string; error?: string }[];
}

/** How much of its cores a VM of one kind uses. */
export interface LoadProfile {
  kind: string;
  samples: number;
  mean: number;
  p95: number;
}
