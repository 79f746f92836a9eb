import { resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { CommonOptions, Plugin } from '../../../core/index.js';
import { errorMessage, InputError } from '../../../descriptors/index.js';
import { builtInPolicies } from '../../../plugins/placement/index.js';
import { autoscale } from '../../../plugins/simulator/autoscale.js';

const builtIn: Plugin = { ...builtInPolicies, controls: { autoscale } };

export const configPath = (config: string): string =>
  config.startsWith('file:') ? fileURLToPath(config) : resolve(config);

/** The built-in policies, and then the plugins of the config module at this path or URL. */
export async function loadPlugins(config: string | undefined): Promise<Plugin[]> {
  if (config === undefined) return [builtIn];
  const file = configPath(config);
  try {
    const module = (await import(pathToFileURL(file).href)) as { default?: CommonOptions };
    const { loadPlugins } = await import('../../../wiring.js');
    return [builtIn, ...(await loadPlugins(module.default ?? {})).plugins];
  } catch (error) {
    throw new InputError({ file, message: `cannot load the config module: ${errorMessage(error)}` });
  }
}
