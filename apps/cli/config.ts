import { existsSync } from 'node:fs';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { ControllerOptions, Plugin } from '../../core/index.js';
import type { CommonFlags } from './command.js';

/** The URL of the module that `--config` names, or of the default one if the current folder has it. */
export function configUrl({ config }: CommonFlags): string | undefined {
  const file = config ?? ['mapek.config.js', 'mapek.config.mjs'].find((name) => existsSync(name));
  return file && pathToFileURL(file).href;
}

/** The config module's default export: `createController`'s options, and the keys of `serve` and `site`. */
export async function loadConfig(options: CommonFlags): Promise<ControllerOptions & Record<string, unknown>> {
  const url = configUrl(options);
  if (!url) return {};
  const file = options.config ?? fileURLToPath(url);
  if (!existsSync(file)) throw new Error(`${file}: there is no such file`);
  const { default: config } = (await import(url).catch((cause: Error) => {
    throw new Error(`${file}: ${cause.message}`, { cause });
  })) as { default?: unknown };
  if (typeof config === 'object' && config !== null) return config as Record<string, unknown>;
  throw new Error(`${file}: its default export must be an object of options`);
}

/** The config's plugins, with their factories called, for a command that makes no controller. */
export async function configuredPlugins(options: CommonFlags): Promise<Plugin[]> {
  const config = await loadConfig(options);
  return config.plugins ? (await (await import('../../wiring.js')).loadPlugins(config)).plugins : [];
}
