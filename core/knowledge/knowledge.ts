import type { History } from './history.js';
import type { JobStore } from './job-store.js';

export interface DocumentSummary {
  name: string;
  savedAtS: number;
}

/** Named JSON documents of several kinds, such as a site's snapshots and plans. */
export interface Documents {
  /** Replaces one of the same kind and name. */
  put(kind: string, name: string, body: unknown, savedAtS: number): Promise<void>;
  /** An atomic read-modify-write. `change` gets undefined for a new document, and its result is stored and returned. */
  update<T>(kind: string, name: string, change: (body: unknown) => T, savedAtS: number): Promise<T>;
  /** Nothing if there is none. */
  get(kind: string, name: string): Promise<unknown>;
  /** The newest first. */
  list(kind: string, limit?: number): Promise<DocumentSummary[]>;
  /** Says whether there was one. */
  remove(kind: string, name: string): Promise<boolean>;
}

/** The K of MAPE-K. */
export interface Knowledge {
  history: History;
  jobs: JobStore;
  documents: Documents;
  close(): Promise<void>;
}

/** The knowledge base could not be read or written. Nothing of the failed call is acknowledged. */
export class KnowledgeError extends Error {
  override readonly name = 'KnowledgeError';
}
