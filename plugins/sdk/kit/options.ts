import { z } from 'zod';
import { errorMessage, RefusedError, validate, type Resource } from 'mapek/plugin';

/** The value of a scheduler's flag, such as an account, which a job file may give as a number. */
export const flagValue = z.union([z.string().min(1), z.number().transform(String)]).optional();

/** A resource's `options`, over the backend's defaults. Throws a `RefusedError` if they do not fit the schema. */
export function resourceOptions<S extends z.ZodObject>(
  schema: S,
  defaults: z.output<S>,
  resource: Resource,
): z.output<S> {
  try {
    return { ...defaults, ...validate(schema, resource.options ?? {}) };
  } catch (error) {
    throw new RefusedError(`the options of ${resource.name}: ${errorMessage(error)}`);
  }
}

/** What an operator's `forOwner` gives for the owner. Throws a `RefusedError` if it throws or does not fit the schema. */
export async function ownerOptions<S extends z.ZodObject>(
  schema: S,
  forOwner: ((owner: string) => unknown) | undefined,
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
