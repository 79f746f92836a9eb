import { z } from 'zod';
import { outputReferences } from '../job/job-rules.js';
import { jobSchema, type Application, type Job, type OutputReference } from '../job/job.js';

const stepName = z
  .string()
  .max(100)
  .regex(
    /^(?!constructor$)[\p{L}\p{N}][\p{L}\p{N} _.-]*$/u,
    'must start with a letter or digit, and hold only those, spaces and _ . -',
  );

/** The keys of a job that a pipeline gives to all its steps, and that a step may replace. */
const inherited = jobSchema
  .pick({
    resources: true,
    environments: true,
    storage: true,
    constraints: true,
    requires: true,
    maxWaitS: true,
    retry: true,
    extensions: true,
  })
  .partial().shape;

const step = z.strictObject({
  application: jobSchema.shape.application,
  each: z
    .union([z.string().min(1), z.strictObject({ input: z.string().min(1), sample: z.string().max(1000).optional() })])
    .optional(),
  after: z.array(z.string()).meta({ xmlEntry: 'step' }).optional(),
  ...inherited,
});

export const pipelineSchema = z.strictObject({
  ...jobSchema.pick({ $schema: true, name: true, directory: true }).shape,
  steps: z.record(stepName, step).meta({ xmlEntry: 'step' }),
  ...inherited,
  ...jobSchema.pick({ utility: true, targets: true, deadline: true, budget: true }).shape,
});

export const pipelineKind = { root: 'pipeline', schema: pipelineSchema, mostBytes: 2 ** 21 };

export type Pipeline = z.output<typeof pipelineSchema>;
export type Step = z.output<typeof step>;

export const isPipeline = (given: unknown): given is Pipeline =>
  typeof given === 'object' && given !== null && 'steps' in given;

/**
 * A step's `each`: the input that is divided into samples, and the regular expression that extracts a file's sample
 * name.
 */
export const fanOutOf = ({ each }: Step): { input: string; sample?: string } | undefined =>
  typeof each === 'string' ? { input: each } : each;

/** The inputs that are other steps' outputs. Any other `from` is a job's id. */
export const stepReferences = ({ steps }: Pipeline, name: string): OutputReference[] =>
  outputReferences(steps[name]!.application).filter(({ from }) => Object.hasOwn(steps, from));

/** The steps that must succeed before this one starts. */
export const parentsOf = (pipeline: Pipeline, name: string): string[] => [
  ...new Set([...stepReferences(pipeline, name).map(({ from }) => from), ...(pipeline.steps[name]!.after ?? [])]),
];

/** A step as a job, with `${sample}` filled in. Its inputs still name steps. */
export function stepJob(pipeline: Pipeline, name: string, sample = 'sample'): Job {
  const { $schema, steps, targets, deadline, budget, ...shared } = pipeline;
  const { each, after, application, ...own } = steps[name]!;
  const defined = Object.fromEntries(Object.entries(own).filter(([, value]) => value !== undefined));
  return { ...shared, ...defined, application: each ? withSample(application, sample) : application } as Job;
}

/** An input or a parameter called `sample` keeps that name. `$${` stays escaped. */
function withSample(application: Application, sample: string): Application {
  if (application.inputs?.sample !== undefined || application.parameters?.sample !== undefined) return application;
  const filled = (_: string, value: unknown): unknown =>
    typeof value === 'string'
      ? value.replace(/\$\$\{|\$\{sample\}/g, (found) => (found === '$${' ? found : sample))
      : value;
  const { name, version, parameters, ...templates } = application;
  return { ...application, ...(JSON.parse(JSON.stringify(templates), filled) as Partial<Application>) };
}
