import { z } from 'zod';
import { InputError, validate } from '../../../descriptors/index.js';
import type { JobState } from '../../knowledge/job-state.js';
import type { Backend } from './backend.js';
import type { Workspace } from './workspace.js';

export interface LogOptions {
  /** Default `stdout`. */
  stream?: 'stdout' | 'stderr';
  /** Default: the first that did not succeed, or else the first. */
  part?: number;
  /** Default: the latest that has the part. */
  attempt?: number;
  /** How much of the end to read. Default 1 MiB, at most 64 MiB. */
  mostBytes?: number;
}

const optionsSchema = z.strictObject({
  stream: z.enum(['stdout', 'stderr']).default('stdout'),
  part: z.int().min(0).optional(),
  attempt: z.int().min(1).optional(),
  mostBytes: z
    .int()
    .min(1)
    .max(2 ** 26)
    .default(2 ** 20),
});

/** Reads one part's log: from its backend while it runs there, and afterwards from the workspace. */
export async function readLog(
  { id, attempts }: JobState,
  options: LogOptions,
  { backends, workspace }: { backends: ReadonlyMap<string, Backend>; workspace: Workspace },
): Promise<string> {
  const { stream, part, attempt: number, mostBytes } = validate(optionsSchema, options);
  const attempt = attempts.findLast(
    (candidate) =>
      (number === undefined ? candidate.handle : candidate.number === number) &&
      (part === undefined || candidate.parts.some(({ index }) => index === part)) &&
      (part === undefined || number !== undefined || candidate.kind === 'work'),
  );
  if (!attempt) {
    if (number === undefined && (part === undefined || !attempts.some(({ handle }) => handle))) return '';
    const what = [part !== undefined && `part ${part}`, number && `attempt ${number}`].filter(Boolean).join(' in ');
    throw new InputError(`job ${id} has no ${what}`);
  }
  const { order, handle, parts, phase } = attempt;
  const query = {
    stream,
    mostBytes,
    part: part ?? (parts.find(({ status }) => status !== 'succeeded') ?? parts[0]!).index,
  };
  const backend = backends.get(attempt.backend);
  const isThere = phase === 'active' || phase === 'collecting';
  return isThere && backend?.logs ? backend.logs({ order, handle: handle! }, query) : workspace.logOf(order, query);
}
