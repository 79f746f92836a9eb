import { createReadStream, createWriteStream } from 'node:fs';
import { mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { InputError } from '../../descriptors/index.js';

/**
 * Gives `work` a path that can be read more than once, which detecting a format needs. Input from a
 * pipe, or from standard input as `-`, is first copied to a temporary file.
 */
export async function withRegularFile<T>(file: string, work: (path: string) => Promise<T>): Promise<T> {
  const isPiped = file === '-' || (await stat(file).catch(() => undefined))?.isFIFO();
  if (!isPiped) return work(file);
  const folder = await mkdtemp(join(tmpdir(), 'mapek-import-'));
  const copy = join(folder, basename(file));
  try {
    await pipeline(file === '-' ? process.stdin : createReadStream(file), createWriteStream(copy));
    return await work(copy);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(error.problems.map((problem) => (problem.file === copy ? { ...problem, file } : problem)));
  } finally {
    await rm(folder, { recursive: true });
  }
}
