import { asc, gt } from 'drizzle-orm';
import type { Attempt, JobState } from '../core/index.js';
import { insertAll } from './bulk.js';
import type { SqlDialect, Session } from './database.js';
import { loadJobs } from './jobs/read.js';
import { recordUsage } from './jobs/usage.js';
import { jobRow } from './jobs/write.js';
import { inputs, jobs } from './schema.js';

const PAGE = 500;
const FIGURES = ['attempts', 'core_hours', 'gib_hours', 'requested_gib_hours', 'saved_gib_hours', 'gpu_hours', 'cost']
  .map((column) => `${column} double precision not null`)
  .join(', ');

/** Format 2 adds usage, job search, a log of changes and each job's inputs, and gives the spending cap's claim a key. */
export const format2 = {
  schema: ({ bigint }: SqlDialect): string => `
    alter table mapek_jobs add column search_name text not null default '';
    alter table mapek_jobs add column application text not null default '';
    alter table mapek_jobs add column submitted_at_s double precision not null default 0;
    alter table mapek_jobs add column ended_at_s double precision;
    alter table mapek_jobs add column core_hours double precision not null default 0;
    alter table mapek_jobs add column cost double precision not null default 0;
    alter table mapek_jobs add column disk_bytes double precision not null default 0;
    drop index mapek_jobs_serial;
    create index mapek_jobs_serial on mapek_jobs (serial, search_name, submitted_at_s);
    create index mapek_jobs_application on mapek_jobs (application, serial, search_name, submitted_at_s, status, core_hours, cost, disk_bytes);
    create index mapek_jobs_status on mapek_jobs (status, serial, search_name, submitted_at_s, application, core_hours, cost, disk_bytes);
    create index mapek_jobs_ended on mapek_jobs (ended_at_s) where ended_at_s is not null;
    create index mapek_jobs_descriptor on mapek_jobs (descriptor);
    create table mapek_inputs (job_id text primary key, body text not null);
    alter table mapek_cancellations add column at_s double precision not null default 0;
    create table mapek_demands (
      lease ${bigint} not null, name text not null, amount double precision not null, since_s double precision not null,
      primary key (lease, name));
    create table mapek_removals (job_id text primary key);
    create table mapek_changes (
      position ${bigint} primary key, job_id text not null, owner text not null, status text not null, reason text,
      at_s double precision not null);
    create index mapek_changes_owner on mapek_changes (owner, position);
    create table mapek_usage (
      token text primary key, at_s double precision not null, day integer not null, owner text not null,
      application text not null, resource text not null, ${FIGURES});
    create index mapek_usage_at on mapek_usage (at_s, owner);
    create table mapek_daily_usage (
      day integer not null, owner text not null, application text not null, resource text not null, ${FIGURES},
      primary key (day, owner, application, resource));
    create index mapek_daily_usage_owner on mapek_daily_usage (owner, day);
    update mapek_claims set name = 'spending' where name = 'funds under the spending cap';
    update mapek_assignments
      set body = replace(body, '{"name":"funds under the spending cap",', '{"name":"spending","label":"funds under the spending cap",')
      where token in (select token from mapek_attempts where phase <> 'closed')`,

  async data(session: Session): Promise<void> {
    for (let after = ''; ;) {
      const rows = await session.db.select().from(jobs).where(gt(jobs.id, after)).orderBy(asc(jobs.id)).limit(PAGE);
      if (!rows.length) return;
      after = rows.at(-1)!.id;
      const states = await loadJobs(session, rows);
      const update = ['searchName', 'application', 'submittedAtS', 'endedAtS', 'coreHours', 'cost'] as const;
      const converted = states.map((job) => jobRow(job, 0, 0));
      await insertAll(session, jobs, converted, { key: ['id'], update: [...update] });
      const closed = (job: JobState): [JobState, Attempt][] =>
        job.attempts.filter(({ phase }) => phase === 'closed').map((attempt) => [job, attempt]);
      await recordUsage(session, states.flatMap(closed));
      // Format 1 kept a study's inputs with its first attempt.
      const lists = states.flatMap(({ id: jobId, attempts: [first] }) =>
        first && 'inputs' in first ? { jobId, body: JSON.stringify(first.inputs) } : [],
      );
      await insertAll(session, inputs, lists, { key: ['jobId'] });
    }
  },
};
