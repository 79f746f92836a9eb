import { and, inArray, max, type InferSelectModel } from 'drizzle-orm';
import { consumption, hasEnded, requiredBackends, sum, withoutLastAttempt } from '../../core/index.js';
import type { Attempt, JobUpdate, CommitResult, JobState, Lease, Run } from '../../core/index.js';
import { insertAll } from '../bulk.js';
import { increment } from '../counters.js';
import type { Session } from '../database.js';
import { appendRuns } from '../history.js';
import { assignments, attempts, changes as changeLog, descriptors, inputs, jobs, parts } from '../schema.js';
import { settleClaims } from './claims.js';
import { checkLease } from './leases.js';
import { recordUsage } from './usage.js';

interface AttemptRows {
  assignments: InferSelectModel<typeof assignments>[];
  attempts: InferSelectModel<typeof attempts>[];
  parts: InferSelectModel<typeof parts>[];
}

export async function commit(
  session: Session,
  { lease, changes, runs, nowS }: { lease: Lease; changes: readonly JobUpdate[]; runs: readonly Run[]; nowS: number },
): Promise<CommitResult> {
  await checkLease(session, lease);
  const duplicates = await repeatedKeys(session, changes);
  const wanted = changes.filter(({ job, before }) => job !== before && !duplicates.includes(job.id));
  const claimConflicts = await settleClaims(session, lease, wanted, nowS);
  const granted = wanted.map(({ job, before }) => ({
    job: claimConflicts.includes(job.id) ? withoutLastAttempt(job) : job,
    before,
  }));
  await writeJobs(session, lease, granted);
  await logChanges(session, granted, nowS);
  await recordUsage(session, granted.flatMap(newlyClosed));

  const rows: AttemptRows = { assignments: [], attempts: [], parts: [] };
  for (const { job, before } of granted) {
    for (const [i, attempt] of job.attempts.entries()) addAttempt(rows, job.id, attempt, before?.attempts[i]);
  }
  await insertAll(session, assignments, rows.assignments, { key: ['token'] });
  await insertAll(session, attempts, rows.attempts, { key: ['token'], update: ['phase', 'body'] });
  await insertAll(session, parts, rows.parts, { key: ['token', 'part'], update: ['body'] });
  if (runs.length) await appendRuns(session, runs);
  return { duplicates, claimConflicts };
}

/** The new jobs whose owner has their key already, in the store or earlier in this commit. */
async function repeatedKeys({ db }: Session, changes: readonly JobUpdate[]): Promise<string[]> {
  const keyed = changes.flatMap(({ job, before }) => (before || job.key === undefined ? [] : job));
  if (!keyed.length) return [];
  const [owners, keys] = [[...new Set(keyed.map(({ owner }) => owner))], keyed.map(({ key }) => key!)];
  const stored = await db
    .select({ owner: jobs.owner, key: jobs.key })
    .from(jobs)
    .where(and(inArray(jobs.owner, owners), inArray(jobs.key, keys)));
  const taken = new Set(stored.map(({ owner, key }) => `${owner}\0${key}`));
  return keyed.filter(({ owner, key }) => taken.size === taken.add(`${owner}\0${key}`).size).map(({ id }) => id);
}

async function writeJobs(session: Session, lease: Lease, changes: JobUpdate[]): Promise<void> {
  const added = changes.flatMap(({ job, before }) => (before ? [] : job.descriptor));
  const distinct = [...new Set(added)].map(({ hash, job }) => ({ hash, body: JSON.stringify(job) }));
  await insertAll(session, descriptors, distinct, { key: ['hash'] });

  const found = changes.filter(({ job, before }) => job.inputs && !before?.inputs);
  const lists = found.map(({ job }) => ({ jobId: job.id, body: JSON.stringify(job.inputs) }));
  await insertAll(session, inputs, lists, { key: ['jobId'] });

  const [last] = added.length ? await session.db.select({ serial: max(jobs.serial) }).from(jobs) : [];
  let serial = last?.serial ?? 0;
  const isNews = ({ job, before }: JobUpdate): boolean =>
    job.status !== before?.status ||
    job.reason !== before.reason ||
    job.isCancelling !== before.isCancelling ||
    newlyClosed({ job, before }).length > 0;
  const rows = changes.filter(isNews).map(({ job, before }) => jobRow(job, lease, before ? 0 : ++serial));
  await insertAll(session, jobs, rows, {
    key: ['id'],
    update: ['status', 'lease', 'body', 'endedAtS', 'coreHours', 'cost', 'diskBytes'],
  });
}

const newlyClosed = ({ job, before }: JobUpdate): [JobState, Attempt][] =>
  job.attempts.flatMap((attempt, i) =>
    attempt.phase === 'closed' && before?.attempts[i]?.phase !== 'closed' ? [[job, attempt]] : [],
  );

async function logChanges(session: Session, changes: JobUpdate[], atS: number): Promise<void> {
  const changed = changes.filter(({ job, before }) => job.status !== before?.status);
  if (!changed.length) return;
  // Writers take turns, so cursors rise in the order of commits and a reader skips none.
  let cursor = (await increment(session, 'change', changed.length)) - changed.length;
  const rows = changed.map(({ job: { id: jobId, owner, status, reason } }) => {
    return { cursor: ++cursor, jobId, owner, status, reason: reason?.replaceAll('\0', ' ') ?? null, atS };
  });
  await insertAll(session, changeLog, rows, { key: ['cursor'] });
}

export function jobRow(job: JobState, lease: Lease, serial: number): InferSelectModel<typeof jobs> {
  const { id, owner, key = null, descriptor, status, attempts, inputs: stored, ...body } = job;
  const { name, application } = descriptor.job;
  const closed = attempts.filter(({ phase }) => phase === 'closed');
  return {
    id,
    serial,
    owner,
    key,
    descriptor: descriptor.hash,
    backends: JSON.stringify(requiredBackends(descriptor.job)),
    status,
    lease: hasEnded(status) ? null : lease,
    body: JSON.stringify(body),
    searchName: (name ?? application.name).toLowerCase(),
    application: application.name,
    submittedAtS: job.submittedAtS,
    endedAtS: job.endedAtS ?? null,
    coreHours: sum(closed.map((attempt) => consumption(attempt).coreHours)),
    cost: sum(closed.map(({ cost = 0 }) => cost)),
    diskBytes: sum(closed.map(({ diskBytes = 0 }) => diskBytes)),
  };
}

function addAttempt(rows: AttemptRows, jobId: string, attempt: Attempt, before: Attempt | undefined): void {
  if (attempt === before) return;
  const { kind, backend, rents, configuration, order, claims, estimate, loweredLimits, isMovable, ...progress } =
    attempt;
  const { number, phase, parts: states, ...body } = progress;
  const { token } = order;
  if (!before) {
    const assignment = { kind, backend, rents, configuration, order, claims, estimate, loweredLimits, isMovable };
    rows.assignments.push({ token, body: JSON.stringify(assignment) });
  }
  rows.attempts.push({ token, jobId, number, phase, body: JSON.stringify(body) });
  for (const [i, part] of states.entries()) {
    const isNews = before ? part !== before.parts[i] : part.status !== 'queued';
    if (isNews) rows.parts.push({ token, part: part.index, body: JSON.stringify(part) });
  }
}
