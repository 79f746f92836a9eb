import { z } from 'zod';
import { fill, InputError, parseJob, placeholdersIn, problemsIn, readJob, validate } from '../../descriptors/index.js';
import type { Application, Job, Problem, Values } from '../../descriptors/index.js';
import { labels, fileField, fileFieldSchema, valueFieldSchema, valueField, type NamedUpload } from './fields.js';
import { checkPrefix, prefixes } from './prefixes.js';
import { checkRequestSize, requestSchema, type JobRequest } from './request.js';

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
  job: z.custom<Job | string>((job) => job && /^(string|object)$/.test(typeof job), 'must be a job, or its file'),
});

/** One application, as the operator lists it. */
export type Entry = z.input<typeof entrySchema>;
/** One application, as callers see it: what to put on a form. */
export type Offer = Omit<z.output<typeof entrySchema>, 'job' | 'name'> & {
  name: string;
  /** What jobs and runs call the application. It differs from `name` if the entry renames it. */
  applicationName: string;
};
export type CheckedRequest = Omit<JobRequest, 'values' | 'files'> & {
  values: Values;
  files: Record<string, (NamedUpload | string)[]>;
};

/** Turns requests for one application into jobs. */
export class Listing {
  private readonly schema: z.ZodType;

  private constructor(
    readonly offer: Offer,
    readonly job: Job,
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
    const job = typeof given === 'string' ? await readJob(given) : parseJob(withInputs(given, inputs));
    const listing = new Listing(
      { name: name ?? job.application.name, applicationName: job.application.name, ...rest },
      job,
    );
    const problems = [...listing.defaultProblems(), ...listing.injectionProblems()];
    if (problems.length) throw new InputError(problems);
    const values = mapValues(rest.values, () => 1);
    parseJob(listing.jobFor({ values }, inputs));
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
  jobFor(request: Partial<CheckedRequest>, inputs: Record<string, string[]>): Job {
    const { name = this.job.name, utility = this.job.utility, values, deadline, budget, destination } = request;
    const { application, deadline: latest, budget: most } = this.job;
    const deadlineTerms = typeof latest === 'number' ? { withinS: latest } : latest;
    const budgetTerms = typeof most === 'number' ? { cost: most } : most;
    return {
      ...this.job,
      name,
      utility,
      deadline: deadline
        ? { ...deadlineTerms, withinS: Math.min(deadline, deadlineTerms?.withinS ?? Infinity) }
        : latest,
      budget: budget ? { ...budgetTerms, cost: Math.min(budget, budgetTerms?.cost ?? Infinity) } : most,
      application: {
        ...(destination ? withDestination(application, destination) : application),
        parameters: { ...application.parameters, ...values },
        inputs: { ...application.inputs, ...inputs },
      },
    };
  }

  private defaultProblems(): Problem[] {
    return Object.entries(this.offer.values).flatMap(([name, field]) =>
      problemsIn(valueFieldSchema(field).optional(), field.default, ['values', name, 'default']),
    );
  }

  /** Finds where a caller's text or file name would become the program, or part of a shell script. */
  private *injectionProblems(): Generator<Problem> {
    const { values, files } = this.offer;
    const isFromCaller = (name: string): boolean => Object.hasOwn(files, name) || values[name]?.type === 'text';
    const { command, resumeCommand, split } = this.job.application;
    for (const words of [command, resumeCommand, split?.merge?.command]) {
      for (const [i, word] of (words ?? []).entries()) {
        const names = placeholdersIn(word);
        // The names of a study's outputs may be made from those of its files.
        const name = names.find(
          (used) => isFromCaller(used) || (used === 'outputs' && isFromCaller(split?.over ?? '')),
        );
        const around = fill(word, Object.fromEntries(names.map((used) => [used, ''])));
        const isScript = /^(.*\/)?(ba|da|k|z)?sh$/.test(words![i - 2] ?? '') && /^-\w*c$/.test(words![i - 1]!);
        if (name === undefined || (i > 0 && !isScript && /^[\w.,:=/+@%-]*$/.test(around))) continue;
        const remedy = `pass \${${name}} to a fixed program as an argument of its own`;
        yield { path: ['job'], message: `a caller could send a command through "${word}"; ${remedy}` };
      }
    }
  }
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

/** A study may be split over files that only callers provide. */
function withInputs(job: Job, inputs: Record<string, string[]>): Job {
  const { application } = job;
  return application ? { ...job, application: { ...application, inputs: { ...inputs, ...application.inputs } } } : job;
}

export function mapValues<A, B>(record: Record<string, A>, change: (value: A, name: string) => B): Record<string, B> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value, name)]));
}
