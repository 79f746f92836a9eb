import { and, asc, count, eq, gt, gte, inArray, isNotNull, isNull, lt, sql, type SQL } from 'drizzle-orm';
import { JOB_STATUSES, type JobChange, type JobFilter, type JobRecords, type JobTotals } from '../../core/index.js';
import { batchesOf } from '../bulk.js';
import { counter } from '../counters.js';
import type { Database } from '../database.js';
import { changes, jobs, removals } from '../schema.js';
import { dependencies, eraseRecords, removeJobs } from './remove.js';
import { addUsage, emptyUsage, sumUsage } from './usage.js';

const total = (column: unknown, name: string): SQL.Aliased<number> =>
  sql`coalesce(sum(${column}), 0)`.mapWith(Number).as(name);

export function jobRecordsIn(database: Database): JobRecords {
  return {
    totals: (filter = {}) =>
      database.read(async ({ db }) => {
        const rows = await db
          .select({
            status: jobs.status,
            jobs: count(),
            coreHours: total(jobs.coreHours, 'hours'),
            cost: total(jobs.cost, 'price'),
            diskBytes: total(jobs.diskBytes, 'bytes'),
          })
          .from(jobs)
          .where(matching(filter))
          .groupBy(jobs.status);
        const sum = (key: 'jobs' | 'coreHours' | 'cost' | 'diskBytes'): number =>
          rows.reduce((all, row) => all + row[key], 0);
        const counts = JOB_STATUSES.map((status) => [status, rows.find((row) => row.status === status)?.jobs ?? 0]);
        const byStatus = Object.fromEntries(counts) as JobTotals['byStatus'];
        return {
          jobs: sum('jobs'),
          byStatus,
          coreHours: sum('coreHours'),
          cost: sum('cost'),
          diskBytes: sum('diskBytes'),
        };
      }),

    async usage(filter, by) {
      const rows = await database.snapshot((session) => sumUsage(session, filter, by));
      return { ...rows.reduce(addUsage, emptyUsage()), groups: by.length ? rows : [] };
    },

    changes: ({ after, owner, limit }) =>
      database.snapshot(async (session) => {
        const where = and(gt(changes.cursor, after), owner === undefined ? undefined : eq(changes.owner, owner));
        const rows = await session.db.select().from(changes).where(where).orderBy(asc(changes.cursor)).limit(limit);
        const found = rows.map(({ reason, ...row }) => (reason === null ? row : { ...row, reason }) as JobChange);
        return {
          changes: found,
          cursor: limit && rows.length === limit ? rows.at(-1)!.cursor : await counter(session, 'change'),
        };
      }),

    dependencies: () => database.read(dependencies),
    remove: (filter) => database.write((session) => removeJobs(session, filter)),
    pendingRemovals: () =>
      database.read(async ({ db }) => (await db.select().from(removals)).map(({ jobId }) => jobId)),
    finishRemovals: (ids) =>
      database.write(async ({ db }) => {
        for (const batch of batchesOf(ids)) await db.delete(removals).where(inArray(removals.jobId, batch));
      }),
    erase: (owner) => database.write((session) => eraseRecords(session, owner)),
  };
}

export function matching(filter: JobFilter): SQL | undefined {
  const { owner, key, status, live, after, name, application, sinceS, untilS } = filter;
  const contains = name && `%${name.toLowerCase().replace(/[!%_]/g, '!$&')}%`;
  return and(
    owner === undefined ? undefined : eq(jobs.owner, owner),
    key === undefined ? undefined : eq(jobs.key, key),
    status === undefined ? undefined : eq(jobs.status, status),
    live === undefined ? undefined : (live ? isNotNull : isNull)(jobs.lease),
    application === undefined ? undefined : eq(jobs.application, application),
    contains ? sql`${jobs.searchName} like ${contains} escape '!'` : undefined,
    sinceS === undefined ? undefined : gte(jobs.submittedAtS, sinceS),
    untilS === undefined ? undefined : lt(jobs.submittedAtS, untilS),
    after === undefined
      ? undefined
      : lt(jobs.serial, sql`(select earlier.serial from ${jobs} earlier where earlier.id = ${after})`),
  );
}
