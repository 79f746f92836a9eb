import { mkdir, readdir, copyFile, rename, rm, stat, symlink, writeFile } from 'node:fs/promises';
import { constants } from 'node:fs';
import { dirname, join, posix, relative } from 'node:path';
import { RefusedError, unlessMissing, type Order } from 'mapek/plugin';
import { taskScript, wrapperScript, type Placing } from './wrapper.js';

/** One thing in an attempt's folder. */
export type Entry = { name: string } & (
  | { kind: 'folder' }
  | { kind: 'script'; text: string }
  /** The job only reads an input, but goes on writing to a file that was kept. */
  | { kind: 'input' | 'kept'; source: string }
);

/** All that an attempt's folder holds at the start. `run.sh` comes last, and so shows that the rest is there. */
export async function layoutOf(order: Order, placing: Placing): Promise<Entry[]> {
  const entries = new Map<string, Entry>();
  const add = (entry: Entry): unknown => entries.set(entry.name, entry);
  for (const part of order.parts) {
    const work = `part-${part.index}/work`;
    add({ kind: 'folder', name: work });
    add({ kind: 'script', name: `part-${part.index}/task.sh`, text: taskScript(order, part, placing) });
    if (order.resumes) (await keptIn(order.resumes.folder, work)).forEach(add);
    for (const { name, source } of part.inputs) {
      const place = posix.join(work, name);
      if (!place.startsWith(`${work}/`)) throw new RefusedError(`the input "${name}" lies outside the working folder`);
      if (!entries.has(place)) add({ kind: 'input', name: place, source });
    }
  }
  add({ kind: 'script', name: 'run.sh', text: wrapperScript(order, placing) });
  await checkInputs([...entries.values()]);
  return [...entries.values()];
}

async function checkInputs(entries: readonly Entry[]): Promise<void> {
  for (const source of new Set(entries.flatMap((entry) => (entry.kind === 'input' ? entry.source : [])))) {
    if (!(await stat(source).catch(unlessMissing))) throw new RefusedError(`the input ${source} is gone`);
  }
}

/** Links are left out: they are the earlier attempt's inputs. */
async function keptIn(folder: string, work: string): Promise<Entry[]> {
  const found = await readdir(join(folder, work), { recursive: true, withFileTypes: true }).catch(unlessMissing);
  return (found ?? []).flatMap((file): Entry[] => {
    const source = join(file.parentPath, file.name);
    const name = relative(folder, source);
    return file.isFile() ? [{ kind: 'kept', name, source }] : file.isDirectory() ? [{ kind: 'folder', name }] : [];
  });
}

/** Lays the entries out on a file system that the nodes share, with links in place of the inputs. */
export async function layOut(folder: string, entries: readonly Entry[]): Promise<void> {
  const isLaidOut = (): Promise<unknown> => stat(join(folder, 'run.sh')).catch(unlessMissing);
  if (await isLaidOut()) return;
  for (const entry of entries) {
    const path = join(folder, entry.name);
    await mkdir(entry.kind === 'folder' ? path : dirname(path), { recursive: true });
    if (entry.kind === 'folder') continue;
    // Renamed into place, so that a crash leaves no half of a file under its name.
    const draft = join(folder, `draft-${crypto.randomUUID()}`);
    try {
      if (entry.kind === 'script') await writeFile(draft, entry.text, { mode: 0o600 });
      else if (entry.kind === 'kept') await copyFile(entry.source, draft, constants.COPYFILE_FICLONE);
      else await symlink(entry.source, draft);
      // During a long copy another controller may have started the job, which then owns this file.
      if (entry.kind === 'kept' && (await isLaidOut())) return await rm(draft);
      await rename(draft, path);
    } catch (error) {
      await rm(draft, { force: true });
      throw error;
    }
  }
}
