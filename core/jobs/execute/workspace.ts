import type { Job } from '../../../descriptors/index.js';
import type { LogQuery } from './backend.js';
import type { Order, StagedFile } from '../../knowledge/order.js';

export type InputFile = StagedFile & { bytes: number };
/** The files of each input, sorted by name. */
export type Inputs = Readonly<Record<string, readonly InputFile[]>>;

/** A file that a job made. */
export interface Output {
  /** Relative to the working folder. Where parts make files of one name, it starts with `part-N/`. */
  name: string;
  /** Absolute, on the controller's host. */
  path: string;
  bytes: number;
}

/** The files on the controller's host. */
export interface Workspace {
  /** Where a job's relative paths start. */
  directoryOf(job: Job): string;
  folderOf(jobId: string, attempt: number): string;
  /** Throws an `InputError` if a pattern matches nothing. */
  inputsOf(job: Job): Promise<Inputs>;
  /** A part's collected outputs, and the patterns that match none. */
  outputsOf(order: Order, part: number): Promise<{ outputs: Output[]; missing: string[] }>;
  /** Empty if nothing has been written yet. */
  logOf(order: Order, query: LogQuery): Promise<string>;
}
