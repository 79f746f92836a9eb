import { InputError, type Problem } from '../../descriptors/index.js';
import type { JobState } from '../knowledge/job-state.js';
import { InfeasibleError } from './analyze/rejections.js';

/** There is no job with this id. */
export class UnknownJobError extends InputError {
  override readonly name = 'UnknownJobError';

  constructor(id: string) {
    super(`there is no job "${id}"`);
  }
}

/** A key was used before, for a different job. */
export class KeyConflictError extends InputError {
  override readonly name = 'KeyConflictError';

  constructor({ key, id }: Pick<JobState, 'key' | 'id'>) {
    super(`the key "${key}" was already used for a different job, ${id}`);
  }
}

/** An owner's disk quota is full. */
export class DiskQuotaError extends InputError {
  override readonly name = 'DiskQuotaError';
}

/** Runs `work`, and passes the problems of an `InputError` about the descriptor through `locate`. */
export async function withLocatedProblems<T>(
  work: () => Promise<T>,
  locate: (problems: readonly Problem[]) => Problem[],
): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof InputError) || error instanceof KeyConflictError || error instanceof DiskQuotaError)
      throw error;
    const problems = locate(error.problems);
    throw error instanceof InfeasibleError
      ? new InfeasibleError(error.rejected, problems, error.wouldDo)
      : new InputError(problems);
  }
}
