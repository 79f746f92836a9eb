import { z } from 'zod';
import { InputError, problemsIn } from '../../descriptors/index.js';

export const text = z.string().min(1);
export const seconds = z.number().positive().max(1e6);
export const callable = <T>(): z.ZodType<T, T> =>
  z.custom<T>((value) => typeof value === 'function', 'must be a function');

/** A factory's options, with their defaults. An error begins with the factory's name. */
export function optionsOf<S extends z.ZodType>(factory: string, schema: S, given: unknown): z.output<S> {
  const problems = problemsIn(schema, given, [factory]);
  if (problems.length) throw new InputError(problems);
  return schema.parse(given);
}
