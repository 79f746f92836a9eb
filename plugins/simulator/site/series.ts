import type { HostState } from 'mapek/plugin';

/** A host from this moment until its next row. */
export interface HostRow {
  atS: number;
  host: string;
  state: HostState;
  vms: number;
  usedCores: number;
  watts: number;
}

/** A step in the life of a VM, job or service. */
export interface JobRow {
  atS: number;
  name: string;
  event: 'arrived' | 'placed' | 'started' | 'checkpointed' | 'migrated' | 'interrupted' | Ending;
  host?: string;
}

export type Ending = 'finished' | 'rejected' | 'abandoned';

/** A service's replica from this moment until its next row. */
export interface ServiceRow {
  atS: number;
  name: string;
  requestsPerS: number;
  servedPerS: number;
  responseS: number;
}

/** Receives a run's rows in order of time. Without a recorder, no rows are created. */
export interface Recorder {
  host?(row: HostRow): void;
  job?(row: JobRow): void;
  service?(row: ServiceRow): void;
}
