import { sql } from 'drizzle-orm';
import type pg from 'pg';
import pLimit from 'p-limit';
import { errorMessage } from '../descriptors/index.js';
import { KnowledgeError } from '../core/index.js';
import { sessionOf, transact, unwrapped, type Database, type Session } from './database.js';
import { Watchdog } from './postgres-watchdog.js';

const WRITE_LOCK = 0x6d6170656b;
const BEGIN_WRITE = [
  // At a stricter level, which a server may have as its default, reads would miss what was committed while we waited for the lock.
  'begin isolation level read committed',
  // A process that is paused inside a transaction loses it, and the write lock with it.
  `select set_config('idle_in_transaction_session_timeout', '5s', true),
    case when current_setting('synchronous_commit') = 'off' then set_config('synchronous_commit', 'on', true) end,
    pg_advisory_xact_lock(${WRITE_LOCK})`,
];
const [INT8, NUMERIC] = [20, 1700];

/** The URL without its user and password. A URL whose password has unescaped characters is not shown at all. */
function displayName(url: string): string {
  if (!URL.canParse(url) || !/^\w+:\/\/[^/?#]*([/?#][^@]*)?$/.test(url)) {
    throw new KnowledgeError(
      'the knowledge base must have the form postgres://user:password@host:port/database, ' +
        'with any / ? # or @ in a user name or password percent-encoded',
    );
  }
  const { host, pathname } = new URL(url);
  return `postgres://${host}${pathname}`;
}

export async function openPostgres(url: string): Promise<Database> {
  const { default: driver } = await import('pg').catch((cause: unknown) => {
    throw new KnowledgeError('a postgres:// knowledge base needs its driver: npm install pg', { cause });
  });
  const name = displayName(url);
  const types = new driver.TypeOverrides();
  for (const type of [INT8, NUMERIC]) types.setTypeParser(type, Number);
  const pool = new driver.Pool({
    connectionString: url,
    types,
    max: 4,
    allowExitOnIdle: true,
    keepAlive: true,
    connectionTimeoutMillis: 10_000,
  });
  // A broken connection fails its next query, and is then discarded.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  const watchdog = new Watchdog(pool, (config) => new driver.Client({ connectionString: url, ...config }));

  const failure = (error: unknown): never => {
    const cause = errorMessage(error) || (error as NodeJS.ErrnoException).code;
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
      const { rows } = await watchdog
        .query(client, request)
        .catch((error: unknown) => ((isBroken = true), failure(error)));
      return rows;
    };
    return work(sessionOf(query))
      .catch(unwrapped)
      .finally(() => client.release(isBroken));
  };
  const writes = pLimit(1);
  return {
    name,
    dialect: {
      bigint: 'bigint',
      nowS: sql<number>`cast(extract(epoch from clock_timestamp()) as double precision)`,
      findCounters: `select 1 from pg_tables where tablename = 'mapek_counters' and schemaname = current_schema()`,
    },
    read: use,
    snapshot: (work) => use((session) => transact(session, ['begin isolation level repeatable read read only'], work)),
    write: (work) => writes(() => use((session) => transact(session, BEGIN_WRITE, work))),
    close: () => writes(() => pool.end()),
  };
}
