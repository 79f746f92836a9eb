import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { InputError, parseJob, validate, type Job } from '../../descriptors/index.js';
import type { RunRecord } from './api.js';
import { TimeSlice } from '../concurrency.js';
import type { NewRun } from '../knowledge/history.js';
import { RUN_STATUSES } from '../knowledge/run.js';
import { priceOf, sizeOf } from './cost.js';
import type { Grid } from './analyze/grid.js';
import { withDefaults, parseConfiguration } from './analyze/pinned-configuration.js';

const amount = z.number().min(0).optional();
const recordSchema = z.strictObject({
  status: z.enum(RUN_STATUSES).default('succeeded'),
  runtimeS: z.number().min(0),
  peakMemoryGib: amount,
  peakIsLowerBound: z.boolean().optional(),
  cpuS: amount,
  waitS: amount,
  bootS: amount,
  transferS: amount,
  endedAtS: z.number().optional(),
  owner: z.string().optional(),
  key: z.string().min(1).optional(),
});

/** Turns users' records into rows of the history. `spaceOf` is asked once for each job. */
export async function runsFromRecords(
  records: readonly RunRecord[],
  spaceOf: (job: Job) => Promise<Grid[]>,
  nowS: number,
): Promise<NewRun[]> {
  if (!Array.isArray(records)) throw new InputError('record takes a list of runs');
  const spaces = new Map<Job, Grid[]>();
  const batch = randomUUID();
  const slice = new TimeSlice();
  const runs: NewRun[] = [];
  for (const [i, record] of (records as RunRecord[]).entries()) {
    try {
      const { job, configuration: given, ...rest } = { ...record };
      const { key, endedAtS = nowS, ...measures } = validate(recordSchema, rest);
      if (!spaces.has(job)) spaces.set(job, await spaceOf(parseJob(job)));
      const configuration = withDefaults(parseConfiguration(given), spaces.get(job)!);
      const size = sizeOf(configuration);
      const price = priceOf(size, measures.runtimeS);
      runs.push({
        ...(key === undefined ? { key: `${batch}-${i}` } : keysOf(key, measures.owner)),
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

/** As with submissions, a key is unique for each owner. Format 1 stored it without the owner. */
function keysOf(key: string, owner: string | undefined): Pick<NewRun, 'key' | 'ownersAlias'> {
  const plain = `recorded:${key}`;
  return owner ? { key: `recorded-by:${JSON.stringify([owner, key])}`, ownersAlias: plain } : { key: plain };
}
