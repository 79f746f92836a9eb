import { asc, eq, inArray, type InferSelectModel } from 'drizzle-orm';
import type { Assignment, Attempt, StoredDescriptor, JobState, PartState } from '../../core/index.js';
import { batchesOf } from '../bulk.js';
import type { Session } from '../database.js';
import { assignments, attempts, descriptors, inputs, jobs, parts } from '../schema.js';

type StoredJobRow = InferSelectModel<typeof jobs>;

/** Puts jobs together from their rows in every table. */
export async function loadJobs(session: Session, rows: StoredJobRow[]): Promise<JobState[]> {
  const known = new Map<string, StoredDescriptor>();
  const states: JobState[] = [];
  for (const batch of batchesOf(rows)) {
    const hashes = [...new Set(batch.map(({ descriptor }) => descriptor))].filter((hash) => !known.has(hash));
    const found = hashes.length
      ? await session.db.select().from(descriptors).where(inArray(descriptors.hash, hashes))
      : [];
    for (const { hash, body } of found) known.set(hash, { hash, job: JSON.parse(body) as StoredDescriptor['job'] });
    const byJob = await loadAttempts(session, batch);
    const withInputs = batch
      .filter(({ descriptor }) => known.get(descriptor)!.job.application.inputs)
      .map(({ id }) => id);
    const lists = withInputs.length
      ? await session.db.select().from(inputs).where(inArray(inputs.jobId, withInputs))
      : [];
    const files = new Map(lists.map(({ jobId, body }) => [jobId, { inputs: JSON.parse(body) as unknown }]));
    for (const { id, owner, key, status, descriptor, body } of batch) {
      const state = { id, owner, status, descriptor: known.get(descriptor), attempts: byJob.get(id) ?? [] };
      states.push({ ...state, ...files.get(id), ...(key === null ? {} : { key }), ...JSON.parse(body) } as JobState);
    }
  }
  return states;
}

async function loadAttempts({ db }: Session, batch: StoredJobRow[]): Promise<Map<string, Attempt[]>> {
  const ids = batch.map(({ id }) => id);
  const isTheirs = inArray(attempts.jobId, ids);
  const { jobId, number, phase } = attempts;
  const rows = await db
    .select({
      jobId,
      number,
      phase,
      body: attempts.body,
      assignment: assignments.body.getSQL().mapWith(String).as('assignment'),
    })
    .from(attempts)
    .innerJoin(assignments, eq(assignments.token, attempts.token))
    .where(isTheirs)
    .orderBy(asc(attempts.number));
  const partRows = await db
    .select({ token: parts.token, part: parts.part, body: parts.body })
    .from(attempts)
    .innerJoin(parts, eq(parts.token, attempts.token))
    .where(isTheirs);
  const bodies = new Map(partRows.map(({ token, part, body }) => [`${token} ${part}`, body]));

  const byJob = new Map<string, Attempt[]>();
  for (const { jobId, number, phase, body, assignment: text } of rows) {
    const assignment = JSON.parse(text) as Assignment;
    const states = assignment.order.parts.map(({ index }): PartState => {
      const stored = bodies.get(`${assignment.order.token} ${index}`);
      return stored ? (JSON.parse(stored) as PartState) : { index, status: 'queued' };
    });
    const attempt = { ...assignment, number, phase, parts: states, ...JSON.parse(body) } as Attempt;
    byJob.set(jobId, [...(byJob.get(jobId) ?? []), attempt]);
  }
  return byJob;
}
