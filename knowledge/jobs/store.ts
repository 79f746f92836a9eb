import { and, asc, desc, eq, inArray, lte, or, sql, type SQL } from 'drizzle-orm';
import { batched, wallClock } from '../../core/index.js';
import type { Attempt, JobState, JobStatus, JobStore, Lease } from '../../core/index.js';
import { batchesOf, insertAll } from '../bulk.js';
import type { Database, Session } from '../database.js';
import { attempts, cancellations, claims, demands, jobs, ORPHANED } from '../schema.js';
import { foreignClaimUsage } from './claims.js';
import { acquireLease, checkLease, otherLeases, renewLease, retire } from './leases.js';
import { jobRecordsIn, matching } from './records.js';
import { loadJobs } from './read.js';
import { commit } from './write.js';

const CANCEL_WAIT_S = 3600;

// Asked before every submission with a key, so it skips the query builder and the snapshot.
const FIND_KEY = 'select id from mapek_jobs where owner = ? and key = ?';

export function jobStoreIn(database: Database): JobStore {
  const { dialect } = database;
  const select = (where: SQL | undefined, order: SQL, limit: number): ReturnType<JobStore['list']> =>
    database.snapshot(async (session) =>
      loadJobs(session, await session.db.select().from(jobs).where(where).orderBy(order).limit(limit)),
    );
  const getAll = batched(async (ids: string[]) => {
    const found = [...batchesOf([...new Set(ids)])].map((batch) =>
      select(inArray(jobs.id, batch), asc(jobs.id), batch.length),
    );
    return new Map((await Promise.all(found)).flat().map((job) => [job.id, job]));
  });
  const lookUp = <T>(
    keys: readonly string[],
    find: (session: Session, batch: string[]) => Promise<unknown>,
  ): Promise<Map<string, T>> =>
    database.read(async (session) => {
      const pairs: [string, T][] = [];
      for (const batch of batchesOf(keys)) pairs.push(...((await find(session, batch)) as [string, T][]));
      return new Map(pairs);
    });

  return {
    ...jobRecordsIn(database),
    acquireLease: (ttlS) => database.write((session) => acquireLease(session, dialect, ttlS)),
    renewLease: (lease, ttlS) => database.write((session) => renewLease(session, dialect, lease, ttlS)),
    releaseLease: (lease) => database.write((session) => retire(session, [lease])),
    commit: (lease, changes, runs, nowS = wallClock.nowS()) =>
      database.write((session) => commit(session, { lease, changes, runs, nowS })),

    pollChanges: (lease, backends, nowS = wallClock.nowS()) =>
      database.read(async (session) => {
        const { dead, others } = await otherLeases(session, dialect.nowS, lease);
        const { covered, hasOthers } = await adoptable(session, [ORPHANED, ...dead], backends);
        const { name, amount, sinceS } = demands;
        return {
          hasOrphans:
            covered.length > 0 || (hasOthers && (await abandoned(session, [ORPHANED, ...dead], nowS)).length > 0),
          demands: others.length
            ? await session.db.select({ name, amount, sinceS }).from(demands).where(inArray(demands.lease, others))
            : [],
          cancelled: lease === undefined ? [] : await cancelledUnder(session, lease),
          usage: await foreignClaimUsage(session, lease, nowS),
        };
      }),

    setDemands: (lease, wanted) =>
      database.write(async (session) => {
        await checkLease(session, lease);
        await session.db.delete(demands).where(eq(demands.lease, lease));
        const rows = wanted.map((demand) => ({ ...demand, lease }));
        await insertAll(session, demands, rows, { key: ['lease', 'name'] });
      }),

    adopt: (lease, backends, only, nowS = wallClock.nowS()) =>
      database.write(async (session) => {
        await checkLease(session, lease);
        await retire(session, (await otherLeases(session, dialect.nowS, lease)).dead);
        const { covered } = await adoptable(session, [ORPHANED], backends);
        const isFor = or(inArray(jobs.backends, covered), inArray(jobs.id, await abandoned(session, [ORPHANED], nowS)));
        const found = session.db
          .select({ id: jobs.id })
          .from(jobs)
          .where(and(eq(jobs.lease, ORPHANED), isFor));
        const wanted = only && new Set(only);
        const ids = (await found.orderBy(asc(jobs.serial))).flatMap(({ id }) => (wanted?.has(id) === false ? [] : id));
        const adopted = [];
        for (const batch of batchesOf(ids)) adopted.push(...(await takeOver(session, lease, batch)));
        return adopted;
      }),

    requestCancel: (jobId, atS = wallClock.nowS()) =>
      database.write(async (session) => {
        const hasEnded = sql`(select ${jobs.lease} from ${jobs} where ${jobs.id} = ${cancellations.jobId}) is null`;
        await session.db.delete(cancellations).where(hasEnded);
        await insertAll(session, cancellations, [{ jobId, atS }], { key: ['jobId'] });
      }),

    get: async (id) => (id.includes('\0') ? undefined : (await getAll([id])).get(id)),
    async list({ limit = 100, ...filter } = {}) {
      const { owner, key } = filter;
      if (owner === undefined || key === undefined) return select(matching(filter), desc(jobs.serial), limit);
      const isTaken = (await database.read(({ query }) => query(FIND_KEY, [owner, key]))).length > 0;
      // Ordering by `serial` would keep SQLite from using the index of keys.
      return isTaken ? select(matching(filter), asc(jobs.key), limit) : [];
    },

    statuses: (ids) =>
      lookUp<JobStatus>(ids, async ({ db }, batch) =>
        db.select({ id: jobs.id, status: jobs.status }).from(jobs).where(inArray(jobs.id, batch)).values(),
      ),
    phases: (tokens) =>
      lookUp<Attempt['phase']>(tokens, async ({ db }, batch) =>
        db
          .select({ token: attempts.token, phase: attempts.phase })
          .from(attempts)
          .where(inArray(attempts.token, batch))
          .values(),
      ),
  };
}

