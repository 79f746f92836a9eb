import { outputReferences, parseJob } from '../job/job-rules.js';
import type { Application, OutputReference } from '../job/job.js';
import { isObjectUrl } from '../job/object-url.js';
import { didYouMean, errorMessage, InputError, located, type Locate, type Problem } from '../problem.js';
import { validate } from '../validation.js';
import { fanOutOf, parentsOf, pipelineSchema, stepJob, type Pipeline } from './pipeline.js';

const MAX_STEPS = 200;
/** A job's id, or a pipeline's. */
const JOB_ID = /^([0-9a-z]{6}[0-9a-f]{12}|pipeline-[0-9a-z]{18,24})$/;

/** Checks a pipeline's form, each step as a job, and the links between the steps. */
export function parsePipeline(value: unknown, locate?: Locate): Pipeline {
  const pipeline = validate(pipelineSchema, value, locate);
  const names = Object.keys(pipeline.steps);
  const problems =
    names.length && names.length <= MAX_STEPS
      ? names.flatMap((name) => problemsInStep(pipeline, name, [...stepProblems(pipeline, name)]))
      : [{ path: ['steps'], message: `must have from 1 to ${MAX_STEPS} steps` }];
  try {
    if (!problems.length) stepOrder(pipeline);
  } catch (error) {
    problems.push(...(error as InputError).problems);
  }
  // A fault in a key that the steps share is found once for each.
  const distinct = new Map(problems.map((problem) => [JSON.stringify(problem), problem]));
  if (distinct.size) throw new InputError(located([...distinct.values()].slice(0, 100), locate));
  return pipeline;
}

/** The steps' names, each after its parents. Throws an `InputError` if there is a cycle. */
export function stepOrder(pipeline: Pipeline): string[] {
  const ordered = new Set<string>();
  const visit = (name: string, path: string[]): void => {
    if (path.includes(name)) {
      const cycle = [...path.slice(path.indexOf(name)), name].join(', which needs ').replace(', which', '');
      throw new InputError({ path: ['steps', name], message: `the steps form a cycle: ${cycle}` });
    }
    if (ordered.has(name)) return;
    for (const parent of parentsOf(pipeline, name)) visit(parent, [...path, name]);
    ordered.add(name);
  };
  for (const name of Object.keys(pipeline.steps)) visit(name, []);
  return [...ordered];
}

/** Turns the paths of problems with a step's job into paths in the pipeline. */
export function problemsInStep(pipeline: Pipeline, name: string, problems: readonly Problem[]): Problem[] {
  return problems.map(({ path = [], message }) => {
    const isInherited = path[0]! in pipeline && !(path[0]! in pipeline.steps[name]!);
    return { path: isInherited ? path : ['steps', name, ...path], message };
  });
}

function* stepProblems(pipeline: Pipeline, name: string): Generator<Problem> {
  const { steps } = pipeline;
  const { application, after = [] } = steps[name]!;
  try {
    parseJob(stepJob(pipeline, name));
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    yield* error.problems;
  }
  const unknown = (step: string): string => `there is no step "${step}"${didYouMean(step, Object.keys(steps))}`;
  for (const [i, parent] of after.entries())
    if (!Object.hasOwn(steps, parent)) yield { path: ['after', i], message: unknown(parent) };
  for (const reference of outputReferences(application)) {
    const message = Object.hasOwn(steps, reference.from)
      ? impossibleMatch(reference, steps[reference.from]!.application)
      : !JOB_ID.test(reference.from) && unknown(reference.from);
    if (message) yield { path: ['application', 'inputs', reference.input], message };
  }

  const { input, sample = '' } = fanOutOf(steps[name]!) ?? {};
  const inputs = Object.keys(application.inputs ?? {});
  if (input !== undefined && !inputs.includes(input))
    yield { path: ['each'], message: `there is no input "${input}"${didYouMean(input, inputs)}` };
  try {
    new RegExp(sample, 'u');
  } catch (error) {
    yield { path: ['each', 'sample'], message: errorMessage(error) };
  }
}

/** Finds, before anything runs, a pattern whose ending none of the step's declared outputs can have. */
function impossibleMatch({ from, files }: OutputReference, { outputs = [], split }: Application): string | undefined {
  const declared = [...outputs, ...(split?.merge?.outputs ?? [])];
  if (!declared.length) return `the step "${from}" has no outputs`;
  // Folders and URLs can hold files of any name.
  if (files === undefined || [files, ...declared].some((text) => /\/|\*\*|\\|^!/.test(text) || isObjectUrl(text)))
    return undefined;
  const ending = (pattern: string): string => /[^*?\]})]*$/.exec(pattern)![0];
  const wanted = ending(files);
  if (declared.map(ending).some((made) => made.endsWith(wanted) || wanted.endsWith(made))) return undefined;
  return `"${files}" matches none of the outputs of the step "${from}": ${declared.join(', ')}`;
}
