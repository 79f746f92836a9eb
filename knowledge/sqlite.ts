import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'drizzle-orm';
import sqlite3 from 'sqlite3';
import pLimit from 'p-limit';
import { KnowledgeError } from '../core/index.js';
import { sessionOf, transact, unwrapped, type Database, type Session } from './database.js';

const BUSY_MS = 30_000;
const MAX_STATEMENTS = 300;
const PRAGMAS = `
  pragma journal_mode = wal;
  pragma synchronous = full;
  -- A large write would otherwise put each statement's undo log in a file, and spill pages that it changes again.
  pragma temp_store = memory;
  pragma cache_size = -16000;
  -- An import changes the same index pages in each transaction. A longer log copies them back less often.
  pragma wal_autocheckpoint = 10000;`;

const CAUSES: Record<string, string> = {
  SQLITE_FULL: 'the disk is full',
  SQLITE_CORRUPT: 'the database is damaged; restore it from a backup',
  SQLITE_NOTADB: 'the file is damaged, or not a knowledge base',
  SQLITE_CANTOPEN: 'the file cannot be opened',
  SQLITE_READONLY: 'the file cannot be written',
  SQLITE_IOERR: 'the disk reported an error, or is full',
  SQLITE_BUSY: `another process has kept it locked for ${BUSY_MS / 1000} s`,
};

/** One connection is one transaction, so its users take turns. */
class Connection {
  private readonly statements = new Map<string, sqlite3.Statement>();
  private readonly serial = pLimit(1);
  private readonly session = sessionOf((text, parameters) => this.all(text, parameters));
  private readonly opened: Promise<void>;
  private handle!: sqlite3.Database;

  constructor(private readonly path: string) {
    this.opened = this.calling((done) => (this.handle = new sqlite3.Database(path, done)));
  }

  async setUp(): Promise<this> {
    await this.opened;
    this.handle.configure('busyTimeout', BUSY_MS);
    // Changing the journal ignores the busy timeout, and two processes may be making the file at once.
    for (let tries = 1; ; tries++) {
      try {
        await this.calling((done) => this.handle.exec(PRAGMAS, done));
        return this;
      } catch (error) {
        const isBusy = ((error as Error).cause as NodeJS.ErrnoException).code === 'SQLITE_BUSY';
        if (!isBusy || tries === 100) throw await this.close().then(() => error);
        await sleep(20);
      }
    }
  }

  use<T>(work: (session: Session) => Promise<T>): Promise<T> {
    return this.serial(() => work(this.session)).catch(unwrapped);
  }

  close(): Promise<void> {
    return this.use(async () => {
      await Promise.all(
        [...this.statements.values()].map((statement) => this.calling((done) => statement.finalize(done))),
      );
      this.statements.clear();
      await this.calling((done) => this.handle.close(done));
    });
  }

  private async all(text: string, parameters: unknown[]): Promise<unknown[][]> {
    const statement = this.statements.get(text) ?? (await this.prepare(text));
    const rows = await this.calling<object[]>((done) => statement.all(parameters, done));
    // Rows arrive as objects, so a query must not repeat a column's name.
    return rows.map((row) => Object.values(row) as unknown[]);
  }

  private async prepare(text: string): Promise<sqlite3.Statement> {
    let statement: sqlite3.Statement;
    await this.calling((done) => (statement = this.handle.prepare(text, done)));
    if (this.statements.size >= MAX_STATEMENTS) {
      const [oldest, stale] = this.statements.entries().next().value!;
      this.statements.delete(oldest);
      stale.finalize();
    }
    this.statements.set(text, statement!);
    return statement!;
  }

  private calling<T = void>(call: (done: (error: Error | null, result?: T) => void) => unknown): Promise<T> {
    return new Promise((resolve, reject) =>
      call((error, result) => {
        if (!error) return resolve(result!);
        const cause = CAUSES[(error as NodeJS.ErrnoException).code ?? ''] ?? error.message;
        reject(new KnowledgeError(`the knowledge base ${this.path}: ${cause}`, { cause: error }));
      }),
    );
  }
}

/** Opens or makes a file, or `:memory:`. A file gets a second connection, so that no read waits for the disk. */
export async function openSqlite(path: string): Promise<Database> {
  const isFile = path !== ':memory:';
  if (isFile) {
    // Jobs' commands and variables are private, so only the file's owner may read it. If this fails, SQLite says why.
    await mkdir(dirname(path), { recursive: true })
      .then(() => writeFile(path, '', { flag: 'wx', mode: 0o600 }))
      .catch(() => {});
  }
  const writer = await new Connection(path).setUp();
  const reader = isFile ? await new Connection(path).setUp() : writer;
  return {
    name: path,
    dialect: {
      // 64 bits, and as a primary key the row's own id.
      bigint: 'integer',
      nowS: sql<number>`unixepoch('subsec')`,
      jsonElements: 'jsonb_each(?)',
      findCounters: `select name from sqlite_master where name = 'mapek_counters'`,
    },
    read: (work) => reader.use(work),
    snapshot: (work) => reader.use((session) => transact(session, ['begin'], work)),
    write: (work) => writer.use((session) => transact(session, ['begin immediate'], work)),
    async close() {
      for (const connection of new Set([reader, writer])) await connection.close();
    },
  };
}
