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

/** An owner's disk quota, and how much of it their jobs' files take. */
interface DiskQuota {
  limitBytes: number;
  jobBytes: number;
}

/** A job that needs a bundle. It is identified by its key, which unlike its id is known before it is submitted. */
export interface Hold {
  owner: string;
  key: string;
  /** Set for a pipeline. */
  id?: string;
  atS: number;
}

/** An upload exceeds a size limit. */
export class TooLargeError extends InputError {
  override readonly name = 'TooLargeError';

  constructor(what: string, maxBytes: number) {
    const limit = maxBytes < 2 ** 20 ? `${formatNumber(maxBytes)} bytes` : `${formatNumber(maxBytes / 2 ** 20)} MiB`;
    super(`${what} larger than the limit of ${limit}`);
  }
}

/** A request names an upload that has expired, or never existed. */
export class MissingUploadError extends InputError {}

/** In a bundle, the list of its files. */
const MANIFEST = 'files.json';

/** Each file and each link counts for at least this much, so that empty ones cannot fill a disk either. */
const ENTRY_BYTES = 4096;

export const shortHash = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 32);

/**
 * One owner's uploads. Content is stored in `file-ID`. The files of one input are a bundle, `bundle-HASH`: a folder of hard
 * links under the caller's names. Equal files give equal paths, and so equal jobs.
 */
export class Uploads {
  private readonly mutex = pLimit(1);
  private storedBytes?: number;
  private arrivingBytes = 0;

  constructor(
    private readonly folder: string,
    private readonly limits: UploadLimits,
  ) {}

  async add(content: Content, quota?: DiskQuota): Promise<Upload> {
    const temporary = this.temporaryPath();
    const hash = createHash('sha256');
    const chunks = typeof content === 'string' || content instanceof Uint8Array ? [Buffer.from(content)] : content;
    let bytes = 0;
    const counted = async function* (this: Uploads): AsyncGenerator<Uint8Array> {
      for await (const chunk of chunks) {
        bytes += chunk.length;
        this.arrivingBytes += chunk.length;
        if (bytes > this.limits.mostFileBytes) throw new TooLargeError('the file is', this.limits.mostFileBytes);
        this.checkSpace(ENTRY_BYTES, quota);
        hash.update(chunk);
        yield chunk;
      }
    };
    try {
      const file = await this.mutex(async () => {
        await mkdir(this.folder, { recursive: true, mode: 0o700 });
        this.storedBytes ??= await this.measure();
        this.checkSpace(ENTRY_BYTES, quota);
        // From here on the folder is not empty, so a sweep leaves it.
        // Read-only, since a backend may link it into a job's folder, where a program could rewrite it.
        return open(temporary, 'wx', 0o444);
      });
      await pipeline(counted.call(this), file.createWriteStream({ flush: true, highWaterMark: 2 ** 20 }));
      const id = hash.digest('hex');
      await this.mutex(async () => {
        if (await touch(this.filePath(id))) return rm(temporary);
        await rename(temporary, this.filePath(id));
        this.storedBytes! += bytes + ENTRY_BYTES;
      });
      return { id, bytes };
    } catch (error) {
      await rm(temporary, { force: true });
      throw error;
    } finally {
      this.arrivingBytes -= bytes;
    }
  }

  /** The uploads' size on disk. Those that another process has stored count from the next sweep. */
  bytes(): Promise<number> {
    return this.mutex(async () => (this.storedBytes ??= await this.measure()));
  }

  /** Deletes all uploads. */
  clear(): Promise<void> {
    return this.mutex(async () => {
      await rm(this.folder, { recursive: true, force: true });
      this.storedBytes = 0;
    });
  }

  /** The path to give a job for these files. It finds them under `uploads/INPUT` in its working folder. */
  inputPath(input: string, files: readonly NamedUpload[]): string {
    return `${this.bundlePath(input, files)}/./uploads/${input}`;
  }

  /** The inverse of `inputPath`. Returns nothing if the bundle has expired or is another owner's. */
  async filesAt(input: string, path: string): Promise<NamedUpload[] | undefined> {
    const bundle = join(this.folder, basename(path.split('/./')[0]!));
    const text = await readFile(join(bundle, MANIFEST), 'utf8').catch(unlessMissing);
    const files = text === undefined ? undefined : (JSON.parse(text) as NamedUpload[]);
    return files && this.inputPath(input, files) === path ? files : undefined;
  }

  /** Creates the bundle, or keeps it for another `keepS`. */
  bundle(input: string, files: readonly NamedUpload[]): Promise<void> {
    const bundle = this.bundlePath(input, files);
    return this.mutex(async () => {
      if (!(await touch(bundle))) await this.assemble(input, files, bundle);
    });
  }

  /** Keeps a bundle until a job has ended. Returns a function that releases the hold. */
  async hold(input: string, files: readonly NamedUpload[], hold: Hold): Promise<() => Promise<void>> {
    await this.bundle(input, files);
    const [temporary, holds] = [this.temporaryPath(), `${this.bundlePath(input, files)}.holds`];
    const file = join(holds, basename(temporary));
    await mkdir(holds, { recursive: true });
    await writeFile(temporary, JSON.stringify(hold), { flush: true });
    await rename(temporary, file);
    return () => rm(file, { force: true });
  }

