import type { Resource, Values } from '../../descriptors/index.js';

/** A file that a part needs. */
export interface StagedFile {
  /** Its absolute path on the controller's host. */
  source: string;
  /** Where the command expects it, relative to the part's working folder. */
  name: string;
  /** Its size and modification time when the job was submitted. Whoever copies it checks them: see `checkUnchanged`. */
  bytes?: number;
  modifiedMs?: number;
  /** For an object in a store: its URL and its version at submission. In an order, `source` is where it is downloaded. */
  url?: string;
  etag?: string;
}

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
  /** Where it was uploaded, if the job's `outputs` name an object store. */
  url?: string;
}

export interface PartOrder {
  /** From 0. A retry has only the parts that failed, so the indices may have gaps. */
  index: number;
  /** To be run with no shell: each argument arrives byte for byte. */
  command: string[];
  inputs: StagedFile[];
}

/** A backend's instructions for one attempt. It is plain data, and stored before the backend sees it. */
export interface Order {
  /** The attempt's identity, everywhere and for ever: at most 40 of `a-z`, `0-9` and `-`, starting with a letter. */
  token: string;
  /** The application's name, for people. Free text. */
  name: string;
  /** Whose job it is; empty if nobody's. Free text. Missing in orders that format 1 stored. */
  owner?: string;
  /** The attempt's folder on the controller's host. Part N ends up in `part-N/`, as `work/`, `stdout` and `stderr`. */
  folder: string;
  /** The attempt whose working folders this one goes on from. They are in that attempt's `folder`. */
  resumes?: { token: string; folder: string };
  /** Whether a later attempt may go on from this one's working folders. */
  keepsWork?: boolean;
  /** Set for the last step of a study, whose inputs are the parts' outputs. */
  isMerge?: boolean;
  /** With the site's `options` and `setup` lines. */
  resource: Resource;
  parameters: Values;
  /** For each part. */
  nodes: number;
  /** For each node. Missing means the site's default. */
  vcpus?: number;
  memoryGib?: number;
  gpus?: number;
  /** For each part, in whole seconds. Missing means the site's default. */
  timeLimitS?: number;
  /** `single` runs the command once, on the first node; `mpi` runs it through the site's launcher. */
  launch: 'single' | 'mpi';
  /** The image that the command runs in: a registry reference, or the path of an Apptainer image file. */
  container?: string;
  env: Record<string, string>;
  parts: PartOrder[];
  /** Glob patterns, relative to a part's working folder, of the files to bring back. */
  outputs: string[];
  /** The outputs that the controller uploads, to the URL `folder`, with `part-N/` if `isPerPart`, and then their names. */
  uploads?: { patterns: string[]; folder: string; isPerPart?: boolean }[];
}
