import { hash } from 'node:crypto';
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { runsIn, type History, type Run } from '../../core/index.js';
import { InputError } from '../../descriptors/index.js';
import { Occurrences, readRuns, resolveReaders, type LogReadOptions } from '../history/index.js';
import type { Advice } from './advice.js';
import { JobLog } from './job-log.js';

const MAX_JOBS = 10_000_000;

export interface LoadedLog {
  log: JobLog;
  /** The indexes of the names that identify a program, and so are never grouped. */
  programs: Set<number>;
  /** Whether the jobs have times that order them. */
  hasTimes: boolean;
  files: Advice['files'];
}

/** Reads the jobs of these files and folders, each job once, or else those of the history. */
export async function loadJobs(
  source: readonly string[] | History,
  { owner, ...options }: LogReadOptions & { owner?: string },
  onProgress: (jobs: number) => void,
): Promise<LoadedLog> {
  const loaded: LoadedLog = { log: new JobLog(), programs: new Set(), hasTimes: false, files: [] };
  let firstEndS: number | undefined;
  const add = (run: Run, submittedAtS?: number, hasTime = true): void => {
    if (owner !== undefined && run.owner !== owner) return;
    if (loaded.log.length === MAX_JOBS) throw new InputError('there are over 10 million jobs; use a shorter period');
    const name = loaded.log.add(run, submittedAtS);
    if (namesProgram(run)) loaded.programs.add(name);
    // Runs that were imported with no times all have that of the import.
    loaded.hasTimes ||= hasTime && run.endedAtS !== (firstEndS ??= run.endedAtS);
  };

  if ('list' in source) {
    for await (const page of runsIn(source, { owner })) {
      for (const run of page) add(run);
      onProgress(loaded.log.length);
    }
    return loaded;
  }
  const settings = { ...options, ...(await resolveReaders(options)) };
  const seen = new Occurrences();
  for (const file of (await Promise.all(source.map(listFiles))).flat()) {
    const report = await readRuns(file, settings, (runs) => {
      for (const run of runs) if (!seen.add(hash('md5', run.key, 'base64url'))) add(run, run.submittedAtS, run.hasTime);
      onProgress(loaded.log.length);
    });
    loaded.files.push({ file, ...report });
  }
  return loaded;
}

/** A descriptor's application, a Nextflow process, or the stand-in for a name in a log that has none. */
function namesProgram({ application, owner, key, descriptor }: Run): boolean {
  return (
    Boolean(descriptor) ||
    key.startsWith('nextflow:') ||
    application === owner ||
    /^(user|executable)-\d+$/.test(application)
  );
}

async function listFiles(path: string): Promise<string[]> {
  if (!(await stat(path).catch(() => undefined))?.isDirectory()) return [path];
  const { glob } = await import('tinyglobby');
  const names = await glob('**', { cwd: path, ignore: ['**/README*', '**/LICENSE*'] });
  if (!names.length) throw new InputError({ file: path, message: 'the folder has no files' });
  return names.sort().map((name) => join(path, name));
}
