import { createReadStream, createWriteStream } from 'node:fs';
import { copyFile, mkdir, stat, utimes } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { extract, pack, type Pack } from 'tar-stream';
import type { Bytes } from './host.js';
import type { Entry } from './layout.js';

// tar-stream's streams work with Node's, but are not declared as such.
const writable = (stream: unknown): NodeJS.WritableStream => stream as NodeJS.WritableStream;

/** The entries as a tar archive. An input that several parts need travels once, and they get links to it. */
export function archiveOf(entries: readonly Entry[]): Bytes {
  const archive = pack();
  fill(archive, entries).then(
    () => archive.finalize(),
    (error: Error) => archive.destroy(error),
  );
  return archive as Bytes;
}

async function fill(archive: Pack, entries: readonly Entry[]): Promise<void> {
  const add = (header: Parameters<Pack['entry']>[0], text = ''): Promise<void> =>
    new Promise((resolve, reject) => archive.entry(header, text, (error) => (error ? reject(error) : resolve())));
  async function addFile(name: string, source: string): Promise<void> {
    const { size, mode, mtime } = await stat(source);
    const sink = archive.entry({ name, size, mode: mode & 0o777, mtime });
    await pipeline(createReadStream(source, { highWaterMark: Math.min(size + 1, 2 ** 20) }), writable(sink));
  }

  const uses = new Map<string, number>();
  for (const entry of entries) if (entry.kind === 'input') uses.set(entry.source, (uses.get(entry.source) ?? 0) + 1);
  const common = new Map<string, string>();
  for (const [source, count] of uses) {
    if (count === 1) continue;
    common.set(source, `inputs/${common.size}`);
    await addFile(common.get(source)!, source);
  }

  for (const entry of entries) {
    const { name } = entry;
    if (entry.kind === 'folder') await add({ name, type: 'directory' });
    else if (entry.kind === 'script') await add({ name, mode: 0o600 }, entry.text);
    else if (entry.kind === 'kept' || !common.has(entry.source)) await addFile(name, entry.source);
    else await add({ name, type: 'symlink', linkname: posix.relative(dirname(name), common.get(entry.source)!) });
  }
}

/** Writes the `wanted` files of a tar archive into `folder`, as plain files. Whatever else a host sends is dropped. */
export async function unpack(bytes: Bytes, folder: string, wanted: ReadonlySet<string>): Promise<void> {
  const archive = extract();
  async function write(): Promise<void> {
    for await (const entry of archive) {
      const { name, type, mode, mtime, linkname } = entry.header;
      const isCopy = type === 'link' && wanted.has(linkname);
      if (!wanted.has(name) || !(type === 'file' || isCopy)) {
        entry.resume();
        continue;
      }
      const path = join(folder, name);
      await mkdir(dirname(path), { recursive: true });
      await pipeline(entry as Bytes, createWriteStream(path, { mode: (mode & 0o777) | 0o600 }));
      if (isCopy) await copyFile(join(folder, linkname), path);
      await utimes(path, mtime, mtime);
    }
  }
  await Promise.all([pipeline(bytes, writable(archive)), write()]);
}
