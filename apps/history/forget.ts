import { z } from 'zod';
import { RUN_STATUSES, runsIn, type History } from '../../core/index.js';
import { InputError, validate } from '../../descriptors/index.js';

// Strict, because a filter whose key is misspelt would match every run.
const optionsSchema = z
  .strictObject({
    id: z.int(),
    application: z.string(),
    resource: z.string(),
    status: z.enum(RUN_STATUSES),
    owner: z.string(),
    sinceS: z.number(),
    untilS: z.number(),
    /** Needed where there is no filter. */
    all: z.boolean(),
    /** Counts the runs, and deletes none. */
    dryRun: z.boolean(),
  })
  .partial();

export type ForgetOptions = z.input<typeof optionsSchema>;

/** Deletes the runs that match every filter, and says how many there were. */
export async function forgetHistory(history: History, options: ForgetOptions): Promise<number> {
  const { all, dryRun, ...filter } = validate(optionsSchema, options);
  if (!all && Object.values(filter).every((value) => value === undefined)) {
    throw new InputError('say which runs to forget, such as those of one application, or say all (--all)');
  }
  if (!dryRun) return history.forget(filter);
  let count = 0;
  for await (const page of runsIn(history, filter)) count += page.length;
  return count;
}
