import { counter, setCounter } from './counters.js';
import type { Database, SqlDialect, Session } from './database.js';
import { format2 } from './format-2.js';

interface SchemaMigration {
  schema(dialect: SqlDialect): string;
  /** Converts the stored rows, after the schema has changed. */
  data?(session: Session): Promise<void>;
}

/** Each takes the format from one version to the next. A released one is never changed. */
const MIGRATIONS: SchemaMigration[] = [
  {
    schema: ({ bigint }) => `
    create table mapek_counters (name text primary key, value ${bigint} not null);
    create table mapek_controllers (
      lease ${bigint} primary key, host text not null, pid ${bigint} not null, expires_at_s double precision not null);
    create table mapek_descriptors (hash text primary key, body text not null);
    create table mapek_jobs (
      id text primary key, serial ${bigint} not null, owner text not null, key text, descriptor text not null,
      backends text not null, status text not null, lease ${bigint}, body text not null);
    create unique index mapek_jobs_key on mapek_jobs (owner, key) where key is not null;
    create index mapek_jobs_serial on mapek_jobs (serial);
    create index mapek_jobs_owner on mapek_jobs (owner, serial);
    create index mapek_jobs_lease on mapek_jobs (lease) where lease is not null;
    create table mapek_cancellations (job_id text primary key);
    create table mapek_assignments (token text primary key, body text not null);
    create table mapek_attempts (
      token text primary key, job_id text not null, number integer not null, phase text not null, body text not null);
    create index mapek_attempts_job on mapek_attempts (job_id);
    create table mapek_parts (token text not null, part integer not null, body text not null, primary key (token, part));
    create table mapek_claims (
      token text not null, name text not null, amount double precision not null, lease ${bigint},
      until_s double precision, primary key (token, name));
    create table mapek_runs (
      id ${bigint} primary key, key text not null unique, application text not null, resource text not null,
      status text not null, owner text, ended_at_s double precision not null, body text not null);
    create index mapek_runs_application on mapek_runs (application, ended_at_s, id);
    create index mapek_runs_ended on mapek_runs (ended_at_s, id);
    create index mapek_runs_owner on mapek_runs (owner, ended_at_s, id) where owner is not null;
    create table mapek_applications (
      name text primary key, runs ${bigint} not null, last_ended_at_s double precision not null);
    create table mapek_documents (
      kind text not null, name text not null, saved_at_s double precision not null, body text not null,
      primary key (kind, name));
    create index mapek_documents_saved on mapek_documents (kind, saved_at_s)`,
  },
  format2,
];

/** Brings a database to the current format, in one transaction. */
export async function migrate(database: Database): Promise<void> {
  const versionIn = async (session: Session): Promise<number> => {
    const isSetUp = (await session.query(database.dialect.findCounters, [])).length > 0;
    const version = isSetUp ? await counter(session, 'version') : 0;
    if (version <= MIGRATIONS.length) return version;
    throw new Error(
      `${database.name} has format ${version}, from a newer mapek; this one reads up to ${MIGRATIONS.length}`,
    );
  };
  if ((await database.read(versionIn)) === MIGRATIONS.length) return;
  await database.write(async (session) => {
    // Another process may have done it meanwhile.
    for (const migration of MIGRATIONS.slice(await versionIn(session))) {
      for (const statement of migration.schema(database.dialect).split(';')) await session.query(statement, []);
      await migration.data?.(session);
    }
    await setCounter(session, 'version', MIGRATIONS.length);
  });
}
