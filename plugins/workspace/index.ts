import { open, stat } from 'node:fs/promises';
import { basename, isAbsolute, join, relative, resolve } from 'node:path';
import { glob } from 'tinyglobby';
import { InputError, unlessMissing, type InputFile, type Inputs, type Job, type Workspace } from 'mapek/plugin';

const MAX_FILES = 100_000;
const STATS_AT_ONCE = 256;

const byName = new Intl.Collator('en', { numeric: true });

interface Found {
  path: string;
  bytes: number;
}

/** Attempts' folders under `root`, and inputs wherever their jobs say. */
export function folderWorkspace(root: string): Workspace {
  const directoryOf = (job: Job): string => resolve(job.directory ?? '.');
  return {
    directoryOf,
    folderOf: (jobId, attempt) => join(root, jobId, `attempt-${attempt}`),
    inputsOf: (job) => inputsOf(job, directoryOf(job)),

    async outputsOf({ folder, outputs: patterns }, part) {
      const work = join(folder, `part-${part}`, 'work');
      const matches = await Promise.all(patterns.map((pattern) => filesMatching(pattern, work)));
      const named = matches.flat().map((file) => [file.path, { name: relative(work, file.path), ...file }] as const);
      return { outputs: [...new Map(named).values()], missing: patterns.filter((_, i) => !matches[i]!.length) };
    },

    async logOf({ folder }, { part, stream, mostBytes }) {
      const file = await open(join(folder, `part-${part}`, stream)).catch(unlessMissing);
      if (!file) return '';
      try {
        const { size } = await file.stat();
        const length = Math.min(size, mostBytes);
        return (await file.read(Buffer.alloc(length), 0, length, size - length)).buffer.toString();
      } finally {
        await file.close();
      }
    },
  };
}

async function inputsOf({ application: { inputs = {} } }: Job, directory: string): Promise<Inputs> {
  const nameOf = stagedNames(directory);
  const found: Record<string, InputFile[]> = {};
  for (const [input, patterns] of Object.entries(inputs)) {
    const files = new Map<string, InputFile>();
    for (const pattern of [patterns].flat()) {
      const matches = await filesMatching(pattern, directory);
      const refusal = (message: string): InputError =>
        new InputError({ path: ['application', 'inputs', input], message });
      if (!matches.length) throw refusal(`no file matches "${pattern}" in ${directory}`);
      // As in rsync, a `/./` says where the part of the path that is kept begins.
      const root = /^(\/.*?)\/\.\//.exec(pattern)?.[1];
      for (const { path, bytes } of matches) {
        files.set(path, { source: path, name: nameOf(root ? resolve(directory, relative(root, path)) : path), bytes });
      }
      if (files.size > MAX_FILES) throw refusal(`has more than the limit of ${MAX_FILES} files`);
    }
    found[input] = [...files.values()];
  }
  return found;
}

/** A file keeps its path from the job's folder. One from elsewhere goes into a folder of its own source's. */
function stagedNames(directory: string): (path: string) => string {
  const elsewhere = new Map<string, number>();
  return (path) => {
    const name = relative(directory, path);
    if (!/^\.\.[/\\]/.test(name) && !isAbsolute(name)) return name;
    const source = resolve(path, '..');
    if (!elsewhere.has(source)) elsewhere.set(source, elsewhere.size + 1);
    return `inputs-${elsewhere.get(source)}/${basename(path)}`;
  };
}

/** The file of that very name, or else those that match or lie in the folder, sorted with 2 before 10. */
async function filesMatching(pattern: string, cwd: string): Promise<Found[]> {
  const literal = await stat(resolve(cwd, pattern)).catch(unlessMissing);
  if (literal?.isFile()) return [{ path: resolve(cwd, pattern), bytes: literal.size }];
  const paths = await (literal
    ? glob('**', { cwd: resolve(cwd, pattern), absolute: true, dot: true })
    : glob(pattern, { cwd, absolute: true }));
  paths.sort(byName.compare);
  const files: Found[] = [];
  for (let i = 0; i < paths.length && i <= MAX_FILES; i += STATS_AT_ONCE) {
    const batch = paths.slice(i, i + STATS_AT_ONCE);
    files.push(...(await Promise.all(batch.map(async (path) => ({ path, bytes: (await stat(path)).size })))));
  }
  return files;
}
