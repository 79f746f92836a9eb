import { createHash, randomUUID } from 'node:crypto';
import type { Stats } from 'node:fs';
import { link, mkdir, open, readdir, readFile, rename, rm, rmdir, stat, utimes, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import pLimit from 'p-limit';
import { formatNumber } from '../../core/index.js';
import { InputError, unlessMissing } from '../../descriptors/index.js';
import type { NamedUpload } from './fields.js';

/** A Node or web stream, or the bytes themselves. */
export type Content = AsyncIterable<Uint8Array> | Uint8Array | string;

export interface Upload {
  /** The SHA-256 of its content. */
  id: string;
  bytes: number;
}

export interface UploadLimits {
  /** For one file. */
  mostFileBytes: number;
  /** For all that one owner has uploaded. */
  mostOwnerBytes: number;
  /** How long uploads are kept after their last use, if no job needs them. */
  keepS: number;
}

/** A job that needs a bundle. It is named by its key, which unlike its id is known before it is submitted. */
export interface Hold {
  owner: string;
  key: string;
  atS: number;
}

/** What was sent is past a limit of size. */
export class TooLargeError extends InputError {
  override readonly name = 'TooLargeError';

  constructor(what: string, mostBytes: number) {
    const limit = mostBytes < 2 ** 20 ? `${formatNumber(mostBytes)} bytes` : `${formatNumber(mostBytes / 2 ** 20)} MiB`;
    super(`${what} larger than the limit of ${limit}`);
  }
}

/** Each file and each name counts for this much at least, so that empty ones cannot fill a disk either. */
const ENTRY_BYTES = 4096;

export const hashOf = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 32);

/**
 * One owner's uploads. Content lies in `file-ID`. The files of one input are a bundle, `bundle-HASH`: a folder of hard
 * links under the caller's names. Equal files give equal paths, and so equal jobs.
 */
export class Uploads {
  private readonly serial = pLimit(1);
  private storedBytes?: number;
  private arrivingBytes = 0;

  constructor(
    private readonly folder: string,
    private readonly limits: UploadLimits,
  ) {}

  async add(content: Content): Promise<Upload> {
    const draft = this.newDraft();
    const hash = createHash('sha256');
    const chunks = typeof content === 'string' || content instanceof Uint8Array ? [Buffer.from(content)] : content;
    let bytes = 0;
    const counted = async function* (this: Uploads): AsyncGenerator<Uint8Array> {
      for await (const chunk of chunks) {
        bytes += chunk.length;
        this.arrivingBytes += chunk.length;
        if (bytes > this.limits.mostFileBytes) throw new TooLargeError('the file is', this.limits.mostFileBytes);
        this.checkRoom(ENTRY_BYTES);
        hash.update(chunk);
        yield chunk;
      }
    };
    try {
      const file = await this.serial(async () => {
        await mkdir(this.folder, { recursive: true, mode: 0o700 });
        this.storedBytes ??= await this.measure();
        this.checkRoom(ENTRY_BYTES);
        // From here on the folder is not empty, so a sweep leaves it.
        // Read-only, since a backend may link it into a job's folder, where a program could rewrite it.
        return open(draft, 'wx', 0o444);
      });
      await pipeline(counted.call(this), file.createWriteStream({ flush: true, highWaterMark: 2 ** 20 }));
      const id = hash.digest('hex');
      await this.serial(async () => {
        if (await touch(this.fileOf(id))) return rm(draft);
        await rename(draft, this.fileOf(id));
        this.storedBytes! += bytes + ENTRY_BYTES;
      });
      return { id, bytes };
    } catch (error) {
      await rm(draft, { force: true });
      throw error;
    } finally {
      this.arrivingBytes -= bytes;
    }
  }

  /** The path to give a job for these files. It finds them under `uploads/INPUT` in its working folder. */
  pathOf(input: string, files: readonly NamedUpload[]): string {
    return `${this.bundleOf(input, files)}/./uploads/${input}`;
  }

  /** Makes sure that the bundle is there for `keepS` more. */
  bundle(input: string, files: readonly NamedUpload[]): Promise<void> {
    const bundle = this.bundleOf(input, files);
    return this.serial(async () => {
      if (!(await touch(bundle))) await this.assemble(input, files, bundle);
    });
  }

