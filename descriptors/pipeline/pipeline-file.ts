import { stat } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { isXmlFile, readDescriptor } from '../descriptor.js';
import { readJob } from '../job/job-file.js';
import type { Job } from '../job/job.js';
import { located, type Locate, type Problem } from '../problem.js';
import { readBytes } from '../syntax/file.js';
import { parseJson } from '../syntax/json.js';
import { parseXml } from '../syntax/xml.js';
import { parsePipeline } from './pipeline-rules.js';
import { isPipeline, pipelineKind, type Pipeline } from './pipeline.js';

// Keyed by the steps, which survive `{ ...pipeline, utility }`.
const origins = new WeakMap<object, Locate>();

/** Reads a pipeline from a JSON or XML file. Relative paths start at the file. */
export async function readPipeline(file: string): Promise<Pipeline> {
  const { value, locate } = await readDescriptor(file, pipelineKind);
  const { $schema, directory = '.', ...rest } = value;
  const pipeline = parsePipeline({ ...rest, directory: resolve(dirname(file), directory) }, locate);
  origins.set(pipeline.steps, locate);
  return pipeline;
}

/** Reads a pipeline if the file has `steps` or the root `<pipeline>`, and otherwise a job. */
export async function readJobOrPipeline(file: string): Promise<Job | Pipeline> {
  // A pipe can be read only once.
  if (!(await stat(file).catch(() => undefined))?.isFile()) return readJob(file);
  const bytes = await readBytes(file, pipelineKind.mostBytes);
  const hasSteps = isXmlFile(file)
    ? (await parseXml(bytes, file)).name === pipelineKind.root
    : isPipeline(parseJson(bytes, file).value);
  return hasSteps ? readPipeline(file) : readJob(file);
}

/** Adds file and line to problems found later, if `pipeline` came from `readPipeline`. */
export function locatedInPipeline(pipeline: Pipeline, problems: readonly Problem[]): Problem[] {
  return located(problems, origins.get(pipeline.steps));
}
