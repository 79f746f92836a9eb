import { isDeepStrictEqual } from 'node:util';
import type { SubmittedJob, SubmittedPipeline } from '../../core/index.js';
import {
  isObjectUrl,
  isPipeline,
  type Application,
  type Job,
  type Pipeline,
  type Values,
} from '../../descriptors/index.js';
import type { Listing } from './listing.js';
import type { JobRequest } from './request.js';
import { applicationsOf, mapValues, stepTakes } from './template.js';
import type { Uploads } from './uploads.js';

/** The request that a job or pipeline was made from, to show it or to fill a form with it again. */
export interface PastRequest extends Omit<JobRequest, 'application' | 'values' | 'files'> {
  /** Missing if the catalogue does not offer the job's application. */
  application?: string;
  values: Values;
  /** A file has an `upload` only while the caller can still name it in a request. */
  files: Record<string, { name: string; upload?: string }[]>;
  /** The files that were named by URL. */
  urls?: Record<string, string[]>;
  priority?: number;
}

/** Reads a request back from its job or pipeline. `uploads` are the caller's. */
export async function recoverRequest(
  submitted: SubmittedJob | SubmittedPipeline,
  listings: Iterable<Listing>,
  uploads: Uploads,
): Promise<PastRequest> {
  const [job, steps] =
    'job' in submitted
      ? [submitted.job, [{ application: submitted.job.application, inputs: submitted.inputs }]]
      : [submitted.pipeline, stepsOf(submitted)];
  const { name, utility, targets, deadline, budget } = job;
  const listing = findListing(job, [...listings]);
  if (!listing) return { name, values: {}, files: {} };

  const { offer, job: template } = listing;
  const stepFor = (field: string): SubmittedStep | undefined =>
    steps.find(({ application }) => !isPipeline(job) || stepTakes(application, field));
  const files: PastRequest['files'] = {};
  const urls: Record<string, string[]> = {};
  for (const input of Object.keys(offer.files)) {
    const { application, inputs } = stepFor(input) ?? {};
    const sources = [application?.inputs?.[input] ?? []].flat().filter((source) => typeof source === 'string');
    const path = sources.find((source) => !isObjectUrl(source));
    if (sources.some(isObjectUrl)) urls[input] = sources.filter(isObjectUrl);
    const prefix = `uploads/${input}/`;
    const staged = (inputs?.[input] ?? []).filter((file) => file.startsWith(prefix));
    files[input] =
      (path && (await uploads.filesAt(input, path))) || staged.map((file) => ({ name: file.slice(prefix.length) }));
  }
  const values = mapValues(offer.values, (_, field) => stepFor(field)?.application.parameters?.[field]);
  return {
    application: offer.name,
    name,
    values: Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as Values,
    files,
    urls: Object.keys(urls).length ? urls : undefined,
    destination: resultsOf(job).find((output) => isObjectUrl(output) && !resultsOf(template).includes(output)),
    utility: offer.utilities.find((offered) => offered === utility && offered !== template.utility),
    targets,
    deadline: typeof deadline === 'object' ? deadline.withinS : deadline,
    budget: typeof budget === 'object' ? budget.cost : budget,
  };
}

/** A pipeline's step or a whole job, with the names of its input files. */
interface SubmittedStep {
  application: Application;
  inputs?: SubmittedJob['inputs'];
}

const stepsOf = ({ pipeline, inputs }: SubmittedPipeline): SubmittedStep[] =>
  Object.entries(pipeline.steps).map(([name, { application }]) => ({ application, inputs: inputs[name] }));

const resultsOf = (job: Job | Pipeline): string[] =>
  applicationsOf(job).flatMap((application) => (application.split?.merge ?? application).outputs ?? []);

/** Several entries may offer the same applications on different terms, so one with the same terms is preferred. */
function findListing(job: Job | Pipeline, listings: Listing[]): Listing | undefined {
  const names = (any: Job | Pipeline): unknown => [
    isPipeline(any),
    applicationsOf(any)
      .map(({ name }) => name)
      .sort(),
  ];
  const terms = (any: Job | Pipeline): unknown => [
    new Set(applicationsOf(any).map(({ command }) => command)),
    any.resources,
  ];
  const candidates = listings.filter((listing) => isDeepStrictEqual(names(listing.job), names(job)));
  return candidates.find((listing) => isDeepStrictEqual(terms(listing.job), terms(job))) ?? candidates[0];
}