  /** Keeps a bundle until a job has ended. The function that it gives takes that back. */
  async hold(input: string, files: readonly NamedUpload[], hold: Hold): Promise<() => Promise<void>> {
    await this.bundle(input, files);
    const [draft, holds] = [this.newDraft(), `${this.bundleOf(input, files)}.holds`];
    const file = join(holds, basename(draft));
    await mkdir(holds, { recursive: true });
    await writeFile(draft, JSON.stringify(hold), { flush: true });
    await rename(draft, file);
    return () => rm(file, { force: true });
  }

  /** Deletes what has not been used for `keepS` and no job needs. Says whether anything is left. */
  sweep(isLive: (hold: Hold) => Promise<boolean>): Promise<boolean> {
    const isOld = ({ mtimeMs }: Stats): boolean => mtimeMs < Date.now() - this.limits.keepS * 1000;
    const isHeld = async (bundle: string): Promise<boolean> => {
      for (const name of await namesIn(`${bundle}.holds`)) {
        const file = join(`${bundle}.holds`, name);
        if (await isLive(JSON.parse(await readFile(file, 'utf8')) as Hold)) return true;
        await rm(file, { force: true });
      }
      return false;
    };
    return this.serial(async () => {
      // Bundles come first in this order, so their files have lost a link when their turn comes.
      for (const name of (await namesIn(this.folder)).filter((entry) => !entry.endsWith('.holds')).sort()) {
        const path = join(this.folder, name);
        const stats = await stat(path).catch(unlessMissing);
        if (!stats || !isOld(stats)) continue;
        if (name.startsWith('bundle-') ? await isHeld(path) : stats.isFile() && stats.nlink > 1) continue;
        // Renamed first, so that a crash leaves no bundle with half its files.
        const draft = this.newDraft();
        await rm(`${path}.holds`, { recursive: true, force: true });
        await rename(path, draft).catch(unlessMissing);
        await rm(draft, { recursive: true, force: true });
      }
      this.storedBytes = await this.measure();
      return rmdir(this.folder).then(
        () => false,
        (error: NodeJS.ErrnoException) => error.code !== 'ENOENT',
      );
    });
  }

  private async assemble(input: string, files: readonly NamedUpload[], bundle: string): Promise<void> {
    this.storedBytes ??= await this.measure();
    this.checkRoom(files.length * ENTRY_BYTES);
    const draft = this.newDraft();
    await mkdir(join(draft, 'uploads', input), { recursive: true, mode: 0o700 });
    try {
      const links = files.map(({ name, upload }) => link(this.fileOf(upload), join(draft, 'uploads', input, name)));
      for (const [i, result] of (await Promise.allSettled(links)).entries()) {
        if (result.status === 'fulfilled') continue;
        unlessMissing(result.reason as NodeJS.ErrnoException);
        const message = `"${files[i]!.name}" was not uploaded, or has expired; upload it again`;
        throw new InputError({ path: ['files', input], message });
      }
      await rename(draft, bundle).catch(async (error: unknown) => {
        // Another process may have made the same bundle meanwhile.
        if (!(await touch(bundle))) throw error;
      });
      this.storedBytes += files.length * ENTRY_BYTES;
    } finally {
      await rm(draft, { recursive: true, force: true });
    }
  }

  private async measure(): Promise<number> {
    const names = (await namesIn(this.folder)).filter((name) => name.startsWith('file-'));
    const all = await Promise.all(names.map((name) => stat(join(this.folder, name)).catch(unlessMissing)));
    return all.reduce((sum, stats) => sum + (stats ? stats.size + stats.nlink * ENTRY_BYTES : 0), 0);
  }

  private checkRoom(bytes: number): void {
    const { mostOwnerBytes } = this.limits;
    if (this.storedBytes! + this.arrivingBytes + bytes <= mostOwnerBytes) return;
    throw new TooLargeError('your uploads together would be', mostOwnerBytes);
  }

  private bundleOf(input: string, files: readonly NamedUpload[]): string {
    const lines = files.map(({ name, upload }) => `${upload} ${name}`).sort();
    return join(this.folder, `bundle-${hashOf([input, ...lines].join('\n'))}`);
  }

  private newDraft(): string {
    return join(this.folder, `draft-${randomUUID()}`);
  }

  private fileOf(id: string): string {
    return join(this.folder, `file-${id}`);
  }
}

/** Marks a use, and says whether the path is there. */
async function touch(path: string): Promise<boolean> {
  const now = new Date();
  return (await utimes(path, now, now).then(() => true, unlessMissing)) ?? false;
}

export async function namesIn(folder: string): Promise<string[]> {
  return (await readdir(folder).catch(unlessMissing)) ?? [];
}
