import { lstat, open, readdir, readFile, realpath, rm, stat } from 'node:fs/promises';
import { basename, isAbsolute, join, relative, resolve, sep } from 'node:path';
import pLimit from 'p-limit';
import { InputError, inputFilesError, sum, unlessMissing } from 'mapek/plugin';
import type { InputFile, Inputs, Job, JobWithInputs, StagedFile, Workspace } from 'mapek/plugin';
import { checkUnchanged } from '../sdk/unchanged.js';
import { filesMatching, haveSameContent, MAX_FILES } from './files.js';

const FILES_AT_ONCE = 16;

function mapFiles<F, T>(files: readonly F[], work: (file: F) => Promise<T>): Promise<T[]> {
  const limit = pLimit(FILES_AT_ONCE);
  return Promise.all(files.map((file) => limit(work, file)));
}

/** The default workspace. Each attempt has a folder under `root`; inputs are read from the job's own directory. */
export function folderWorkspace(root: string): Workspace {
  const directoryOf = (job: Job): string => resolve(job.directory ?? '.');
  return {
    directoryOf,
    folderOf: (jobId, attempt) => join(root, jobId, `attempt-${attempt}`),
    inputsOf: (job) => findInputs(job, directoryOf(job)),

    checkOutputs: (jobId, files) => mapFiles(files, (file) => checkOutput(file, join(root, jobId))),

    async checkInputs({ parts }) {
      const distinct = new Map(parts.flatMap(({ inputs }) => inputs.map((file) => [file.source, file])));
      await mapFiles([...distinct.values()], checkUnchanged);
    },

    async outputsOf({ folder, outputs: patterns }, part) {
      const work = join(folder, `part-${part}`, 'work');
      // A backend lists here the outputs that it could not bring back, one a line.
      const uncollected = await readFile(join(work, '../uncollected'), 'utf8').catch(unlessMissing);
      if (uncollected) return { outputs: [], missing: [], problem: uncollected.split('\n', 1)[0] };
      const matches = await Promise.all(patterns.map((pattern) => filesMatching(pattern, work)));
      const files = matches.flatMap((match) => match.files);
      const outputs = new Map(files.map(({ path, bytes }) => [path, { name: relative(work, path), path, bytes }]));
      const problem = matches.find((match) => match.problem)?.problem?.replaceAll(`${work}/`, '');
      if (problem) return { outputs: [], missing: [], problem: `the outputs cannot be listed: ${problem}` };
      return { outputs: [...outputs.values()], missing: patterns.filter((_, i) => !matches[i]!.files.length) };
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

    async cleanUp({ folder, parts: orders, keepsWork }, parts) {
      for (const [i, { index, inputs }] of orders.entries()) {
        const { status, outputs = [] } = parts[i]!;
        // A later attempt may resume in this working folder.
        if (!inputs.length || (keepsWork && status !== 'succeeded')) continue;
        const work = await realpath(join(folder, `part-${index}`, 'work')).catch(() => undefined);
        // An output may be a link to an input's copy.
        const kept = new Set(await Promise.all(outputs.map(({ path }) => realpath(path).catch(() => path))));
        const copies = work ? inputs.filter(({ name }) => !kept.has(join(work, name))) : [];
        await mapFiles(copies, (file) => removeCopy(file, work!));
      }
      return folderBytes(folder);
    },

    hasFiles: async (jobId) => (await lstat(join(root, jobId)).catch(unlessMissing)) !== undefined,
    remove: (jobId) => rm(join(root, jobId), { recursive: true, force: true }),
  };
}

/** A job can make a symbolic link to any file that the controller can read, so only its own files are passed on. */
async function checkOutput(file: InputFile, jobFolder: string): Promise<InputFile> {
  const path = await realpath(file.source).catch(unlessMissing);
  if (!path) throw new InputError(`the output "${file.name}" is no longer there`);
  if (!path.startsWith((await realpath(jobFolder)) + sep))
    throw new InputError(`the output "${file.name}" is a link to a file outside its job's folder`);
  const { size, mtimeMs } = await stat(path);
  return { ...file, bytes: size, modifiedMs: mtimeMs };
}

/** Deletes a staged input if the original still has the same content. A copy that cannot be compared stays. */
async function removeCopy({ source, name, bytes }: StagedFile, work: string): Promise<void> {
  const path = join(work, name);
  const stats = await lstat(path).catch(() => undefined);
  if (!stats?.isFile() || stats.size !== bytes) return;
  // Through a link that the program made, the path may lead out of the working folder, even to the original.
  if ((await realpath(path)) !== path || (await realpath(source).catch(() => path)) === path) return;
  if (await haveSameContent(source, path).catch(() => false)) await rm(path, { force: true }).catch(() => {});
}

async function folderBytes(folder: string): Promise<number> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  const bytesOf = (entry: (typeof entries)[number]): Promise<number> =>
    entry.isDirectory()
      ? folderBytes(join(folder, entry.name))
      : lstat(join(folder, entry.name)).then(
          ({ size }) => size,
          () => 0,
        );
  return sum(await Promise.all(entries.map(bytesOf)));
}

async function findInputs({ application: { inputs = {} } }: JobWithInputs, directory: string): Promise<Inputs> {
  const nameOf = stagedNames(directory);
  const found: Record<string, InputFile[]> = {};
  for (const [input, patterns] of Object.entries(inputs)) {
    const files = new Map<string, InputFile>();
    for (const pattern of patterns) {
      const { files: matches, problem } = await filesMatching(pattern, directory);
      if (problem || !matches.length)
        throw inputFilesError(input, problem ?? `no file matches "${pattern}" in ${directory}`);
      // As in rsync, a `/./` says where the part of the path that is kept begins. A wildcard may come before it.
      const rootDepth = /^\/.*?\/\.\//.exec(pattern)?.[0].split('/').filter(Boolean).length;
      for (const { path, ...stats } of matches) {
        const kept = rootDepth ? resolve(directory, ...path.split('/').slice(rootDepth)) : path;
        files.set(path, { source: path, name: nameOf(kept), ...stats });
      }
      if (files.size > MAX_FILES) throw inputFilesError(input, `has more than the limit of ${MAX_FILES} files`);
    }
    found[input] = [...files.values()];
  }
  return found;
}

/** A file keeps its path from the job's folder. Files from elsewhere get one folder for each folder they come from. */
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
