import { existsSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import type { CommonOptions } from './command.js';

/** The URL of the module that `--config` names, or of the default one if the current folder has it. */
export function configUrl({ config }: CommonOptions): string | undefined {
  const file = config ?? ['mapek.config.js', 'mapek.config.mjs'].find((name) => existsSync(name));
  return file && pathToFileURL(file).href;
}
