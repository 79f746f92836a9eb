import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { InputError, parseJob, validate, type Job } from '../../descriptors/index.js';
import type { RunRecord } from './api.js';
import { TimeSlice } from '../concurrency.js';
import type { Run } from '../knowledge/run.js';
import { RUN_STATUSES } from '../knowledge/run.js';
import { priceOf, sizeOf } from '../knowledge/configuration.js';
import type { Grid } from './analyze/grid.js';
import { completed, parseConfiguration } from './analyze/pinned-configuration.js';

const amount = z.number().min(0).optional();
const recordSchema = z.strictObject({
  status: z.enum(RUN_STATUSES).default('succeeded'),
  runtimeS: z.number().min(0),
  peakMemoryGib: amount,
  cpuS: amount,
  waitS: amount,
  bootS: amount,
  transferS: amount,
  endedAtS: z.number().optional(),
  owner: z.string().optional(),
  key: z.string().min(1).optional(),
});

/** Turns users' records into rows of the history. `spaceOf` is asked once for each job. */
export async function runsOf(
  records: readonly RunRecord[],
  spaceOf: (job: Job) => Promise<Grid[]>,
  nowS: number,
): Promise<Run[]> {
  if (!Array.isArray(records)) throw new InputError('record takes a list of runs');
  const spaces = new Map<Job, Grid[]>();
  const batch = randomUUID();
  const slice = new TimeSlice();
  const runs: Run[] = [];
  for (const [i, record] of (records as RunRecord[]).entries()) {
    try {
      const { job, configuration: given, ...rest } = { ...record };
      const { key, endedAtS = nowS, ...measures } = validate(recordSchema, rest);
      if (!spaces.has(job)) spaces.set(job, await spaceOf(parseJob(job)));
      const configuration = completed(parseConfiguration(given), spaces.get(job)!);
      const size = sizeOf(configuration);
      const price = priceOf(size, measures.runtimeS);
      runs.push({
        key: key === undefined ? `${batch}-${i}` : `recorded:${key}`,
        application: job.application.name,
        version: job.application.version,
        ...configuration,
        ...measures,
        endedAtS,
        cost: price && price * (size.splits ?? 1),
      });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      throw new InputError(error.problems.map(({ message, path = [] }) => ({ message, path: ['runs', i, ...path] })));
    }
    if (slice.isDue) await slice.yield();
  }
  return runs;
}
