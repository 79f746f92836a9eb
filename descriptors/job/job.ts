import { z } from 'zod';
import { isObjectUrl, objectUrlProblem } from './object-url.js';

const MAX_ENTRIES = 10_000;

const text = z.string().regex(/^[^\0]*$/, 'cannot hold a NUL character');
const name = z
  .string()
  .min(1)
  .max(200)
  .regex(/^[^\p{Cc}]*$/u, 'cannot hold a control character');
const positive = z.number().positive();
const probability = z.number().gt(0).lt(1);
const formula = z.string().min(1);

const list = <T extends z.ZodType>(xmlEntry: string, entry: T): z.ZodArray<T> =>
  z.array(entry).max(MAX_ENTRIES).meta({ xmlEntry });
const map = <T extends z.ZodType>(xmlEntry: string, entry: T, key = name): z.ZodRecord<z.ZodString, T> =>
  z.record(key, entry).meta({ xmlEntry });

const scalars = [z.number(), text, z.boolean()] as const;
export const valueSchema = z.union(scalars);

const parameter = z.union([
  ...scalars,
  z.strictObject({ values: list('value', valueSchema).min(1).meta({ xmlEntry: 'value' }) }),
  z.strictObject({ min: z.number(), max: z.number(), step: positive.optional() }),
  z.strictObject({ formula }),
]);

const command = z.array(text).min(1).max(MAX_ENTRIES).meta({ xmlEntry: 'arg' });
const pathOrUrl = text.min(1).superRefine((given, context) => {
  const problem = isObjectUrl(given) && objectUrlProblem(given);
  if (problem) context.addIssue(problem);
});
const outputReference = z.strictObject({
  from: name,
  files: text.min(1).max(4096).optional(),
  all: z.boolean().optional(),
  into: text
    .max(1000)
    .regex(/^(?!(.*\/)?\.{0,2}(\/|$))/s, "must be a folder inside the job's folder, with no slash at its end")
    .optional(),
});
const source = [pathOrUrl, outputReference] as const;
const outputs = list('output', pathOrUrl.regex(/^(?!\/|(.*\/)?\.\.(\/|$))/, "must stay inside the job's folder"));
const env = map(
  'variable',
  z.union([text, z.number(), z.boolean()]),
  z.string().regex(/^[A-Za-z_]\w*$/, 'is not a name that a variable can have'),
);
const image = z
  .string()
  .max(4096)
  .regex(/^[^\s\p{Cc}-][^\p{Cc}]*$/u, 'must be the name of an image or the path of an image file');
const extensions = map('entry', z.unknown()).optional();

const layer = {
  name,
  parameters: map('parameter', parameter).optional(),
  extensions,
};

const application = z.strictObject({
  ...layer,
  version: name.optional(),
  command: command.optional(),
  resumeCommand: command.optional(),
  inputs: map('input', z.union([...source, list('path', z.union(source))])).optional(),
  outputs: outputs.optional(),
  env: env.optional(),
  launch: name.optional(),
  container: image.optional(),
  split: z
    .strictObject({
      over: name,
      parts: parameter.optional(),
      merge: z.strictObject({ command, outputs: outputs.optional() }).optional(),
    })
    .optional(),
  model: z.strictObject({ formula, coefficients: list('coefficient', name) }).optional(),
});

const resource = z.strictObject({
  ...layer,
  backend: name.optional(),
  options: map('option', z.unknown()).optional(),
  setup: list('line', text).optional(),
  env: env.optional(),
  maxRuntimeS: positive.optional(),
  tags: list('tag', name).optional(),
});

const weight = z.number().min(0).optional();
const target = z
  .strictObject({ content: z.number().min(0), worthless: positive })
  .refine(({ content, worthless }) => content < worthless, '"worthless" must be above "content"');

export const jobSchema = z.strictObject({
  $schema: z.string().optional(),
  name: name.optional(),
  directory: text.optional(),
  application,
  environments: list('environment', z.strictObject(layer)).optional(),
  resources: z.array(resource).min(1).max(MAX_ENTRIES).meta({ xmlEntry: 'resource' }),
  storage: list('store', z.strictObject(layer)).optional(),
  constraints: list('constraint', formula).optional(),
  requires: list('tag', name).optional(),
  utility: z.union([formula, z.strictObject({ time: weight, cost: weight, energy: weight })]).optional(),
  targets: z
    .strictObject({ timeS: target.optional(), cost: target.optional() })
    .refine(({ timeS, cost }) => timeS ?? cost, 'needs a target for timeS or cost')
    .optional(),
  deadline: z.union([positive, z.strictObject({ withinS: positive, probability: probability.optional() })]).optional(),
  budget: z.union([positive, z.strictObject({ cost: positive, probability: probability.optional() })]).optional(),
  expectedRuns: z.int().min(1).optional(),
  maxWaitS: positive.optional(),
  retry: z.strictObject({ attempts: z.int().min(1).max(100).optional(), onFailure: z.boolean().optional() }).optional(),
  extensions,
});

/** One file of a job: any of its keys, and `include` for the files that hold the others. */
export const jobFileKind = {
  root: 'job',
  schema: jobSchema.partial().extend({ include: list('file', text.min(1)).optional() }),
  mostBytes: 2 ** 21,
};

export const configurationSchema = z.strictObject({
  resource: name,
  parameters: map('parameter', valueSchema).default({}),
});

export type Job = z.output<typeof jobSchema>;
export type Application = Job['application'];
export type Resource = Job['resources'][number];
/** The outputs of another job, or of a pipeline's step, as (part of) the input named `input`. */
export type OutputReference = z.output<typeof outputReference> & { input: string };
/** An environment or a store. */
export type Layer = NonNullable<Job['environments']>[number];
/** A fixed value, a choice, a range, or a formula over other parameters. */
export type Parameter = z.output<typeof parameter>;