  /** Drops a removed job's holds, which a sweep would keep as those of an unknown job. */
  release(key: string): Promise<void> {
    return this.mutex(async () => {
      for (const name of await listFolder(this.folder)) {
        if (name.endsWith('.holds')) await dropHolds(join(this.folder, name), async (hold) => hold.key !== key);
      }
    });
  }

  /** Deletes the files and bundles that have been unused for `keepS` and that no job holds. Returns whether anything is left. */
  sweep(isLive: (hold: Hold) => Promise<boolean>): Promise<boolean> {
    const isOld = ({ mtimeMs }: Stats): boolean => mtimeMs < Date.now() - this.limits.keepS * 1000;
    return this.mutex(async () => {
      // Bundles sort before files, so a deleted bundle's links are gone when its files are checked.
      for (const name of (await listFolder(this.folder)).filter((entry) => !entry.endsWith('.holds')).sort()) {
        const path = join(this.folder, name);
        const stats = await stat(path).catch(unlessMissing);
        if (!stats || !isOld(stats)) continue;
        if (name.startsWith('bundle-') ? await dropHolds(`${path}.holds`, isLive) : stats.isFile() && stats.nlink > 1)
          continue;
        // Renamed first, so that a crash leaves no bundle with half its files.
        const temporary = this.temporaryPath();
        await rm(`${path}.holds`, { recursive: true, force: true });
        await rename(path, temporary).catch(unlessMissing);
        await rm(temporary, { recursive: true, force: true });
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
    this.checkSpace(files.length * ENTRY_BYTES);
    const temporary = this.temporaryPath();
    await mkdir(join(temporary, 'uploads', input), { recursive: true, mode: 0o700 });
    try {
      const links = files.map(({ name, upload }) =>
        link(this.filePath(upload), join(temporary, 'uploads', input, name)),
      );
      for (const [i, result] of (await Promise.allSettled(links)).entries()) {
        if (result.status === 'fulfilled') continue;
        unlessMissing(result.reason as NodeJS.ErrnoException);
        const message = `"${files[i]!.name}" was not uploaded, or has expired; upload it again`;
        throw new MissingUploadError({ path: ['files', input], message });
      }
      await writeFile(join(temporary, MANIFEST), JSON.stringify(files));
      await rename(temporary, bundle).catch(async (error: unknown) => {
        // Another process may have made the same bundle meanwhile.
        if (!(await touch(bundle))) throw error;
      });
      this.storedBytes += files.length * ENTRY_BYTES;
    } finally {
      await rm(temporary, { recursive: true, force: true });
    }
  }

  private async measure(): Promise<number> {
    const names = (await listFolder(this.folder)).filter((name) => name.startsWith('file-'));
    const all = await Promise.all(names.map((name) => stat(join(this.folder, name)).catch(unlessMissing)));
    return all.reduce((sum, stats) => sum + (stats ? stats.size + stats.nlink * ENTRY_BYTES : 0), 0);
  }

  private checkSpace(bytes: number, quota?: DiskQuota): void {
    const { mostOwnerBytes } = this.limits;
    const total = this.storedBytes! + this.arrivingBytes + bytes;
    if (total > mostOwnerBytes) throw new TooLargeError('your uploads together would be', mostOwnerBytes);
    if (quota && total + quota.jobBytes > quota.limitBytes) {
      throw new TooLargeError("your disk quota is full: your uploads and jobs' files would be", quota.limitBytes);
    }
  }

  private bundlePath(input: string, files: readonly NamedUpload[]): string {
    const lines = files.map(({ name, upload }) => `${upload} ${name}`).sort();
    return join(this.folder, `bundle-${shortHash([input, ...lines].join('\n'))}`);
  }

  private temporaryPath(): string {
    return join(this.folder, `draft-${randomUUID()}`);
  }

  private filePath(id: string): string {
    return join(this.folder, `file-${id}`);
  }
}

/** Deletes the holds in a folder that are not to be kept, and returns whether any is left. */
async function dropHolds(folder: string, keeps: (hold: Hold) => Promise<boolean>): Promise<boolean> {
  let isHeld = false;
  for (const name of await listFolder(folder)) {
    const file = join(folder, name);
    const text = await readFile(file, 'utf8').catch(unlessMissing);
    if (text && (await keeps(JSON.parse(text) as Hold))) isHeld = true;
    else await rm(file, { force: true });
  }
  return isHeld;
}

/** Updates the modification time, and returns whether the path exists. */
async function touch(path: string): Promise<boolean> {
  const now = new Date();
  return (await utimes(path, now, now).then(() => true, unlessMissing)) ?? false;
}

export async function listFolder(folder: string): Promise<string[]> {
  return (await readdir(folder).catch(unlessMissing)) ?? [];
}
