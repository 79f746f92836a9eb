import { isDeepStrictEqual } from 'node:util';
import type { SubmittedJob } from '../../core/index.js';
import { isObjectUrl, isPipeline, type Application, type Values } from '../../descriptors/index.js';
import type { Listing } from './listing.js';
import type { JobRequest } from './request.js';
import type { Uploads } from './uploads.js';

/** What a caller asked for in a job, to show it or to fill a form with it again. */
export interface PastRequest extends Omit<JobRequest, 'application' | 'values' | 'files'> {
  /** Missing if the catalogue does not offer the job's application. */
  application?: string;
  values: Values;
  /** A file has an `upload` only while the caller can still name it in a request. */
  files: Record<string, { name: string; upload?: string }[]>;
  /** The files that were named by URL. */
  urls?: Record<string, string[]>;
}

const resultsOf = (application: Application): string[] => (application.split?.merge ?? application).outputs ?? [];

/** Reads a request back from its job. `uploads` are the caller's. */
export async function recoverRequest(
  submitted: SubmittedJob,
  listings: Iterable<Listing>,
  uploads: Uploads,
): Promise<PastRequest> {
  const { name, application, resources, utility, deadline, budget } = submitted.job;
  const candidates = [...listings].flatMap(({ offer, job }) =>
    !isPipeline(job) && job.application.name === application.name ? { offer, job } : [],
  );
  // Several entries may offer one application on different terms.
  const listing =
    candidates.find(({ job }) =>
      isDeepStrictEqual([job.application.command, job.resources], [application.command, resources]),
    ) ?? candidates[0];
  if (!listing) return { name, values: {}, files: {} };

  const { offer, job } = listing;
  const files: PastRequest['files'] = {};
  const urls: Record<string, string[]> = {};
  for (const input of Object.keys(offer.files)) {
    const sources = [application.inputs?.[input] ?? []].flat().filter((source) => typeof source === 'string');
    const path = sources.find((source) => !isObjectUrl(source));
    if (sources.some(isObjectUrl)) urls[input] = sources.filter(isObjectUrl);
    const prefix = `uploads/${input}/`;
    const staged = (submitted.inputs[input] ?? []).filter((file) => file.startsWith(prefix));
    files[input] =
      (path && (await uploads.filesAt(input, path))) || staged.map((file) => ({ name: file.slice(prefix.length) }));
  }
  const values = Object.entries(application.parameters ?? {}).filter(([key]) => Object.hasOwn(offer.values, key));
  return {
    application: offer.name,
    name,
    values: Object.fromEntries(values) as Values,
    files,
    urls: Object.keys(urls).length ? urls : undefined,
    destination: resultsOf(application).find(
      (output) => !resultsOf(job.application).includes(output) && isObjectUrl(output),
    ),
    utility: offer.utilities.find((offered) => offered === utility && offered !== job.utility),
    deadline: typeof deadline === 'object' ? deadline.withinS : deadline,
    budget: typeof budget === 'object' ? budget.cost : budget,
  };
}
