import { and, eq, inArray, isNotNull, isNull, like, lt, notExists, sql } from 'drizzle-orm';
import { quotaClaimPrefix, type JobState, type RemovalFilter } from '../../core/index.js';
import { insertAll } from '../bulk.js';
import type { Session } from '../database.js';
import { assignments, attempts, cancellations, changes, claims, dailyUsage, descriptors, inputs } from '../schema.js';
import { jobs, parts, removals, usage } from '../schema.js';

/** Bounds how long one removal holds the write lock. */
const JOBS_PER_REMOVAL = 500;

export async function dependencies({ db }: Session): Promise<string[]> {
  const isDependant = and(isNotNull(jobs.lease), like(jobs.body, '%"after":["%'));
  const rows = await db.select({ body: jobs.body }).from(jobs).where(isDependant);
  return rows.flatMap(({ body }) => (JSON.parse(body) as Pick<JobState, 'after'>).after);
}

/** Deletes ended jobs, and notes in the same transaction that their files are still to be deleted. */
export async function removeJobs(
  session: Session,
  { id, owner, endedBeforeS, keep = [] }: RemovalFilter,
): Promise<string[]> {
  const { db } = session;
  const needed = new Set([...keep, ...(await dependencies(session))]);
  const matching = and(
    isNull(jobs.lease),
    id === undefined ? undefined : eq(jobs.id, id),
    owner === undefined ? undefined : eq(jobs.owner, owner),
    endedBeforeS === undefined ? undefined : lt(jobs.endedAtS, endedBeforeS),
  );
  const found = await db
    .select({ id: jobs.id, hash: jobs.descriptor })
    .from(jobs)
    .where(matching)
    .limit(JOBS_PER_REMOVAL + needed.size);
  const removed = found.filter((job) => !needed.has(job.id)).slice(0, JOBS_PER_REMOVAL);
  const ids = removed.map((job) => job.id);
  if (!ids.length) return ids;

  const tokens = db.select({ token: attempts.token }).from(attempts).where(inArray(attempts.jobId, ids));
  for (const table of [parts, assignments]) await db.delete(table).where(inArray(table.token, tokens));
  for (const table of [attempts, inputs, cancellations]) await db.delete(table).where(inArray(table.jobId, ids));
  await db.delete(jobs).where(inArray(jobs.id, ids));
  const isUsed = db
    .select({ one: sql`1` })
    .from(jobs)
    .where(eq(jobs.descriptor, descriptors.hash));
  const hashes = removed.map(({ hash }) => hash);
  await db.delete(descriptors).where(and(inArray(descriptors.hash, hashes), notExists(isUsed)));
  const pending = ids.map((jobId) => ({ jobId }));
  await insertAll(session, removals, pending, { key: ['jobId'] });
  return ids;
}

export async function eraseRecords({ db }: Session, owner: string): Promise<void> {
  for (const table of [usage, dailyUsage, changes]) await db.delete(table).where(eq(table.owner, owner));
  const prefix = quotaClaimPrefix(owner);
  await db.delete(claims).where(sql`substr(${claims.name}, 1, ${[...prefix].length}) = ${prefix}`);
}
