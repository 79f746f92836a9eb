// The job that runs a task.
import { fanOutOf, stepJob, valueProblem, type Job } from '../../../descriptors/index.js';
import { canonical, hashOf } from '../identifiers.js';
import type { NamedFile, PipelineGraph, Task } from './graph.js';

/**
 * The job of a task that is ready, with its parents' jobs in place of their steps, and its signature. Throws an
 * `InputError` if a pattern matches no output.
 */
export function jobFor(task: Task, graph: PipelineGraph): { job: Job; signature: string } {
  const { pipeline, source } = graph;
  const { step, sample, files } = task;
  const job = stepJob(pipeline, step.name, sample);
  const divided = files && fanOutOf(pipeline.steps[step.name]!)!.input;
  const given = Object.entries(source.inputs[step.name] ?? {}).flatMap(([input, list]) =>
    input === divided ? [] : list,
  );

  // Each staged name belongs to the first file that has it. Outputs that would take another's go in their step's folder.
  const taken = new Map<string, string>([...given, ...(files ?? [])].map(({ name }) => [name, '']));
  const isFree = ({ name, entry }: NamedFile): boolean => (taken.get(name) ?? canonical(entry)) === canonical(entry);
  const inputs = Object.entries(job.application.inputs ?? {}).map(([input, entries]) => {
    if (input === divided) return [input, files!.map(({ entry }) => entry)] as const;
    const resolved = [entries].flat().flatMap((entry): NamedFile['entry'][] => {
      const parent = typeof entry === 'object' && graph.steps.get(entry.from);
      if (!parent) return [entry];
      const sources = graph.sourcesOf(task, parent, entry.all);
      let outputs = graph.outputsOf(sources, { ...entry, input });
      if (!outputs.every(isFree))
        outputs = graph.outputsOf(sources, { ...entry, input, into: entry.into ?? parent.name });
      for (const output of outputs) taken.set(output.name, canonical(output.entry));
      // One entry for each job keeps the descriptor small, however many files the job made.
      const perJob = outputs.map((output) => ({ ...(output.entry as typeof entry), files: entry.files }));
      return [...new Map(perJob.map((reference) => [reference.from, reference])).values()];
    });
    return [input, resolved] as const;
  });

  const application = { ...job.application, inputs: inputs.length ? Object.fromEntries(inputs) : undefined };
  const parents = step.parents.flatMap((parent) =>
    graph.sourcesOf(task, parent, step.gathered.has(parent)).map(({ job }) => job!.id),
  );
  const versions = [...given, ...(files ?? [])].map(({ name, bytes, modifiedMs, etag }) => [
    name,
    bytes,
    modifiedMs,
    etag,
  ]);
  const name = [pipeline.name && `${pipeline.name}:`, step.name, sample].filter(Boolean).join(' ').slice(0, 200);
  return {
    job: { ...job, name, application },
    signature: hashOf(
      canonical([
        task.key,
        application,
        job.environments,
        job.storage,
        resourceSettings(job),
        job.directory,
        parents,
        versions,
      ]),
    ),
  };
}

/** The resources' settings that can change a result. Sizes and prices cannot, unless the application uses them. */
function resourceSettings({ application, resources }: Job): string[] {
  const text = JSON.stringify(application);
  // Only the parameters that the controller understands refuse a text.
  const isSize = (name: string): boolean => valueProblem(name, '') !== undefined && !text.includes(`\${${name}}`);
  const settings = resources.map(({ parameters = {}, env, setup }) =>
    canonical([Object.fromEntries(Object.entries(parameters).filter(([name]) => !isSize(name))), env, setup]),
  );
  return [...new Set(settings)].sort();
}
