import { z } from 'zod';
import { InputError, problemsIn } from 'mapek/plugin';

export const text = z.string().min(1);
export const seconds = z.number().positive().max(1e6);

/** A factory's options, with their defaults. An error begins with the factory's name. */
export function parseOptions<S extends z.ZodType>(factory: string, schema: S, given: unknown): z.output<S> {
  const problems = problemsIn(schema, given, [factory]);
  if (problems.length) throw new InputError(problems);
  return schema.parse(given);
}
