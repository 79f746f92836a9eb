import { InfeasibleError, KeyConflictError, UnknownJobError, type Rejection } from '../../core/index.js';
import { InputError, type Problem } from '../../descriptors/index.js';
import { KnowledgeError } from '../../knowledge/index.js';
import { TooLargeError, UnknownOutputError } from '../catalogue/index.js';
import { withoutFolders } from './views.js';

/** A request that is refused for a reason of HTTP's own. */
export class Refusal extends Error {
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
}

const STATUSES = [
  [UnknownJobError, 404],
  [UnknownOutputError, 404],
  [KeyConflictError, 409],
  [TooLargeError, 413],
  [InfeasibleError, 422],
] as const;

/** Only a caller's own faults are explained: any other message may name the operator's files and hosts. */
export function answerTo(error: Error): Response {
  const answer = (status: number, body: ErrorBody, headers?: Record<string, string>): Response =>
    Response.json(body, { status, headers });
  if (error instanceof Refusal) return answer(error.status, { error: error.message }, error.headers);
  if (error instanceof InputError) {
    const status = STATUSES.find(([kind]) => error instanceof kind)?.[1] ?? 400;
    return answer(status, {
      error: withoutFolders(error.message),
      problems: error.problems.map(({ path, message }) => ({ path, message: withoutFolders(message) })),
      rejected: (error as InfeasibleError).rejected,
    });
  }
  if (error instanceof KnowledgeError) {
    return answer(503, { error: 'the knowledge base is not available; try again' }, { 'retry-after': '5' });
  }
  return answer(500, { error: "the server failed; the cause is in its operator's log" });
}
