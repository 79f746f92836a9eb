import { randomUUID } from 'node:crypto';
import { mkdir, rename, rm, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import pLimit from 'p-limit';
import picomatch from 'picomatch';
import { errorMessage, hasOddSegment, InputError, isObjectUrl, splitObjectUrl, unlessMissing } from 'mapek/plugin';
import type { InputFile, Job, ObjectStore, Order, Output, StagedFile, StoredObject } from 'mapek/plugin';
import { MAX_FILES } from './files.js';

/** A pattern is matched against all keys that start as it does, so it may read more objects than it finds. */
const MAX_LISTED = 10 * MAX_FILES;
const MAX_CALLS_PER_JOB = 8;
const WILDCARD = /[*?[{]/;

/** Finds, downloads and uploads the files that jobs name by URL. */
export class RemoteFiles {
  private readonly transfers = pLimit(2 * MAX_CALLS_PER_JOB);
  /** Apart from the transfers, so that a submission does not wait for another job's download. */
  private readonly listings = pLimit(4 * MAX_CALLS_PER_JOB);

  constructor(private readonly stores: readonly ObjectStore[]) {}

  /** The objects that an input's URLs name, in their order. */
  async findAll(patterns: readonly string[]): Promise<InputFile[]> {
    const found: InputFile[][] = [];
    await this.forEach(
      [...patterns.keys()],
      async (i) => void (found[i] = await this.find(patterns[i]!)),
      this.listings,
    );
    return found.flat();
  }

  /** One key, all under a folder that ends in `/`, or those that match a pattern. */
  private async find(pattern: string): Promise<InputFile[]> {
    const { folder, isMarked } = splitObjectUrl(pattern);
    const url = pattern.replace('/./', '/');
    const objects = await this.objectsMatching(url);
    if (objects.length === 0) {
      throw new InputError(
        url.endsWith('/') || WILDCARD.test(url) ? `no object matches ${url}` : `${url} does not exist`,
      );
    }
    return objects.map(({ url, bytes, etag }) => {
      if (hasOddSegment(url)) throw new InputError(`the key of ${JSON.stringify(url)} cannot be a file's path`);
      return { source: url, name: isMarked ? url.slice(folder.length) : url.replace('://', '/'), bytes, url, etag };
    });
  }

  /** Throws an `InputError` if one of a job's outputs goes to a bucket that does not exist. */
  async checkDestinations({ application: { outputs = [], split } }: Job): Promise<void> {
    const urls = [...outputs, ...(split?.merge?.outputs ?? [])].filter(isObjectUrl);
    const buckets = new Map(urls.map((url) => [url.split('/', 3).join('/'), url]));
    for (const [bucket, url] of buckets) if (!bucket.includes('${')) await this.storeFor(url).checkBucket(url);
  }

  /** Puts an order's remote inputs where it expects them. Those that an earlier call downloaded are kept. */
  async download({ parts }: Order): Promise<void> {
    const files = new Map(
      parts.flatMap(({ inputs }) => inputs.filter(({ url }) => url).map((file) => [file.source, file])),
    );
    await this.forEach([...files.values()], (file) => this.downloadOne(file));
  }

  /** Uploads a part's outputs to the order's destinations, and returns each one's URL by its path. */
  async upload(
    { uploads = [] }: Order,
    part: number,
    matching: (patterns: string[]) => Promise<Output[]>,
  ): Promise<Map<string, string>> {
    const urls = new Map<string, string>();
    for (const { patterns, folder, isPerPart } of uploads) {
      await this.forEach(await matching(patterns), async ({ name, path }) => {
        const url = `${folder}${isPerPart ? `part-${part}/` : ''}${name}`;
        if (hasOddSegment(url)) throw new InputError(`${JSON.stringify(url)} cannot be an object's URL`);
        await this.storeFor(url).upload(path, url);
        urls.set(path, url);
      });
    }
    return urls;
  }

  private storeFor(url: string): ObjectStore {
    const [scheme] = url.split(':');
    const store = this.stores.find(({ name }) => name === scheme);
    if (store) return store;
    throw new InputError(`no plugin reads ${scheme}:// URLs${scheme === 's3' ? ': add s3() from "mapek/s3"' : ''}`);
  }

  private async objectsMatching(url: string): Promise<StoredObject[]> {
    const store = this.storeFor(url);
    const isFolder = url.endsWith('/');
    const keyStart = url.indexOf('/', url.indexOf('://') + 3) + 1;
    const wildcardAt = url.slice(keyStart).search(WILDCARD);
    if (!isFolder && wildcardAt < 0) return [(await store.stat(url)) ?? []].flat();

    const prefix = wildcardAt < 0 ? url : url.slice(0, keyStart + wildcardAt);
    const base = prefix.lastIndexOf('/') + 1;
    const isMatch = picomatch(`${url.slice(base)}${isFolder ? '**' : ''}`, { dot: true });
    const objects: StoredObject[] = [];
    let listed = 0;
    for await (const object of store.list(prefix)) {
      // A key that ends in a slash only marks a folder.
      if (!object.url.endsWith('/') && (wildcardAt < 0 || isMatch(object.url.slice(base)))) objects.push(object);
      if (objects.length > MAX_FILES) throw new InputError(`${url} has more than the limit of ${MAX_FILES} files`);
      if (++listed > MAX_LISTED)
        throw new InputError(`${prefix} has more than the limit of ${MAX_LISTED} keys to match`);
    }
    const byName = new Intl.Collator('en', { numeric: true });
    return objects.sort((a, b) => byName.compare(a.url, b.url));
  }

  private async downloadOne({ source, url, etag }: StagedFile): Promise<void> {
    const draft = `${dirname(source)}/.draft-${randomUUID()}`;
    try {
      if ((await stat(source).catch(unlessMissing))?.isFile()) return;
      await mkdir(dirname(source), { recursive: true });
      await this.storeFor(url!).download({ url: url!, etag: etag! }, draft);
      await rename(draft, source);
    } catch (error) {
      await rm(draft, { force: true }).catch(() => {});
      // A bucket can hold both `a` and `a/b`, and longer names than a file system.
      const isUnfit = /^(EEXIST|ENOTDIR|EISDIR|ENAMETOOLONG)$/.test((error as NodeJS.ErrnoException).code ?? '');
      throw isUnfit ? new InputError(`${url} cannot be stored as a file: ${errorMessage(error)}`) : error;
    }
  }

  /** After a failure it starts no more, and throws once the others have ended, so that none outlives the call. */
  private async forEach<T>(
    items: readonly T[],
    call: (item: T) => Promise<void>,
    limit = this.transfers,
  ): Promise<void> {
    const queue = items.values();
    const errors: unknown[] = [];
    // A few workers for each call, so that a job with many files does not queue ahead of all others.
    const worker = async (): Promise<void> => {
      for (const item of queue) if (errors.length === 0) await limit(call, item).catch((error) => errors.push(error));
    };
    await Promise.all(Array.from({ length: MAX_CALLS_PER_JOB }, worker));
    if (errors.length > 0) throw errors[0];
  }
}
