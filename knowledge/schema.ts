import { integer, real, sqliteTable, text } from 'drizzle-orm/sqlite-core';

// These describe both databases: the SQL that drizzle writes from them is common to SQLite and PostgreSQL.
// Keys and indexes are in migrations.ts. A `body` is JSON, and holds whatever no query filters by.

export const controllers = sqliteTable('mapek_controllers', {
  lease: integer('lease').notNull(),
  host: text('host').notNull(),
  pid: integer('pid').notNull(),
  expiresAtS: real('expires_at_s').notNull(),
});

export const descriptors = sqliteTable('mapek_descriptors', {
  hash: text('hash').notNull(),
  body: text('body').notNull(),
});

/** The `lease` of a live job that has no controller. That of an ended job is null. */
export const ORPHANED = 0;

export const jobs = sqliteTable('mapek_jobs', {
  id: text('id').notNull(),
  /** Rises in the order of submission. */
  serial: integer('serial').notNull(),
  owner: text('owner').notNull(),
  key: text('key'),
  descriptor: text('descriptor').notNull(),
  /** A JSON list of the backends that its controller must have. */
  backends: text('backends').notNull(),
  status: text('status').notNull(),
  lease: integer('lease'),
  body: text('body').notNull(),
  /** The job's name in lower case. */
  searchName: text('search_name').notNull(),
  application: text('application').notNull(),
  submittedAtS: real('submitted_at_s').notNull(),
  endedAtS: real('ended_at_s'),
  coreHours: real('core_hours').notNull(),
  cost: real('cost').notNull(),
  diskBytes: real('disk_bytes').notNull(),
});

/** A job's input files as they were first found. Written once. */
export const inputs = sqliteTable('mapek_inputs', { jobId: text('job_id').notNull(), body: text('body').notNull() });

export const cancellations = sqliteTable('mapek_cancellations', {
  jobId: text('job_id').notNull(),
  atS: real('at_s').notNull(),
});

/** For each controller and claim, the amount that its longest-waiting job needs. */
export const demands = sqliteTable('mapek_demands', {
  lease: integer('lease').notNull(),
  name: text('name').notNull(),
  amount: real('amount').notNull(),
  sinceS: real('since_s').notNull(),
});

/** The planned part of an attempt. Written once. */
export const assignments = sqliteTable('mapek_assignments', {
  token: text('token').notNull(),
  body: text('body').notNull(),
});

export const attempts = sqliteTable('mapek_attempts', {
  token: text('token').notNull(),
  jobId: text('job_id').notNull(),
  number: integer('number').notNull(),
  phase: text('phase').notNull(),
  body: text('body').notNull(),
});

/** A part that has no row is still queued. */
export const parts = sqliteTable('mapek_parts', {
  token: text('token').notNull(),
  part: integer('part').notNull(),
  body: text('body').notNull(),
});

/** An open attempt's claim has a `lease`. Money that a closed one spent has none, and counts until `untilS`. */
export const claims = sqliteTable('mapek_claims', {
  token: text('token').notNull(),
  name: text('name').notNull(),
  amount: real('amount').notNull(),
  lease: integer('lease'),
  untilS: real('until_s'),
});

/** The removed jobs whose files may still be there. */
export const removals = sqliteTable('mapek_removals', { jobId: text('job_id').notNull() });

export const changes = sqliteTable('mapek_changes', {
  cursor: integer('position').notNull(),
  jobId: text('job_id').notNull(),
  owner: text('owner').notNull(),
  status: text('status').notNull(),
  reason: text('reason'),
  atS: real('at_s').notNull(),
});

const usageColumns = {
  /** Days since 1970, in UTC. */
  day: integer('day').notNull(),
  owner: text('owner').notNull(),
  application: text('application').notNull(),
  resource: text('resource').notNull(),
  attempts: real('attempts').notNull(),
  coreHours: real('core_hours').notNull(),
  gibHours: real('gib_hours').notNull(),
  requestedGibHours: real('requested_gib_hours').notNull(),
  savedGibHours: real('saved_gib_hours').notNull(),
  gpuHours: real('gpu_hours').notNull(),
  cost: real('cost').notNull(),
};

/** One row for each closed attempt. It outlives the job. */
export const usage = sqliteTable('mapek_usage', {
  token: text('token').notNull(),
  atS: real('at_s').notNull(),
  ...usageColumns,
});

/** The sums of `usage`, so that a month's report does not read every attempt. */
export const dailyUsage = sqliteTable('mapek_daily_usage', usageColumns);

export const runs = sqliteTable('mapek_runs', {
  id: integer('id').notNull(),
  key: text('key').notNull(),
  application: text('application').notNull(),
  resource: text('resource').notNull(),
  status: text('status').notNull(),
  owner: text('owner'),
  endedAtS: real('ended_at_s').notNull(),
  body: text('body').notNull(),
});

/** A summary of `runs`, so that listing the applications does not read the history. */
export const applications = sqliteTable('mapek_applications', {
  name: text('name').notNull(),
  runs: integer('runs').notNull(),
  lastEndedAtS: real('last_ended_at_s').notNull(),
});

export const documents = sqliteTable('mapek_documents', {
  kind: text('kind').notNull(),
  name: text('name').notNull(),
  savedAtS: real('saved_at_s').notNull(),
  body: text('body').notNull(),
});
