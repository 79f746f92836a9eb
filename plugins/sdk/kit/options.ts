import { z } from 'zod';
import { errorMessage, InputError, problemsIn, RefusedError, validate, type Resource } from 'mapek/plugin';

/** The value of a scheduler's flag, such as an account, which a job file may give as a number. */
export const flagValue = z.union([z.string().min(1), z.number().transform(String)]).optional();

/** A resource's `options`, merged over the backend's defaults. Throws a `RefusedError` if they do not fit the schema. */
export function resourceOptions<T>(schema: z.ZodType<T>, resource: Resource, defaults?: object): T {
  const options = { ...defaults, ...resource.options };
  const result = schema.safeParse(options);
  if (result.success) return result.data;
  const { message } = new InputError(problemsIn(schema, options, ['options']));
  throw new RefusedError(`the resource ${resource.name}: ${message}`);
}

/** An operator's function from a job's owner to that owner's options. */
export type ForOwner<T> = (owner: string) => T | undefined | Promise<T | undefined>;

/** The options that `forOwner` returns for the owner. Throws a `RefusedError` if it throws or does not fit the schema. */
export async function ownerOptions<S extends z.ZodObject>(
  schema: S,
  forOwner: ForOwner<unknown> | undefined,
  owner: string | undefined,
): Promise<Partial<z.output<S>>> {
  if (!forOwner || !owner) return {};
  try {
    const given = Object.entries(validate(schema, (await forOwner(owner)) ?? {}));
    return Object.fromEntries(given.filter(([, value]) => value !== undefined)) as Partial<z.output<S>>;
  } catch (error) {
    throw new RefusedError(`forOwner(${JSON.stringify(owner)}): ${errorMessage(error)}`);
  }
}
