import { constants } from 'node:fs';
import { open, realpath } from 'node:fs/promises';
import { basename, join, relative, sep } from 'node:path';
import type { Readable } from 'node:stream';
import type { JobView, LogOptions } from '../../core/index.js';
import { InputError, unlessMissing } from '../../descriptors/index.js';

export interface OpenedOutput {
  bytes: number;
  /** Read it to its end, or destroy it. */
  stream: Readable;
}

/** A job has no such output, or none that may be handed out. */
export class UnknownOutputError extends InputError {
  override readonly name = 'UnknownOutputError';
}

/** A job can make a symbolic link to any file that the controller can read, so only its own files are handed out. */
export async function openOutput({ id, outputs, attempts }: JobView, name: string): Promise<OpenedOutput> {
  const output = outputs.find((candidate) => candidate.name === name);
  const attempt = output && attempts.find(({ folder }) => output.path.startsWith(folder + sep));
  if (!attempt) throw new UnknownOutputError(`job ${id} has no output "${name}"`);
  const path = await realpath(output.path).catch(unlessMissing);
  if (!path) throw new UnknownOutputError(`the output "${name}" is no longer there`);
  const [part] = relative(attempt.folder, output.path).split(sep);
  if (!path.startsWith(join(await realpath(attempt.folder), part!, 'work', sep))) {
    throw new UnknownOutputError(`the output "${name}" is a link to a file outside the job's folder`);
  }
  return openFile(path, `the output "${name}"`);
}

export async function openLog(
  { attempts }: JobView,
  { attempt: number, part, stream }: Required<Omit<LogOptions, 'mostBytes'>>,
): Promise<OpenedOutput | undefined> {
  const attempt = attempts.find((candidate) => candidate.number === number);
  return attempt?.phase === 'closed'
    ? openFile(join(attempt.folder, `part-${part}`, basename(stream)), 'the log').catch(unlessMissing)
    : undefined;
}

async function openFile(path: string, what: string): Promise<OpenedOutput> {
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const stats = await file.stat();
  if (stats.isFile()) return { bytes: stats.size, stream: file.createReadStream({ highWaterMark: 2 ** 18 }) };
  await file.close();
  throw new UnknownOutputError(`${what} is not a file`);
}
