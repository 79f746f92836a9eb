import { copyFileSync, createReadStream, createWriteStream } from 'node:fs';
import { mkdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, posix } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { TimeSlice, type StagedFile } from 'mapek/plugin';
import type { Pack } from 'tar-stream';
import { checkStats } from '../unchanged.js';
import type { Bytes } from './host.js';
import { refuseUnreadable, type FolderEntry } from './layout.js';

/** Smaller files are read and written synchronously, which costs far less than a stream. */
const CHUNK_BYTES = 2 ** 20;
/** Headers and small files go to the pipe in writes of this size. */
const WRITE_BYTES = 2 ** 16;

// tar-stream's streams work with Node's, but are not declared as such.
const writable = (stream: unknown): NodeJS.WritableStream => stream as NodeJS.WritableStream;

/** The entries as a tar archive. An input that several parts need is sent once, and the parts get links to it. */
export async function* packEntries(entries: readonly FolderEntry[]): Bytes {
  const archive = (await import('tar-stream')).pack({ highWaterMark: CHUNK_BYTES });
  addEntries(archive, entries).then(
    () => archive.finalize(),
    (error: Error) => archive.destroy(error),
  );
  let [chunks, size]: [Uint8Array[], number] = [[], 0];
  for await (const chunk of archive as Bytes) {
    chunks.push(chunk);
    if ((size += chunk.length) < WRITE_BYTES) continue;
    yield chunks.length > 1 ? Buffer.concat(chunks) : chunk;
    [chunks, size] = [[], 0];
  }
  yield Buffer.concat(chunks);
}

async function addEntries(archive: Pack, entries: readonly FolderEntry[]): Promise<void> {
  const add = (header: Parameters<Pack['entry']>[0], content: string | Buffer = ''): Promise<void> =>
    new Promise((resolve, reject) => archive.entry(header, content, (error) => (error ? reject(error) : resolve())));
  async function addFile(file: StagedFile): Promise<void> {
    const { name, source } = file;
    try {
      const { size, mode, mtime } = statSync(source);
      const header = { name, size, mode: mode & 0o777, mtime };
      if (size <= CHUNK_BYTES) await add(header, readFileSync(source));
      else await pipeline(createReadStream(source, { highWaterMark: CHUNK_BYTES }), writable(archive.entry(header)));
      if (file.modifiedMs !== undefined) checkStats(file, statSync(source));
    } catch (error) {
      refuseUnreadable(file, error);
    }
  }

  const [seen, shared] = [new Set<string>(), new Map<string, string>()];
  const slice = new TimeSlice();
  for (const entry of entries) {
    if (entry.kind !== 'input' || shared.has(entry.source)) continue;
    if (seen.has(entry.source)) {
      const name = `inputs/${shared.size}`;
      shared.set(entry.source, name);
      await addFile({ ...entry, name });
      if (slice.isDue) await slice.yield();
    }
    seen.add(entry.source);
  }
  for (const entry of entries) {
    const { name } = entry;
    if (entry.kind === 'folder') await add({ name, type: 'directory' });
    else if (entry.kind === 'script') await add({ name, mode: 0o600 }, entry.text);
    else if (entry.kind === 'link') await add({ name, type: 'symlink', linkname: entry.target });
    else if (entry.kind === 'kept' || !shared.has(entry.source)) await addFile(entry);
    else await add({ name, type: 'symlink', linkname: posix.relative(dirname(name), shared.get(entry.source)!) });
    if (slice.isDue) await slice.yield();
  }
}

/** A file name as one character for each byte, which also holds a name that is not UTF-8. */
export type RawName = string;
export const decodeName = (name: RawName): string => Buffer.from(name, 'latin1').toString();
const rawPath = (folder: string, name: RawName): Buffer =>
  Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(name, 'latin1')]);

/**
 * Writes the `wanted` files of one or more concatenated tar archives into `folder`, as plain files, and returns their
 * names. Anything else that a host sends is ignored.
 */
export async function unpack(bytes: Bytes, folder: string, wanted: ReadonlySet<RawName>): Promise<Set<RawName>> {
  const archive = (await import('tar-stream')).extract({ filenameEncoding: 'latin1' } as object);
  const [written, folders] = [new Set<RawName>(), new Set<RawName>()];
  async function write(): Promise<void> {
    for await (const entry of archive) {
      const { type, mode, mtime, size, pax } = entry.header;
      // Names in a pax header have been decoded as UTF-8.
      const raw = (key: string, text: string): RawName =>
        key in Object(pax) ? Buffer.from(text).toString('latin1') : text;
      const [name, original] = [raw('path', entry.header.name), raw('linkpath', entry.header.linkname)];
      const isCopy = type === 'link' && written.has(original);
      if (!wanted.has(name) || !(type === 'file' || isCopy)) {
        entry.resume();
        continue;
      }
      const [path, parent, options] = [rawPath(folder, name), dirname(name), { mode: (mode & 0o777) | 0o600 }];
      if (!folders.has(parent)) mkdirSync(rawPath(folder, parent), { recursive: true });
      folders.add(parent);
      if (size > CHUNK_BYTES) await pipeline(entry as Bytes, createWriteStream(path, options));
      else {
        const chunks: Uint8Array[] = [];
        for await (const chunk of entry as Bytes) chunks.push(chunk);
        writeFileSync(path, Buffer.concat(chunks), options);
      }
      if (isCopy) copyFileSync(rawPath(folder, original), path);
      utimesSync(path, mtime, mtime);
      written.add(name);
    }
  }
  await Promise.all([pipeline(bytes, writable(archive)), write()]);
  return written;
}
