import {
  DiskQuotaError,
  InfeasibleError,
  KeyConflictError,
  KnowledgeError,
  UnknownJobError,
  type Rejection,
} from '../../core/index.js';
import { InputError, type Problem } from '../../descriptors/index.js';
import { BusyError, MissingUploadError, TooLargeError, UnknownOutputError } from '../catalogue/index.js';
import { withoutFolders } from './views.js';

/** An error with its own status code. Its message is shown to the caller. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly headers: Record<string, string> = {},
  ) {
    super(message);
  }
}

export interface ErrorBody {
  error: string;
  problems?: readonly Problem[];
  rejected?: Rejection[];
  /** The least deadline, in seconds, or the least budget with which the job would be accepted. */
  wouldDo?: InfeasibleError['wouldDo'];
  /** Set if the request would succeed once its files are uploaded again. */
  isUploadMissing?: boolean;
}

const STATUSES = [
  [UnknownJobError, 404],
  [UnknownOutputError, 404],
  [KeyConflictError, 409],
  [TooLargeError, 413],
  [DiskQuotaError, 413],
  [InfeasibleError, 422],
  [BusyError, 429],
] as const;

/** Explains only the caller's own mistakes: any other message may name the operator's files and hosts. */
export function errorResponse(error: Error): Response {
  const respond = (status: number, body: ErrorBody, headers?: Record<string, string>): Response =>
    Response.json(body, { status, headers });
  if (error instanceof HttpError) return respond(error.status, { error: error.message }, error.headers);
  if (error instanceof InputError) {
    const status = STATUSES.find(([kind]) => error instanceof kind)?.[1] ?? 400;
    return respond(
      status,
      {
        error: withoutFolders(error.message),
        problems: error.problems.map(({ path, message }) => ({ path, message: withoutFolders(message) })),
        ...(error instanceof InfeasibleError && { rejected: error.rejected, wouldDo: error.wouldDo }),
        isUploadMissing: error instanceof MissingUploadError || undefined,
      },
      status === 429 ? { 'retry-after': '1' } : {},
    );
  }
  if (error instanceof KnowledgeError) {
    return respond(503, { error: 'the knowledge base is not available; try again' }, { 'retry-after': '5' });
  }
  return respond(500, { error: "the server failed; the cause is in its operator's log" });
}
