import { InputError } from 'mapek/plugin';

/** Imports an optional peer dependency, with an error that says how to install it. */
export async function importPeer<T>(name: string, load: () => Promise<T>): Promise<T> {
  try {
    return await load();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_MODULE_NOT_FOUND') throw error;
    throw new InputError(`this plugin needs a package that is not installed: npm install ${name}`);
  }
}
