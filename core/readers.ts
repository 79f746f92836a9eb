import type { ImportRules, Place, Problem, Values, VmShape } from '../descriptors/index.js';
import type { Run } from './knowledge/run.js';

/**
 * Reads one format of log or trace, for `history import`, `advise`, `replay` and `fit`. It needs `jobs`, `arrivals` or
 * both. Throw an `InputError` if the file as a whole cannot be read.
 */
export interface Reader {
  /** The value of `--format` that selects it. It replaces a built-in reader of the same name. */
  name: string;
  /** Whether a file that starts with these lines, at most 101, is in this format. Plugins' readers are asked first. */
  recognises(head: readonly string[], file: string, options: ReadOptions): boolean;
  /** Yields the file's records in any order, in batches of up to a few thousand. */
  jobs?(file: string, options: ReadOptions): AsyncIterable<LogRecord[]>;
  /** Yields a workload for the simulator, sorted by time. Without this method the workload is made from `jobs`. */
  arrivals?(files: readonly string[], warn: Warn): AsyncIterable<TraceEntry[]>;
  /** Whether a trace may be a folder, all of whose files go to `arrivals`. Otherwise it gets one file. */
  readsFolders?: boolean;
}

/** The user's settings for reading a file. */
export interface ReadOptions {
  /** The IANA zone of times that name none. Default UTC. */
  timeZone?: string;
  /** How to read `01/02/2024`. */
  dateOrder?: 'dmy' | 'mdy';
  /** How to read `1.234` and `1,234`. */
  decimal?: '.' | ',';
  /** The fields of sacct output that has no header. */
  fields?: readonly string[];
  /** The application of every run, whatever the file says. */
  application?: string;
  /** A reader applies `columns` and `statuses`. Its caller applies the rules for names. */
  rules?: ImportRules;
  /** The names of the history's parameters, so that a column in another letter case gets the same name. */
  knownParameters?: readonly string[];
  /** Call it with each column of a table and the field that it is read as, or `ignore`. */
  onColumn?: (name: string, meaning: string) => void;
}

/** A job that has ended, as a log describes it. Leave out the fields that the log lacks. */
export interface LoggedJob extends Omit<Run, 'key' | 'application' | 'resource' | 'parameters' | 'endedAtS'> {
  line?: number;
  /** Identifies the job in every log that holds it. By default the key is a hash of the job's content and `id`. */
  key?: string;
  /** Other keys under which the history may already hold the job. */
  aliases?: string[];
  /** The log's own name for the record. */
  id?: string;
  application?: string;
  resource?: string;
  /** Such as `nodes`, `vcpus` for each node, and `inputBytes`. */
  parameters: Values;
  /** For each node. This and the next are stored as parameters. */
  requestedMemoryGib?: number;
  requestedTimeS?: number;
  submittedAtS?: number;
  endedAtS?: number;
  /** Orders the job where the log has no date, such as seconds from the log's start. It is no part of the key. */
  fallbackEndS?: number;
  /** Why the job is no evidence about its application, such as `cancelled`. Only the simulator uses such a job. */
  leftOut?: string;
}

/** A job, the reason why a valid record holds none, or a record that cannot be read. */
export type LogRecord = LoggedJob | { leftOut: string } | Problem;

/** A value that changes in steps. `values[i]` holds until `endsS[i]`, and after the last step they repeat. */
export interface Profile {
  endsS: readonly number[];
  values: readonly number[];
}

/** A VM, batch job or service that needs a host. */
export interface Arrival extends VmShape, Place {
  type: 'vm' | 'job' | 'service';
  /** A job's number stays a number: a string for each running job would keep the garbage collector busy. */
  name: string | number;
  atS: number;
  /** A job's runtime without contention, or a lifetime. Without one, a VM lives until its `Stop`, if any. */
  durationS?: number;
  /** The time that a job requested. */
  estimateS?: number;
  /** The share of its cores that it uses, all by default; for a service, its requests a second. */
  load?: number | Profile;
  /** The host that the trace names. */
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

/** Receives a warning about a trace that can still be read. */
export type Warn = (message: string) => void;
