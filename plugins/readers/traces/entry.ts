import type { Place, VmShape } from 'mapek/plugin';

/** A value that changes in steps. `values[i]` holds until `endsS[i]`, and after the last the steps begin again. */
export interface Profile {
  endsS: readonly number[];
  values: readonly number[];
}

/** A VM, batch job or service that asks for a host. */
export interface Arrival extends VmShape, Place {
  type: 'vm' | 'job' | 'service';
  /** A job's number stays a number: a string for each running job would keep the garbage collector busy. */
  name: string | number;
  atS: number;
  /** A job's runtime when nothing slows it, or a lifetime. Without one, a VM lives until its `Stop`, if any. */
  durationS?: number;
  /** The share of its cores that it uses, all by default; for a service, its requests a second. */
  load?: number | Profile;
  /** Where the trace says that it ran. */
  recordedHost?: string;
  /** The jobs that must finish first. Each job that can be named here has an `after` too, if only an empty one. */
  after?: readonly string[];
  cpuPerRequestS?: number;
  timeoutS?: number;
}

export interface Stop {
  type: 'stop';
  name: string;
  atS: number;
}

export type TraceEntry = Arrival | Stop;

/** A trace's entries in order of time, in batches: one promise an entry would cost more than simulating it. */
export type Entries = AsyncIterable<TraceEntry[]> | Iterable<TraceEntry[]>;

/** Takes a remark on a trace that does not stop its reading. */
export type Warn = (message: string) => void;
