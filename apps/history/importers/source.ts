import type { Run } from '../../../core/index.js';
import type { ImportRules, Problem } from '../../../descriptors/index.js';
import type { LocaleFormat } from '../../../plugins/readers/index.js';

export const IMPORT_FORMATS = ['csv', 'jsonl', 'sacct', 'qacct', 'accounting', 'swf'] as const;
export type ImportFormat = (typeof IMPORT_FORMATS)[number];

/** A scheduler logs whatever bytes its users typed, and one such byte must not cost a whole log. */
export const AS_LOGGED = { fatal: false };

export interface ImportOptions extends LocaleFormat {
  /** Recognised from the file's content by default. */
  format?: ImportFormat;
  /** The rules, or the JSON or XML file that holds them. */
  rules?: ImportRules | string;
  /** The application of every run, whatever the file says. */
  application?: string;
  /** The resource of every run, whatever the file says. */
  resource?: string;
  /** The fields of sacct output that has no header. */
  fields?: readonly string[];
  /** Reads and reports, and stores nothing. What is already stored then counts as imported. */
  dryRun?: boolean;
  /** Called after each batch with the number of rows read so far. */
  onProgress?: (rows: number) => void;
}

/** A run as a file has it, before the rules and the defaults. */
export interface Draft extends Omit<Run, 'key' | 'application' | 'resource' | 'endedAtS'> {
  key?: string;
  application?: string;
  resource?: string;
  endedAtS?: number;
  /** What the file calls the row. It tells apart runs that are otherwise alike. */
  id?: string;
}

/** What became of a row: a run, the reason why a sound row is no run, or a fault. */
export type Entry = { line: number; draft: Draft } | { leftOut: string } | Problem;

export interface Reading extends ImportOptions {
  file: string;
  rules: ImportRules;
  /** The parameters that the history already has, by their plain names. */
  knownParameters: ReadonlyMap<string, string>;
  /** Filled by the source: what each column was read as, or `ignore`. */
  columns: Map<string, string>;
}

/** Reads one format, in batches small enough to leave the event loop free. */
export type Source = (reading: Reading) => AsyncIterable<Entry[]>;