async function takeOver(session: Session, lease: Lease, ids: string[]): Promise<JobState[]> {
  const { db } = session;
  const tokens = db.select({ token: attempts.token }).from(attempts).where(inArray(attempts.jobId, ids));
  await db
    .update(claims)
    .set({ lease })
    .where(and(eq(claims.lease, ORPHANED), inArray(claims.token, tokens)));
  await db.update(jobs).set({ lease }).where(inArray(jobs.id, ids));
  return loadJobs(session, await db.select().from(jobs).where(inArray(jobs.id, ids)).orderBy(asc(jobs.serial)));
}

/** The lists of backends, as stored, that jobs under `leases` need and that `backends` cover, and whether there are others. */
async function adoptable(
  { db }: Session,
  leases: Lease[],
  backends: readonly string[],
): Promise<{ covered: string[]; hasOthers: boolean }> {
  const needs = await db.selectDistinct({ list: jobs.backends }).from(jobs).where(inArray(jobs.lease, leases));
  const covered = needs
    .map(({ list }) => list)
    .filter((list) => (JSON.parse(list) as string[]).every((name) => backends.includes(name)));
  return { covered, hasOthers: covered.length < needs.length };
}

/** The jobs under `leases` whose cancel need not wait any longer for a controller that has their backend. */
async function abandoned({ db }: Session, leases: Lease[], nowS: number): Promise<string[]> {
  const isDue = or(eq(jobs.status, 'waiting'), lte(cancellations.atS, nowS - CANCEL_WAIT_S));
  const cancelled = db.select({ id: jobs.id }).from(cancellations).innerJoin(jobs, eq(jobs.id, cancellations.jobId));
  return (await cancelled.where(and(inArray(jobs.lease, leases), isDue)).limit(500)).map(({ id }) => id);
}

async function cancelledUnder({ db }: Session, lease: Lease): Promise<string[]> {
  const isOurs = sql`(select ${jobs.lease} from ${jobs} where ${jobs.id} = ${cancellations.jobId}) = ${lease}`;
  return (await db.select().from(cancellations).where(isOurs)).map(({ jobId }) => jobId);
}
