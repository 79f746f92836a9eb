// Finds a job's input files: paths through the workspace, and references among the outputs of jobs and pipelines.
import picomatch from 'picomatch';
import { InputError, outputReferences, type Job, type OutputReference } from '../../../descriptors/index.js';
import { hasEnded } from '../../knowledge/job-state.js';
import type { InputFile, Inputs, Output } from '../../knowledge/order.js';
import type { JobLookup } from '../execute/job-lookup.js';
import { filterInputs, inputFilesError, type Workspace } from '../execute/workspace.js';

export interface InputsDeps {
  lookup: JobLookup;
  workspace: Workspace;
}

const NAMES_SHOWN = 5;

export async function findInputs(job: Job, owner: string, deps: InputsDeps): Promise<Inputs> {
  const inputs = { ...(await deps.workspace.inputsOf(filterInputs(job, (entry) => typeof entry === 'string'))) };
  for (const reference of outputReferences(job.application)) {
    const files = await referencedFiles(reference, owner, deps);
    if (!files) throw inputFilesError(reference.input, `job ${reference.from} has not ended yet`);
    inputs[reference.input] = (inputs[reference.input] ?? []).concat(files);
  }
  checkDistinctNames(inputs);
  return inputs;
}

function checkDistinctNames(inputs: Inputs): void {
  const sources = new Map<string, string>();
  for (const [input, files] of Object.entries(inputs)) {
    for (const { name, source } of files) {
      const other = sources.get(name) ?? source;
      if (other !== source) throw inputFilesError(input, `${other} and ${source} would both be staged as ${name}`);
      sources.set(name, source);
    }
  }
}

/** The outputs with exactly this name, in this folder, or matching this pattern. A study's `part-N/` may be left out. */
export function outputsMatching<T extends Pick<Output, 'name'>>(outputs: readonly T[], pattern?: string): T[] {
  if (pattern === undefined) return [...outputs];
  const named = outputs.filter(({ name }) => name === pattern);
  if (named.length) return named;
  const [isMatch, folder] = [picomatch(pattern, { flags: 's' }), pattern.replace(/\/?$/, '/')];
  const matches = (name: string): boolean => name.startsWith(folder) || isMatch(name);
  return outputs.filter(({ name }) => matches(name) || matches(name.replace(/^part-\d+\//, '')));
}

/** `source` names the outputs' maker, such as `job ID`. */
export function describeNoMatch(source: string, outputs: readonly Output[], pattern?: string): string {
  if (!outputs.length) return `${source} made no outputs`;
  const names = outputs.slice(0, NAMES_SHOWN).map(({ name }) => name);
  return `no output of ${source} matches "${pattern}"; it made ${names.join(', ')}${outputs.length > NAMES_SHOWN ? ' and more' : ''}`;
}

/** Returns nothing while the job is live. Another owner's job is treated as one that does not exist. */
export async function referencedFiles(
  reference: OutputReference,
  owner: string,
  { lookup, workspace }: InputsDeps,
): Promise<InputFile[] | undefined> {
  const { input, from, files: pattern, into } = reference;
  const source = await lookup.result(from);
  if (source?.owner !== owner) throw inputFilesError(input, `there is no job "${from}"`);
  if (!hasEnded(source.status)) return undefined;
  if (source.status !== 'succeeded') throw inputFilesError(input, `job ${from} did not succeed, so it has no outputs`);
  const matching = outputsMatching(source.outputs, pattern);
  if (!matching.length) throw inputFilesError(input, describeNoMatch(`job ${from}`, source.outputs, pattern));
  const byJob = new Map<string, InputFile[]>();
  for (const { jobId, name, path, bytes } of matching) {
    if (!byJob.has(jobId)) byJob.set(jobId, []);
    byJob.get(jobId)!.push({ source: path, name: into ? `${into}/${name}` : name, bytes });
  }
  try {
    const checked = [...byJob].map(async ([jobId, files]) => (await workspace.checkOutputs?.(jobId, files)) ?? files);
    return (await Promise.all(checked)).flat();
  } catch (error) {
    throw error instanceof InputError ? inputFilesError(input, error.message) : error;
  }
}
