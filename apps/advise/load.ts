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

type SourceRun = Run & { submittedAtS?: number; hasTime?: boolean };

/** Reads the jobs of these files and folders, each job once, or else those of the history. */
export async function loadJobs(
  source: readonly string[] | History,
  { owner, ...options }: LogReadOptions & { owner?: string },
  onProgress: (jobs: number) => void,
): Promise<LoadedLog> {
  const loaded: LoadedLog = { log: new JobLog(), programs: new Set(), hasTimes: false, files: [] };
  let firstEndS: number | undefined;
  const append = (run: SourceRun): void => {
    const { submittedAtS, hasTime = true, maxRuntimeS } = run;
    if (maxRuntimeS) run = { ...run, parameters: { requestedTimeS: maxRuntimeS, ...run.parameters } };
    if (loaded.log.length === MAX_JOBS) throw new InputError('there are over 10 million jobs; use a shorter period');
    const name = loaded.log.add(run, submittedAtS);
    if (namesProgram(run)) loaded.programs.add(name);
    // Runs that were imported with no times all have that of the import.
    loaded.hasTimes ||= hasTime && run.endedAtS !== (firstEndS ??= run.endedAtS);
  };
  // Each attempt of a job is a run, and only the last one counts. Until a job succeeds, a later attempt may follow.
  const unsuccessful = new Map<string, SourceRun>();
  const add = (runs: readonly SourceRun[]): void => {
    for (const run of runs) {
      if (owner !== undefined && run.owner !== owner) continue;
      const id = run.descriptor && run.jobId;
      if (id) unsuccessful.delete(id);
      if (id && run.status !== 'succeeded') unsuccessful.set(id, run);
      else append(run);
    }
    onProgress(loaded.log.length);
  };

  if ('list' in source) for await (const page of runsIn(source, { owner })) add(page);
  else {
    const settings = { ...options, ...(await resolveReaders(options)) };
    const seen = new Occurrences();
    const isNew = ({ key }: Run): boolean => !seen.add(hash('md5', key, 'base64url'));
    for (const file of (await Promise.all(source.map(listFiles))).flat())
      loaded.files.push({ file, ...(await readRuns(file, settings, (runs) => add(runs.filter(isNew)))) });
  }
  for (const run of unsuccessful.values()) append(run);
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
