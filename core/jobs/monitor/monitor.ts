import type { Job } from '../../../descriptors/index.js';
import type { Finding } from '../execute/backend.js';

/** Reads something outside before a plan. One that fails or hangs does not stop the plan: its last reading is used. */
export interface Monitor {
  /** Analyzers get the reading with `context.reading(name)`. */
  name: string;
  /** A reading this young is not taken again. Default 10. */
  freshS?: number;
  /** A reading older than this is not used. Default 300. */
  maxAgeS?: number;
  /** How long a plan waits for a reading. Default 2. */
  timeoutS?: number;
  /** For a reading that depends on the job: what it is about, or nothing where the job needs none. */
  subjectOf?(job: Job): string | undefined;
  read(job: Job): Promise<unknown>;
  /** Checks the set-up, and what the given jobs need of it. A fault is a finding, and is not thrown. */
  doctor?(jobs: readonly Job[]): Promise<Finding[]>;
}
