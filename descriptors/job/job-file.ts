import { dirname, isAbsolute, join, resolve } from 'node:path';
import { readDescriptor } from '../descriptor.js';
import { parseJob } from './job-rules.js';
import { jobFileKind, type Job } from './job.js';
import type { Parsed } from '../syntax/json.js';
import { InputError, located, type Locate, type Problem } from '../problem.js';

type Fragment = Parsed<Partial<Job>> & { file: string };

const MAX_FILES = 100;

// Keyed by the application, which survives `{ ...job, utility }`.
const origins = new WeakMap<object, Locate>();

/**
 * Reads a job from a JSON or XML file and the files that it includes. Their lists are joined.
 * Relative paths start at the file that holds the application.
 */
export async function readJob(file: string): Promise<Job> {
  const fragments = await readFragments(file, [], new Set());
  const holders = (key: unknown): Fragment[] => fragments.filter(({ value }) => Object.hasOwn(value, String(key)));
  const merged: Record<string, unknown> = {};
  for (const key of new Set(fragments.flatMap(({ value }) => Object.keys(value) as (keyof Job)[]))) {
    const [first, second] = holders(key) as [Fragment, Fragment?];
    const isList = Array.isArray(first.value[key]);
    if (second && !isList) {
      throw new InputError({ ...second.locate([key]), path: [key], message: `is also given in ${first.file}` });
    }
    merged[key] = isList ? holders(key).flatMap(({ value }) => value[key] as unknown[]) : first.value[key];
  }
  const base = holders('directory')[0] ?? holders('application')[0] ?? fragments[0]!;
  merged.directory = resolve(dirname(base.file), base.value.directory ?? '.');

  const locate: Locate = ([key, index, ...rest]) => {
    for (const piece of holders(key)) {
      const entries = piece.value[key as keyof Job];
      if (!Array.isArray(entries) || typeof index !== 'number' || index < entries.length) {
        return piece.locate(index === undefined ? [key!] : [key!, index, ...rest]);
      }
      index -= entries.length;
    }
    return fragments[0]!.locate([]);
  };
  const job = parseJob(merged, locate);
  origins.set(job.application, locate);
  return job;
}

/** Adds file and line to problems found later, if `job` came from `readJob`. */
export function locatedInJob(job: Job, problems: readonly Problem[]): Problem[] {
  return located(problems, origins.get(job?.application));
}

async function readFragments(file: string, above: string[], seen: Set<string>): Promise<Fragment[]> {
  seen.add(resolve(file));
  const { value, locate } = await readDescriptor(file, jobFileKind);
  const { include = [], $schema, ...keys } = value;
  const fragments: Fragment[] = [{ file, value: keys, locate }];
  const chain = [...above, resolve(file)];
  for (const [i, name] of include.entries()) {
    const next = isAbsolute(name) ? name : join(dirname(file), name);
    const inputError = (message: string): InputError => new InputError({ ...locate(['include', i]), message });
    if (chain.includes(resolve(next))) throw inputError(`including ${name} makes a cycle`);
    if (seen.has(resolve(next))) continue;
    if (seen.size >= MAX_FILES) throw inputError(`a job can include at most ${MAX_FILES} files`);
    const included = await readFragments(next, chain, seen).catch((error: unknown) => {
      const hasNoLine = error instanceof InputError && !error.problems[0]?.line;
      throw hasNoLine ? inputError(`cannot include ${error.message}`) : error;
    });
    fragments.push(...included);
  }
  return fragments;
}
