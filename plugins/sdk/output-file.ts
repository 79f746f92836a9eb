import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { errorMessage, InputError } from 'mapek/plugin';

/** Writes a file, and the folders above it. */
export function writeOutput(file: string, text: string): void {
  writing(file, () => writeFileSync(withFolder(file), text));
}

export function withFolder(file: string): string {
  mkdirSync(dirname(file), { recursive: true });
  return file;
}

/** Names the file in any error from `write`. */
export function writing<T>(file: string, write: () => T): T {
  try {
    return write();
  } catch (error) {
    throw new InputError({ file, message: `cannot write it: ${errorMessage(error)}` });
  }
}
