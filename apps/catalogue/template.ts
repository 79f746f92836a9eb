// Puts a caller's values and files into the operator's job or pipeline.
import { isPipeline, type Application, type Job, type Pipeline } from '../../descriptors/index.js';
import type { Values } from '../../descriptors/index.js';

export interface TemplateArguments {
  values?: Values;
  inputs: NonNullable<Application['inputs']>;
  /** The folder that the results are uploaded to. */
  destination?: string;
}

export function fillTemplate<T extends Job | Pipeline>(template: T, args: TemplateArguments): T {
  if (!isPipeline(template)) return { ...template, application: fillApplication(template.application, args) };
  const steps = mapValues(template.steps, (step) => {
    const taken = <V>(given: Record<string, V> = {}): Record<string, V> =>
      Object.fromEntries(Object.entries(given).filter(([name]) => stepTakes(step.application, name)));
    return {
      ...step,
      application: fillApplication(step.application, { values: taken(args.values), inputs: taken(args.inputs) }),
    };
  });
  return { ...template, steps };
}

export const applicationsOf = (job: Job | Pipeline): Application[] =>
  (isPipeline(job) ? Object.values(job.steps) : [job]).map(({ application }) => application);

/** A step gets the values and files that it declares or uses, unless its input of that name is another step's output. */
export function stepTakes(application: Application, name: string): boolean {
  const input = application.inputs?.[name];
  if (input !== undefined) return [input].flat().every((source) => typeof source === 'string');
  return application.parameters?.[name] !== undefined || JSON.stringify(application).includes(`\${${name}}`);
}

function fillApplication(application: Application, { values, inputs, destination }: TemplateArguments): Application {
  return {
    ...(destination ? withDestination(application, destination) : application),
    parameters: { ...application.parameters, ...values },
    inputs: { ...application.inputs, ...inputs },
  };
}

/** Uploads the job's results to a folder: the outputs of a study's merge, or else the application's. */
function withDestination(application: Application, folder: string): Application {
  const { split, outputs = [] } = application;
  if (!split?.merge) return { ...application, outputs: [...outputs, folder] };
  return {
    ...application,
    split: { ...split, merge: { ...split.merge, outputs: [...(split.merge.outputs ?? []), folder] } },
  };
}

export function mapValues<A, B>(record: Record<string, A>, change: (value: A, name: string) => B): Record<string, B> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value, name)]));
}
