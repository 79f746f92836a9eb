import { randomUUID } from 'node:crypto';
import { link, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

/** Writes a file atomically and durably, readable by its owner alone. */
export async function writeAtomically(path: string, text: string, publish = rename): Promise<void> {
  const draft = join(dirname(path), `.draft-${randomUUID()}`);
  try {
    await writeFile(draft, text, { mode: 0o600, flush: true });
    await publish(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}

/** As `writeAtomically`, but leaves an existing file alone. Of two writers, only the first gets `true`. */
export async function writeOnce(path: string, text: string): Promise<boolean> {
  try {
    await writeAtomically(path, text, link);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  }
}
