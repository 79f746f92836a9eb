import { randomUUID } from 'node:crypto';
import type { Subject } from 'rxjs';
import { z } from 'zod';
import { InputError, parseJob, validate, type Job } from '../../descriptors/index.js';
import type { Clock } from '../clock.js';
import { TimeSlice } from '../concurrency.js';
import type { Emit, Event } from '../events.js';
import type { NewRun } from '../knowledge/history.js';
import type { Knowledge } from '../knowledge/knowledge.js';
import { RUN_STATUSES } from '../knowledge/run.js';
import type { Grid } from './analyze/grid.js';
import { parseConfiguration, withDefaults } from './analyze/pinned-configuration.js';
import type { RunRecord } from './api.js';
import { priceOf, sizeOf } from './cost.js';
import { SchedulingCycle } from './cycle.js';
import { MonitorPhase } from './monitor/monitor-phase.js';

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

export interface RecorderDeps {
  cycle: SchedulingCycle;
  monitorPhase: MonitorPhase;
  knowledge: Knowledge;
  events: Subject<Event>;
  emit: Emit;
  clock: Clock;
}

/** Stores runs that were made elsewhere, and returns how many were new. */
export async function recordRuns(records: readonly RunRecord[], deps: RecorderDeps): Promise<number> {
  const [{ history }, runs] = [deps.knowledge, await toRuns(records, deps)];
  const before = deps.events.observed ? await history.head() : undefined;
  const added = await history.append(runs);
  if (!before || !added) return added;
  // Only the new runs are announced. Other controllers may have stored runs in the meantime.
  const stored = await history.since(before.cursor, (await history.head()).cursor - before.cursor);
  const newKeys = new Set(stored.map(({ key }) => key));
  for (const run of runs)
    if (newKeys.delete(run.key)) deps.emit(() => ({ phase: 'knowledge', type: 'learnt', run }), { owner: run.owner });
  return added;
}

async function toRuns(records: readonly RunRecord[], { cycle, monitorPhase, clock }: RecorderDeps): Promise<NewRun[]> {
  if (!Array.isArray(records)) throw new InputError('record takes a list of runs');
  const spaces = new Map<Job, Grid[]>();
  const [batch, nowS] = [randomUUID(), clock.nowS()];
  const slice = new TimeSlice();
  const runs: NewRun[] = [];
  for (const [i, record] of (records as RunRecord[]).entries()) {
    try {
      const { job, configuration: given, ...rest } = { ...record };
      const { key, endedAtS = nowS, ...measures } = validate(recordSchema, rest);
      if (!spaces.has(job)) spaces.set(job, cycle.wholeSpace(await monitorPhase.observe(parseJob(job), '')));
      const grids = spaces.get(job)!;
      const configuration = withDefaults(parseConfiguration(given), grids);
      const size = sizeOf(configuration);
      const price = priceOf(size, measures.runtimeS);
      runs.push({
        ...(key === undefined ? { key: `${batch}-${i}` } : keysOf(key, measures.owner)),
        application: job.application.name,
        version: job.application.version,
        ...configuration,
        ...measures,
        endedAtS,
        maxRuntimeS: grids.find(({ resource }) => resource.name === configuration.resource)!.resource.maxRuntimeS,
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
