import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { readDescriptor } from '../descriptor.js';
import { readJob } from './job-file.js';
import type { Job } from './job.js';

const seconds = z.number().min(0);
/** A number, or a formula over the chosen configuration's parameters and its `resource`. */
const numberOrFormula = z.union([z.number().min(0), z.string().min(1)]);

const simulatedResource = z.strictObject({
  name: z.string().min(1),
  /** Jobs queue, first come first served, for this many cores. Default: unlimited. */
  totalVcpus: z.number().positive().optional(),
  bootS: seconds.optional(),
  /** Whether its machines are paid from launch to release, under the spending cap. */
  rents: z.boolean().optional(),
});

const streamedJobs = z.strictObject({
  job: z.string().min(1),
  count: z.int().min(1).max(1_000_000).optional(),
  startS: seconds.optional(),
  everyS: seconds.optional(),
  owner: z.string().optional(),
  runtimeS: numberOrFormula,
  memoryGib: numberOrFormula.optional(),
  /** The chance that a run fails. */
  failure: numberOrFormula.optional(),
  /** The standard deviation of the log of a runtime. */
  noise: z.number().min(0).max(3).optional(),
});

const schema = z.strictObject({
  $schema: z.string().optional(),
  resources: z.array(simulatedResource).max(10_000).meta({ xmlEntry: 'resource' }).optional(),
  jobs: z.array(streamedJobs).max(10_000).meta({ xmlEntry: 'entry' }).optional(),
  /** Submits the latest real runs again. `job` gives the resources and the utility. */
  history: z
    .strictObject({
      job: z.string().min(1),
      application: z.string().optional(),
      limit: z.int().min(1).max(1_000_000).optional(),
    })
    .optional(),
});

export const jobStreamKind = { root: 'job-stream', schema, mostBytes: 2 ** 21 };

type JobStreamFile = z.output<typeof schema>;
type WithJob<T> = Omit<NonNullable<T>, 'job'> & { job: Job };

export type SimulatedResource = z.output<typeof simulatedResource>;
/** One job, submitted `count` times, and its true runtime, memory and chance of failure. */
export type StreamedJobs = WithJob<z.output<typeof streamedJobs>>;

export interface JobStream {
  resources?: SimulatedResource[];
  jobs?: StreamedJobs[];
  history?: WithJob<JobStreamFile['history']>;
}

/** Reads a stream, and the jobs that it names by their paths from its own folder. */
export async function readJobStream(file: string): Promise<JobStream> {
  const { resources, jobs = [], history } = (await readDescriptor(file, jobStreamKind)).value;
  const withJob = async <T extends { job: string }>(entry: T): Promise<Omit<T, 'job'> & { job: Job }> => ({
    ...entry,
    job: await readJob(resolve(dirname(file), entry.job)),
  });
  const entries = [];
  for (const entry of jobs) entries.push(await withJob(entry));
  return { resources, jobs: entries, history: history && (await withJob(history)) };
}
