import { z } from 'zod';
import { errorMessage, InputError } from 'mapek/plugin';
import { getJson } from '../web.js';

const address = z.url({ protocol: /^https?$/ });

export const webHdfsSchema = z.strictObject({
  /** The name node's web address, or each one's where a standby is kept. */
  url: z.union([address.transform((url) => [url]), z.array(address).min(1)]),
  /** Where security is off. */
  user: z.string().optional(),
  /** A delegation token, where it is on. */
  token: z.string().optional(),
});
type WebHdfs = z.output<typeof webHdfsSchema>;

/** What lies under some paths of HDFS. Block size and replication are those of a large file among it. */
export interface Stored {
  bytes: number;
  files: number;
  blockMb?: number;
  replication?: number;
}

const DEEPEST_SEARCH = 8;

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

/** The names along `/data/in` or `hdfs://cluster/data/in`. */
export function stepsOf(path: string): string[] {
  const [root, ...steps] = path.replace(/^\w+:\/\/[^/]*/, '').split('/');
  if (root !== '' || steps.includes('..'))
    throw new InputError(`the HDFS path "${path}" must be absolute, with no ".."`);
  return steps.filter(Boolean);
}

export async function readStored(options: WebHdfs, paths: readonly string[]): Promise<Stored> {
  const steps = paths.map(stepsOf);
  return onActive(options, (urlOf) => readFrom(urlOf, steps));
}

/** The address of the one that answers. */
export function activeNameNode(options: WebHdfs): Promise<string> {
  return onActive(options, async (urlOf) => {
    const url = urlOf('GETFILESTATUS', []);
    await getJson(url, z.object({ FileStatus: status }));
    return url.origin;
  });
}

type UrlOf = (op: string, steps: string[]) => URL;

/** A standby name node answers with an error, so each is asked in turn. */
async function onActive<T>({ url: nameNodes, user, token }: WebHdfs, ask: (urlOf: UrlOf) => Promise<T>): Promise<T> {
  const identity: Record<string, string> = token ? { delegation: token } : user ? { 'user.name': user } : {};
  const failures: string[] = [];
  for (const nameNode of nameNodes) {
    try {
      return await ask((op, steps) => {
        const path = `${nameNode.replace(/\/+$/, '')}/webhdfs/v1/${steps.map(encodeURIComponent).join('/')}`;
        return new URL(`${path}?${String(new URLSearchParams({ op, ...identity }))}`);
      });
    } catch (error) {
      failures.push(errorMessage(error));
    }
  }
  throw new Error(failures.join('; '));
}

async function readFrom(urlOf: UrlOf, paths: string[][]): Promise<Stored> {
  /** A folder has no block size of its own. One page of its listing is enough to find a file that has. */
  async function largeFileIn(steps: string[], depth: number): Promise<z.output<typeof status> | undefined> {
    const { DirectoryListing } = await getJson(urlOf('LISTSTATUS_BATCH', steps), page);
    const listed = DirectoryListing.partialListing.FileStatuses.FileStatus.filter(
      ({ pathSuffix }) => !/^[._]/.test(pathSuffix),
    );
    const [file] = listed.filter(({ type }) => type === 'FILE').sort((a, b) => b.length - a.length);
    const folder = listed.find(({ type }) => type === 'DIRECTORY');
    return file ?? (folder && depth > 1 ? largeFileIn([...steps, folder.pathSuffix], depth - 1) : undefined);
  }

  const stored: Stored = { bytes: 0, files: 0 };
  let largest = { bytes: -1, steps: paths[0]! };
  for (const steps of paths) {
    const { length, fileCount } = (await getJson(urlOf('GETCONTENTSUMMARY', steps), summary)).ContentSummary;
    stored.bytes += length;
    stored.files += fileCount;
    if (length > largest.bytes) largest = { bytes: length, steps };
  }
  const file = await largeFileIn(largest.steps, DEEPEST_SEARCH);
  return file ? { ...stored, blockMb: file.blockSize / 2 ** 20, replication: file.replication } : stored;
}
