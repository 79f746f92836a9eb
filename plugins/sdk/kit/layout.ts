import { constants, existsSync } from 'node:fs';
import { copyFile, mkdir, mkdtemp, readdir, readlink, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join, posix, relative } from 'node:path';
import pLimit from 'p-limit';
import { RefusedError, unlessMissing, type Order, type StagedFile } from 'mapek/plugin';
import { checkUnchanged } from '../unchanged.js';
import { taskScript } from './task.js';
import { wrapperScript, type LaunchHints } from './wrapper.js';

const MAX_CONCURRENT_WRITES = 8;

/** One item of an attempt's folder. */
export type FolderEntry = { name: string } & (
  | { kind: 'folder' }
  | { kind: 'script'; text: string }
  | { kind: 'link'; target: string }
  /** A `kept` file comes from the attempt that this one resumes. The job writes to it, so parts cannot share it. */
  | ({ kind: 'input' | 'kept' } & StagedFile)
);

/** Everything that an attempt's folder holds at the start. `run.sh` comes last, and so marks the folder as complete. */
export async function listEntries(order: Order, hints: LaunchHints, linksInputs: boolean): Promise<FolderEntry[]> {
  const entries = new Map<string, FolderEntry>();
  const add = (entry: FolderEntry): unknown => entries.set(entry.name, entry);
  for (const part of order.parts) {
    const work = `part-${part.index}/work`;
    add({ kind: 'folder', name: work });
    add({ kind: 'script', name: `part-${part.index}/task.sh`, text: taskScript(order, part, hints, linksInputs) });
    if (order.resumes) (await listKept(order.resumes.folder, work)).forEach(add);
    for (const input of part.inputs) {
      const { name, source } = input;
      const place = posix.join(work, name);
      if (!place.startsWith(`${work}/`)) throw new RefusedError(`the input "${name}" lies outside the working folder`);
      if (entries.get(place)?.kind === 'kept') continue;
      if (linksInputs && !existsSync(source)) throw new RefusedError(`the input ${source} is gone`);
      add(linksInputs ? { kind: 'link', name: place, target: source } : { ...input, kind: 'input', name: place });
    }
  }
  add({ kind: 'script', name: 'run.sh', text: wrapperScript(order, hints) });
  return [...entries.values()];
}

async function listKept(folder: string, work: string): Promise<FolderEntry[]> {
  const entries: FolderEntry[] = [];
  const found = await readdir(join(folder, work), { recursive: true, withFileTypes: true }).catch(unlessMissing);
  for (const file of found ?? []) {
    const source = join(file.parentPath, file.name);
    const name = relative(folder, source);
    if (name.includes('\uFFFD')) throw new RefusedError(`cannot resume from ${source}: its name is not UTF-8`);
    if (file.isFile()) entries.push({ kind: 'kept', name, source });
    else if (file.isDirectory()) entries.push({ kind: 'folder', name });
    else if (file.isSymbolicLink()) entries.push({ kind: 'link', name, target: await readlink(source) });
  }
  return entries;
}

/**
 * Writes the entries into a folder of this host. Each part is written aside and then renamed into place, so neither a
 * crash nor a second controller leaves half a part, or writes under a running job.
 */
export async function writeEntries(folder: string, entries: readonly FolderEntry[]): Promise<void> {
  if (existsSync(join(folder, 'run.sh'))) return;
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const draft = await mkdtemp(join(folder, 'draft-'));
  try {
    const folders = new Set(entries.map(({ kind, name }) => (kind === 'folder' ? name : dirname(name))));
    const limit = pLimit(MAX_CONCURRENT_WRITES);
    await Promise.all([...folders].map((name) => limit(() => mkdir(join(draft, name), { recursive: true }))));
    await Promise.all(entries.map((entry) => limit(writeEntry, join(draft, entry.name), entry)));
    for (const name of new Set(entries.map((entry) => entry.name.split('/', 1)[0]!))) {
      await rename(join(draft, name), join(folder, name)).catch((error: NodeJS.ErrnoException) => {
        if (error.code !== 'ENOTEMPTY' && error.code !== 'EEXIST') throw error;
      });
    }
  } finally {
    await rm(draft, { recursive: true, force: true, maxRetries: 3 });
  }
}

async function writeEntry(path: string, entry: FolderEntry): Promise<void> {
  if (entry.kind === 'script') await writeFile(path, entry.text, { mode: 0o600 });
  else if (entry.kind === 'link') await symlink(entry.target, path);
  else if (entry.kind !== 'folder') {
    await copyFile(entry.source, path, constants.COPYFILE_FICLONE).catch((error) => refuseUnreadable(entry, error));
    await checkUnchanged(entry);
  }
}

/** An input that is gone or may not be read fails the job, since trying again cannot help. */
export function refuseUnreadable({ source }: StagedFile, error: unknown): never {
  if (!existsSync(source)) throw new RefusedError(`the input ${source} is gone`);
  const isDenied = (error as NodeJS.ErrnoException).code === 'EACCES';
  throw isDenied ? new RefusedError(`cannot copy the input ${source}: permission denied`) : error;
}
