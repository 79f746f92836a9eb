import { z } from 'zod';
import { errorMessage, InputError } from 'mapek/plugin';
import { addressList, getJson } from '../web.js';

export const webHdfsSchema = z.strictObject({
  /** The name node's web address, or a list that includes its standbys. */
  url: addressList,
  /** For a cluster without security. */
  user: z.string().optional(),
  /** A delegation token, for a cluster with security. */
  token: z.string().optional(),
});
type WebHdfs = z.output<typeof webHdfsSchema>;

/** The data under some HDFS paths. Block size and replication are those of one large file. */
export interface HdfsUsage {
  bytes: number;
  files: number;
  blockMb?: number;
  replication?: number;
}

const MAX_SEARCH_DEPTH = 8;

const status = z.object({
  type: z.string(),
  pathSuffix: z.string(),
  length: z.number(),
  blockSize: z.number(),
  replication: z.number(),
});
const summary = z.object({ ContentSummary: z.object({ length: z.number(), fileCount: z.number() }) });
const page = z.object({
  DirectoryListing: z.object({ partialListing: z.object({ FileStatuses: z.object({ FileStatus: z.array(status) }) }) }),
});

/** The segments of `/data/in` or `hdfs://cluster/data/in`. */
export function pathSegments(path: string): string[] {
  const [root, ...segments] = path.replace(/^\w+:\/\/[^/]*/, '').split('/');
  if (root !== '' || segments.includes('..'))
    throw new InputError(`the HDFS path "${path}" must be absolute, with no ".."`);
  return segments.filter(Boolean);
}

export async function readUsage(options: WebHdfs, paths: readonly string[]): Promise<HdfsUsage> {
  const segments = paths.map(pathSegments);
  return onActive(options, (buildUrl) => readFrom(buildUrl, segments));
}

/** The address of the name node that answers. */
export function activeNameNode(options: WebHdfs): Promise<string> {
  return onActive(options, async (buildUrl) => {
    const url = buildUrl('GETFILESTATUS', []);
    await getJson(url, z.object({ FileStatus: status }));
    return url.origin;
  });
}

type BuildUrl = (op: string, segments: string[]) => URL;

/** A standby name node answers with an error, so each is asked in turn. */
async function onActive<T>(
  { url: nameNodes, user, token }: WebHdfs,
  ask: (buildUrl: BuildUrl) => Promise<T>,
): Promise<T> {
  const identity: Record<string, string> = token ? { delegation: token } : user ? { 'user.name': user } : {};
  const failures: string[] = [];
  for (const nameNode of nameNodes) {
    try {
      return await ask((op, segments) => {
        const path = `${nameNode.replace(/\/+$/, '')}/webhdfs/v1/${segments.map(encodeURIComponent).join('/')}`;
        return new URL(`${path}?${String(new URLSearchParams({ op, ...identity }))}`);
      });
    } catch (error) {
      failures.push(errorMessage(error));
    }
  }
  throw new Error(failures.join('; '));
}

async function readFrom(buildUrl: BuildUrl, paths: string[][]): Promise<HdfsUsage> {
  /** A folder has no block size of its own. One page of its listing is enough to find a file that has. */
  async function largeFileIn(segments: string[], depth: number): Promise<z.output<typeof status> | undefined> {
    const { DirectoryListing } = await getJson(buildUrl('LISTSTATUS_BATCH', segments), page);
    const listed = DirectoryListing.partialListing.FileStatuses.FileStatus.filter(
      ({ pathSuffix }) => !/^[._]/.test(pathSuffix),
    );
    const [file] = listed.filter(({ type }) => type === 'FILE').sort((a, b) => b.length - a.length);
    const folder = listed.find(({ type }) => type === 'DIRECTORY');
    return file ?? (folder && depth > 1 ? largeFileIn([...segments, folder.pathSuffix], depth - 1) : undefined);
  }

  const usage: HdfsUsage = { bytes: 0, files: 0 };
  let largest = { bytes: -1, segments: paths[0]! };
  for (const segments of paths) {
    const { length, fileCount } = (await getJson(buildUrl('GETCONTENTSUMMARY', segments), summary)).ContentSummary;
    usage.bytes += length;
    usage.files += fileCount;
    if (length > largest.bytes) largest = { bytes: length, segments };
  }
  const file = await largeFileIn(largest.segments, MAX_SEARCH_DEPTH);
  return file ? { ...usage, blockMb: file.blockSize / 2 ** 20, replication: file.replication } : usage;
}
