import { z } from 'zod';
import { errorMessage, InputError, RefusedError, validate, type Order, type Resource } from 'mapek/plugin';

/** One name or several. */
export const names = z
  .union([z.string().min(1), z.array(z.string().min(1)).min(1)])
  .transform((given) => [given].flat());

/** A resource's `options`, over the backend's defaults. Throws an `InputError`. */
export function resourceOptions<Site>(schema: z.ZodType<Site>, resource: Resource, defaults: object = {}): Site {
  const options = { ...defaults, ...resource.options };
  return validate(z.object({ options: schema }), { options }).options;
}

/** As `resourceOptions`, but throws a `RefusedError`, which fails the job. */
export function orderOptions<Site>(schema: z.ZodType<Site>, { resource }: Order, defaults?: object): Site {
  try {
    return resourceOptions(schema, resource, defaults);
  } catch (error) {
    throw new RefusedError(`the resource ${resource.name}: ${errorMessage(error)}`);
  }
}

/** Loads a vendor's client, which users install only if they need it. */
export async function importPeer<T>(name: string, load: () => Promise<T>): Promise<T> {
  try {
    return await load();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_MODULE_NOT_FOUND') throw error;
    throw new InputError(`this plugin needs a package that is not installed: npm install ${name}`);
  }
}
