import { z } from 'zod';
import {
  InputError,
  isPipeline,
  outputReferences,
  parseJob,
  parsePipeline,
  problemsIn,
  readJobOrPipeline,
  validate,
} from '../../descriptors/index.js';
import type { Job, Pipeline, Problem, Values } from '../../descriptors/index.js';
import { labels, fileField, fileFieldSchema, valueFieldSchema, valueField, type GivenFile } from './fields.js';
import { injectionProblems } from './injection.js';
import { checkPrefix, prefixes } from './prefixes.js';
import { checkRequestSize, requestSchema, type JobRequest } from './request.js';
import { applicationsOf, fillTemplate, mapValues, stepTakes, type TemplateArguments } from './template.js';

const offerFields = {
  ...labels,
  values: z.record(z.string(), valueField).default({}),
  files: z.record(z.string().regex(/^\w[\w-]*$/, 'can hold only letters, digits, _ and -'), fileField).default({}),
  destinations: prefixes,
  utilities: z.array(z.string()).min(1).default(['balanced', 'time', 'cost']),
};

export const entrySchema = z.strictObject({
  ...offerFields,
  name: z.string().min(1).optional(),
  job: z.custom<Job | Pipeline | string>(
    (job) => job && /^(string|object)$/.test(typeof job),
    'must be a job or a pipeline, or its file',
  ),
});

/** One application, as the operator lists it. */
export type Entry = z.input<typeof entrySchema>;
/** One application, as callers see it, with the fields of its form. */
export type Offer = Omit<z.output<typeof entrySchema>, 'job' | 'name'> & {
  name: string;
  /** The application's name in jobs and runs, or for a pipeline those of its steps. */
  applicationNames: string[];
};
export type CheckedRequest = Omit<JobRequest, 'values' | 'files'> & {
  values: Values;
  files: Record<string, GivenFile[]>;
};

/** Turns requests for one application into jobs. */
export class Listing {
  private readonly schema: z.ZodType;

  private constructor(
    readonly offer: Offer,
    readonly job: Job | Pipeline,
  ) {
    const values = mapValues(offer.values, (field) =>
      field.default === undefined ? valueFieldSchema(field) : valueFieldSchema(field).default(field.default),
    );
    this.schema = requestSchema.extend({
      values: z.strictObject(values).prefault({}),
      files: z.strictObject(mapValues(offer.files, fileFieldSchema)).prefault({}),
      destination: requestSchema.shape.destination.refine(
        (url) => url?.endsWith('/') ?? true,
        'must be a folder, and end in /',
      ),
      utility: z.enum(offer.utilities).optional(),
    });
  }

  /** Throws an `InputError` if the entry and its job do not fit together. */
  static async load({ job: given, name, ...rest }: z.output<typeof entrySchema>): Promise<Listing> {
    const inputs = mapValues(rest.files, () => []);
    const job = typeof given === 'string' ? await readJobOrPipeline(given) : parse(withInputs(given, inputs));
    const applicationNames = applicationsOf(job).map((application) => application.name);
    name ??= isPipeline(job) ? (job.name ?? 'pipeline') : job.application.name;
    const listing = new Listing({ name, applicationNames, ...rest }, job);
    const problems = [...listing.defaultProblems(), ...listing.usageProblems()];
    if (problems.length) throw new InputError(problems);
    const values = mapValues(rest.values, () => 1);
    parse(listing.jobFor({ values }, inputs));
    return listing;
  }

  check(request: unknown, owner: string): CheckedRequest {
    checkRequestSize(request);
    const checked = validate(this.schema, request) as CheckedRequest;
    for (const [input, files] of Object.entries(checked.files)) {
      for (const [i, file] of files.entries()) {
        if (typeof file === 'string') checkPrefix(file, this.offer.files[input]!.prefixes, owner, ['files', input, i]);
      }
    }
    if (checked.destination) checkPrefix(checked.destination, this.offer.destinations, owner, ['destination']);
    return checked;
  }

  /** `inputs` says where the caller's files are. */
  jobFor(request: Partial<CheckedRequest>, inputs: TemplateArguments['inputs']): Job | Pipeline {
    const {
      name = this.job.name,
      utility = this.job.utility,
      values,
      targets,
      deadline,
      budget,
      destination,
    } = request;
    const { deadline: latest, budget: most } = this.job;
    const deadlineTerms = typeof latest === 'number' ? { withinS: latest } : latest;
    const budgetTerms = typeof most === 'number' ? { cost: most } : most;
    return {
      ...fillTemplate(this.job, { values, inputs, destination }),
      name,
      utility,
      targets: targets ? { ...this.job.targets, ...targets } : this.job.targets,
      deadline: deadline
        ? { ...deadlineTerms, withinS: Math.min(deadline, deadlineTerms?.withinS ?? Infinity) }
        : latest,
      budget: budget ? { ...budgetTerms, cost: Math.min(budget, budgetTerms?.cost ?? Infinity) } : most,
    };
  }

  private defaultProblems(): Problem[] {
    return Object.entries(this.offer.values).flatMap(([name, field]) =>
      problemsIn(valueFieldSchema(field).optional(), field.default, ['values', name, 'default']),
    );
  }

  private *usageProblems(): Generator<Problem> {
    const { job, offer } = this;
    const isGiven = (name: string): boolean => Object.hasOwn(offer.files, name) || offer.values[name]?.type === 'text';
    if (!isPipeline(job)) {
      yield* injectionProblems(job.application, isGiven);
      return;
    }

    const applications = applicationsOf(job);
    const hasFiles = Object.keys(offer.files).length > 0;
    for (const application of applications) {
      // The names of a step's outputs may be made from those of the caller's files. A sample's name is always plain.
      const isDerived = (name: string): boolean => outputReferences(application).some(({ input }) => input === name);
      yield* injectionProblems(application, (name) => isGiven(name) || (hasFiles && isDerived(name)));
    }
    for (const name of Object.keys({ ...offer.values, ...offer.files })) {
      if (!applications.some((application) => stepTakes(application, name)))
        yield { path: ['job'], message: `no step uses "${name}"` };
    }
    if (offer.destinations) yield { path: ['destinations'], message: 'cannot be offered for a pipeline' };
  }
}

const parse = (given: Job | Pipeline): Job | Pipeline => (isPipeline(given) ? parsePipeline(given) : parseJob(given));

/** A study may be split over files that only callers provide. */
function withInputs(job: Job | Pipeline, inputs: Record<string, string[]>): Job | Pipeline {
  if (isPipeline(job) || !job.application) return job;
  return { ...job, application: { ...job.application, inputs: { ...inputs, ...job.application.inputs } } };
}
