import type { SQL } from 'drizzle-orm';
import { drizzle, type SqliteRemoteDatabase } from 'drizzle-orm/sqlite-proxy';
import { KnowledgeError } from '../core/index.js';

/** Runs one statement, with `?` for each parameter, and gives each row as a list. */
export type SqlRunner = (sql: string, parameters: unknown[]) => Promise<unknown[][]>;

export interface Session {
  db: SqliteRemoteDatabase;
  query: SqlRunner;
}

/** The SQL that differs between the databases. */
export interface SqlDialect {
  bigint: string;
  /** Seconds since 1970 on the database's clock. */
  nowS: SQL<number>;
  /** Gives a row if the table of counters exists. */
  findCounters: string;
  /** A table with a `value` for each element of one JSON parameter, where that is quicker than many parameters. */
  jsonElements?: string;
}

type SessionWork<T> = (session: Session) => Promise<T>;

export interface Database {
  /** For messages: never with a password. */
  name: string;
  dialect: SqlDialect;
  /** For statements that stand alone. */
  read<T>(work: SessionWork<T>): Promise<T>;
  /** For several reads that must see one state. */
  snapshot<T>(work: SessionWork<T>): Promise<T>;
  /** One durable transaction. Writers take turns, across processes too. */
  write<T>(work: SessionWork<T>): Promise<T>;
  close(): Promise<void>;
}

/** Our queries never use drizzle's `get`, which would want a single row. */
export function sessionOf(query: SqlRunner): Session {
  return { query, db: drizzle(async (sql, parameters) => ({ rows: await query(sql, parameters) })) };
}

export async function transact<T>(session: Session, begin: string[], work: SessionWork<T>): Promise<T> {
  try {
    for (const statement of begin) await session.query(statement, []);
    const result = await work(session);
    await session.query('commit', []);
    return result;
  } catch (error) {
    // The database may have rolled back by itself.
    await session.query('rollback', []).catch(() => {});
    throw error;
  }
}

/** drizzle wraps an error in one that quotes the query's parameters, which are users' data. */
export function unwrapped(error: unknown): never {
  const { cause } = error as Error;
  throw cause instanceof KnowledgeError ? cause : error;
}
