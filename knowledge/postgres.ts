import { sql } from 'drizzle-orm';
import type pg from 'pg';
import { messageOf } from '../descriptors/index.js';
import { Serial } from '../core/index.js';
import { KnowledgeError, sessionOf, transact, unwrapped, type Database, type Session } from './database.js';

const WRITE_LOCK = 0x6d6170656b;
/** A process that is paused inside a transaction loses it after this long, and the write lock with it. */
const IDLE_MS = 5000;
const [INT8, NUMERIC] = [20, 1700];

export async function openPostgres(url: string): Promise<Database> {
  const { default: driver } = await import('pg').catch((cause: unknown) => {
    throw new KnowledgeError('a postgres:// knowledge base needs its driver: npm install pg', { cause });
  });
  if (!URL.canParse(url)) throw new KnowledgeError('the postgres:// URL of the knowledge base cannot be read');
  const { host, pathname } = new URL(url);
  const name = `postgres://${host}${pathname}`;
  const types = new driver.TypeOverrides();
  for (const type of [INT8, NUMERIC]) types.setTypeParser(type, Number);
  const pool = new driver.Pool({
    connectionString: url,
    types,
    max: 4,
    allowExitOnIdle: true,
    keepAlive: true,
    connectionTimeoutMillis: 10_000,
    query_timeout: 120_000,
    idle_in_transaction_session_timeout: IDLE_MS,
  });
  // A connection that breaks fails its next query, and is then thrown away.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));

  const failure = (error: unknown): never => {
    const cause = messageOf(error) || (error as NodeJS.ErrnoException).code;
    throw new KnowledgeError(`the knowledge base ${name}: ${cause}`);
  };
  const use = async <T>(work: (session: Session) => Promise<T>): Promise<T> => {
    const client = await pool.connect().catch(failure);
    let isBroken = false;
    const query = async (text: string, values: unknown[]): Promise<unknown[][]> => {
      let count = 0;
      const request: pg.QueryArrayConfig = {
        text: text.replaceAll('?', () => `$${++count}`),
        values,
        rowMode: 'array',
      };
      const { rows } = await client.query(request).catch((error: unknown) => ((isBroken = true), failure(error)));
      return rows;
    };
    return work(sessionOf(query))
      .catch(unwrapped)
      .finally(() => client.release(isBroken));
  };
  const writes = new Serial();
  const begin = ['begin', `select pg_advisory_xact_lock(${WRITE_LOCK})`];
  return {
    name,
    dialect: {
      bigint: 'bigint',
      nowS: sql<number>`cast(extract(epoch from clock_timestamp()) as double precision)`,
      findCounters: `select 1 from pg_tables where tablename = 'mapek_counters' and schemaname = current_schema()`,
    },
    read: use,
    snapshot: (work) => use((session) => transact(session, ['begin isolation level repeatable read read only'], work)),
    write: (work) => writes.run(() => use((session) => transact(session, begin, work))),
    close: () => writes.run(() => pool.end()),
  };
}
