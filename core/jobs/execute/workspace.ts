import { InputError, type Job, type OutputReference } from '../../../descriptors/index.js';
import type { PartState } from '../../knowledge/job-state.js';
import type { InputFile, Inputs, Order, Output } from '../../knowledge/order.js';
import type { LogQuery } from './backend.js';

type InputEntry = string | Omit<OutputReference, 'input'>;

/** A job whose inputs are lists of one kind of entry: by default, paths and patterns. */
export type JobWithInputs<Entry = string> = Omit<Job, 'application'> & {
  application: Omit<Job['application'], 'inputs'> & { inputs?: Record<string, Entry[]> };
};

export function filterInputs<Entry extends InputEntry>(
  job: Job,
  keep: (entry: InputEntry) => entry is Entry,
): JobWithInputs<Entry>;
export function filterInputs<J extends Job>(job: J, keep: (entry: InputEntry) => boolean): J;
export function filterInputs(job: Job, keep: (entry: InputEntry) => boolean): Job {
  const entries = Object.entries(job.application.inputs ?? {}).map(
    ([input, given]) => [input, [given].flat().filter(keep)] as const,
  );
  return entries.length ? { ...job, application: { ...job.application, inputs: Object.fromEntries(entries) } } : job;
}

/** An error that points to one of a job's inputs. */
export const inputFilesError = (input: string, message: string): InputError =>
  new InputError({ path: ['application', 'inputs', input], message });

/** The files on the controller's host. */
export interface Workspace {
  /** Where a job's relative paths start. */
  directoryOf(job: Job): string;
  folderOf(jobId: string, attempt: number): string;
  /** Called once a job, without the inputs that are other jobs' outputs. Throws an `InputError` if a pattern matches nothing. */
  inputsOf(job: JobWithInputs): Promise<Inputs>;
  /** Called before a job's outputs become another's inputs. Adds their stats, or throws an `InputError` if one cannot be used. */
  checkOutputs?(jobId: string, files: readonly InputFile[]): Promise<InputFile[]>;
  /** Called before each start. Throws an `InputError` that names an input which has changed since `inputsOf`. */
  checkInputs?(order: Order): Promise<void>;
  /** A part's collected outputs. The part fails if a pattern is `missing`, or with any other `problem`. */
  outputsOf(order: Order, part: number): Promise<{ outputs: Output[]; missing: string[]; problem?: string }>;
  /** Empty if nothing has been written yet. */
  logOf(order: Order, query: LogQuery): Promise<string>;
  /** Called when an attempt closes. Deletes the unchanged copies of its inputs, and returns the bytes that remain. */
  cleanUp?(order: Order, parts: readonly PartState[]): Promise<number>;
  /** Whether a job's folder is still there. */
  hasFiles?(jobId: string): Promise<boolean>;
  /** Deletes all of a job's folders. It may be called again after a crash. */
  remove?(jobId: string): Promise<void>;
}
