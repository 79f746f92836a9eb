// Inputs that are other jobs' outputs.
import picomatch from 'picomatch';
import { InputError, type OutputReference } from '../../../descriptors/index.js';
import { hasEnded } from '../../knowledge/job-state.js';
import type { JobStore } from '../../knowledge/job-store.js';
import type { InputFile, Output } from '../../knowledge/order.js';
import { toJobView } from '../execute/job-view.js';
import type { Workspace } from '../execute/workspace.js';

export interface JobOutputsDeps {
  store: JobStore;
  workspace: Workspace;
}

const NAMES_SHOWN = 5;

/** The outputs with this very name, in this folder, or matching this pattern. A study's `part-N/` may be left out. */
export function outputsMatching<T extends Pick<Output, 'name'>>(outputs: readonly T[], pattern?: string): T[] {
  if (pattern === undefined) return [...outputs];
  const named = outputs.filter(({ name }) => name === pattern);
  if (named.length) return named;
  const [isMatch, folder] = [picomatch(pattern, { flags: 's' }), pattern.replace(/\/?$/, '/')];
  const matches = (name: string): boolean => name.startsWith(folder) || isMatch(name);
  return outputs.filter(({ name }) => matches(name) || matches(name.replace(/^part-\d+\//, '')));
}

/** `source` is what made the outputs, such as `job ID`. */
export function describeNoMatch(source: string, outputs: readonly Output[], pattern?: string): string {
  if (!outputs.length) return `${source} made no outputs`;
  const names = outputs.slice(0, NAMES_SHOWN).map(({ name }) => name);
  return `no output of ${source} matches "${pattern}"; it made ${names.join(', ')}${outputs.length > NAMES_SHOWN ? ' and more' : ''}`;
}

/** Returns nothing while the job is live. Another owner's job is treated as one that does not exist. */
export async function referencedFiles(
  reference: OutputReference,
  owner: string,
  { store, workspace }: JobOutputsDeps,
): Promise<InputFile[] | undefined> {
  const { input, from, files: pattern, into } = reference;
  const source = await store.get(from);
  if (source?.owner !== owner) throw inputError(input, `there is no job "${from}"`);
  if (!hasEnded(source.status)) return undefined;
  if (source.status !== 'succeeded') throw inputError(input, `job ${from} did not succeed, so it has no outputs`);
  const { outputs } = toJobView(source);
  const matching = outputsMatching(outputs, pattern);
  if (!matching.length) throw inputError(input, describeNoMatch(`job ${from}`, outputs, pattern));
  const files = matching.map(({ name, path, bytes }) => ({
    source: path,
    name: into ? `${into}/${name}` : name,
    bytes,
  }));
  try {
    return (await workspace.checkOutputs?.(from, files)) ?? files;
  } catch (error) {
    throw error instanceof InputError ? inputError(input, error.message) : error;
  }
}

export const inputError = (input: string, message: string): InputError =>
  new InputError({ path: ['application', 'inputs', input], message });
