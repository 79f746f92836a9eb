import { createHash } from 'node:crypto';
import { createReadStream, type Stats } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import picomatch from 'picomatch';

export const MAX_FILES = 100_000;
const STATS_AT_ONCE = 256;

export interface FoundFile {
  path: string;
  bytes: number;
  modifiedMs: number;
}

export interface Matches {
  files: FoundFile[];
  /** Why a file that matches cannot be listed, or that there are too many. */
  problem?: string;
}

let collator: Intl.Collator | undefined;

/** The file of exactly that name, or else those that match the pattern or lie in the folder, sorted with 2 before 10. */
export async function filesMatching(pattern: string, cwd: string): Promise<Matches> {
  const literal = await stat(resolve(cwd, pattern)).catch(() => undefined);
  if (literal?.isFile()) return { files: [found(resolve(cwd, pattern), literal)] };
  const { base, glob } = literal
    ? { base: pattern, glob: '**' }
    : picomatch.scan(pattern.replaceAll('/./', '/'), { unescape: true });
  const paths = glob ? await walk(resolve(cwd, base), glob, !!literal) : [resolve(cwd, base)];
  if (paths.length > MAX_FILES)
    return { files: [], problem: `"${pattern}" matches more than the limit of ${MAX_FILES} files` };
  paths.sort((collator ??= new Intl.Collator('en', { numeric: true })).compare);

  const matches: Matches = { files: [] };
  for (let i = 0; i < paths.length; i += STATS_AT_ONCE) {
    const batch = paths.slice(i, i + STATS_AT_ONCE);
    for (const [j, result] of (await Promise.allSettled(batch.map((path) => stat(path)))).entries()) {
      if (result.status === 'rejected')
        matches.problem ??= describeFailure(batch[j]!, result.reason as NodeJS.ErrnoException);
      else if (result.value.isFile()) matches.files.push(found(batch[j]!, result.value));
    }
  }
  return matches;
}

const found = (path: string, { size, mtimeMs }: Stats): FoundFile => ({ path, bytes: size, modifiedMs: mtimeMs });

/** Returns nothing for a link that leads nowhere, which is no file. */
function describeFailure(path: string, { code }: NodeJS.ErrnoException): string | undefined {
  if (path.includes('\uFFFD')) return `the name of ${JSON.stringify(path)} is not UTF-8`;
  if (code === 'ENOENT' || code === 'ENOTDIR') return undefined;
  return `${JSON.stringify(path)} ${code === 'ELOOP' ? 'is a link that leads to itself' : `cannot be read (${code})`}`;
}

/** The paths under `root` that match `glob`. Links to folders are followed, each folder once on a path. */
async function walk(root: string, glob: string, dot: boolean): Promise<string[]> {
  // A line break in a name is a character like any other.
  const matches = picomatch(glob, { dot, flags: 's' });
  const maxDepth = /\*\*|[{(]/.test(glob) ? Infinity : glob.split('/').length;
  const paths: string[] = [];
  const visit = async (prefix: string, ancestors: string[]): Promise<void> => {
    const folder = join(root, prefix);
    const stats = await stat(folder).catch(() => undefined);
    const identity = `${stats?.dev} ${stats?.ino}`;
    // A folder whose name is not UTF-8 cannot be opened, and is listed so that its files are not missed silently.
    if (!stats && prefix.includes('\uFFFD')) paths.push(folder);
    if (!stats?.isDirectory() || ancestors.includes(identity)) return;
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      if (paths.length > MAX_FILES) return;
      const name = prefix + entry.name;
      if (!entry.isDirectory() && (glob === '**' && dot ? true : matches(name))) paths.push(join(root, name));
      if (!entry.isFile() && ancestors.length + 1 < maxDepth) await visit(`${name}/`, [...ancestors, identity]);
    }
  };
  await visit('', []);
  return paths;
}

export async function haveSameContent(a: string, b: string): Promise<boolean> {
  const digest = async (path: string): Promise<string> => {
    const hash = createHash('sha1');
    await pipeline(createReadStream(path), hash);
    return hash.digest('hex');
  };
  const [first, second] = await Promise.all([digest(a), digest(b)]);
  return first === second;
}
