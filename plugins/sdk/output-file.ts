import { closeSync, mkdirSync, openSync, readSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { errorMessage, InputError } from 'mapek/plugin';

/** Writes a file, and creates the folders above it. */
export function writeOutput(file: string, text: string): void {
  withFileInErrors(file, () => writeFileSync(createFolderFor(file), text));
}

/**
 * Refuses an output that would replace anything but an earlier output of its kind, which is known by how it begins.
 * That protects inputs under any name or link, without a list of them.
 */
export function checkReplaceable(file: string, beginning: string): void {
  const expected = Buffer.from(beginning);
  const isReplaceable = withFileInErrors(file, () => {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size === 0) return true;
    const [descriptor, found] = [openSync(file, 'r'), Buffer.alloc(expected.length)];
    try {
      readSync(descriptor, found);
    } finally {
      closeSync(descriptor);
    }
    return found.equals(expected);
  });
  if (isReplaceable) return;
  throw new InputError({
    file,
    message: 'it is already there, and is not an earlier output of this kind; write to another place',
  });
}

export function createFolderFor(file: string): string {
  mkdirSync(dirname(file), { recursive: true });
  return file;
}

/** Names the file in any error from `write`. */
export function withFileInErrors<T>(file: string, write: () => T): T {
  try {
    return write();
  } catch (error) {
    throw new InputError({ file, message: `cannot write it: ${errorMessage(error)}` });
  }
}
