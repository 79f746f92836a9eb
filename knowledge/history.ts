import { and, asc, count, desc, eq, gte, lt, max, sql, type SQL } from 'drizzle-orm';
import type { History, NewRun, Run, RunFilter, RunStatus, StoredRun } from '../core/index.js';
import { batchesOf, insertAll } from './bulk.js';
import { counter, increment, setCounter } from './counters.js';
import type { Database, Session } from './database.js';
import { applications, runs } from './schema.js';

/** Reading more than this at once would hold up the event loop. */
const PAGE = 2000;

export function historyIn(database: Database): History {
  return {
    append: async (added) =>
      added.length ? database.write((session) => appendRuns(session, added, database.dialect.jsonElements)) : 0,

    async list({ limit = 100, first = 'newest', after, ...filter } = {}) {
      const [direction, beyond] = first === 'newest' ? [desc, sql`<`] : [asc, sql`>`];
      const found: StoredRun[] = [];
      for (let size = 0; found.length === size && size < limit; after = found.at(-1)) {
        const next = after && sql`(${runs.endedAtS}, ${runs.id}) ${beyond} (${after.endedAtS}, ${after.id})`;
        const order = [direction(runs.endedAtS), direction(runs.id)];
        size = Math.min(limit, size + PAGE);
        found.push(...(await select(database, and(matching(filter), next), order, size - found.length)));
      }
      return found;
    },

    since: async (cursor, limit) => toRuns(await database.read(({ query }) => query(SINCE, [cursor, limit]))),

    async head() {
      const values = new Map((await database.read(({ query }) => query(HEAD, []))) as [string, number][]);
      return { cursor: values.get('run') ?? 0, revision: values.get('revision') ?? 0 };
    },

    applications: (limit = Number.MAX_SAFE_INTEGER, { owner } = {}) =>
      database.read(async ({ db }) => {
        const summary = { name: runs.application, runs: count(), lastEndedAtS: max(runs.endedAtS).mapWith(Number) };
        if (owner === undefined)
          return db
            .select()
            .from(applications)
            .orderBy(desc(applications.lastEndedAtS), asc(applications.name))
            .limit(limit);
        const owned = db.select(summary).from(runs).where(eq(runs.owner, owner)).groupBy(runs.application);
        return owned.orderBy(desc(summary.lastEndedAtS), asc(runs.application)).limit(limit);
      }),

    forget: (filter) =>
      database.write(async (session) => {
        const { db } = session;
        const [{ gone } = { gone: 0 }] = await db.select({ gone: count() }).from(runs).where(matching(filter));
        if (!gone) return 0;
        await db.delete(runs).where(matching(filter));
        await db.delete(applications);
        await summarize(session, 0);
        await increment(session, 'revision');
        return gone;
      }),
  };
}

// These run for every plan or every new run, so they skip the query builder.
const HEAD = 'select name, value from mapek_counters';
const SINCE = `
  select id, key, application, resource, status, owner, ended_at_s, body from mapek_runs where id > ? order by id limit ?`;
const COUNT_NEW = 'select count(*), max(id) from mapek_runs where id > ?';

// One statement for thousands of runs lets the database's thread work while the caller reads the next ones.
const JSON_BATCH = 5000;
const INSERT_ELEMENTS = `
  insert into mapek_runs (id, key, application, resource, status, owner, ended_at_s, body)
  select value->>0, value->>1, value->>2, value->>3, value->>4, value->>5, value->>6, value->7 from`;

/** Ids come from a counter, under the write lock, so that a reader's cursor never skips a run. */
export async function appendRuns(session: Session, offered: readonly NewRun[], jsonElements?: string): Promise<number> {
  const added = await withoutKnownAliases(session, offered, jsonElements);
  const cursor = await counter(session, 'run');
  let id = cursor;
  for (const batch of batchesOf(added, jsonElements ? JSON_BATCH : undefined)) {
    if (jsonElements) {
      const rows = batch.map((run) => {
        const { key, application, resource, status, owner, endedAtS } = run;
        return [++id, key, application, resource, status, owner, endedAtS, toBody(run)];
      });
      const statement = `${INSERT_ELEMENTS} ${jsonElements} where true on conflict (key) do nothing`;
      await session.query(statement, [JSON.stringify(rows)]);
    } else {
      const rows = batch.map((run) => {
        const { key, application, resource, status, owner = null, endedAtS } = run;
        return { id: ++id, key, application, resource, status, owner, endedAtS, body: JSON.stringify(toBody(run)) };
      });
      await insertAll(session, runs, rows, { key: ['key'] });
    }
  }
  const [[stored, last]] = (await session.query(COUNT_NEW, [cursor])) as [[number, number]];
  if (!stored) return 0;
  await setCounter(session, 'run', last);
  await summarize(session, cursor);
  return stored;
}

async function withoutKnownAliases(
  { query }: Session,
  offered: readonly NewRun[],
  jsonElements?: string,
): Promise<readonly NewRun[]> {
  const all: string[] = [];
  for (const { aliases, ownersAlias } of offered) all.push(...(aliases ?? (ownersAlias ? [ownersAlias] : [])));
  const known = new Map<unknown, unknown>();
  for (const aliases of batchesOf(all, jsonElements ? all.length : undefined)) {
    const rows = await (jsonElements
      ? query(`select run.key, run.owner from ${jsonElements} cross join mapek_runs run on run.key = value`, [
          JSON.stringify(aliases),
        ])
      : query(`select key, owner from mapek_runs where key in (${aliases.map(() => '?').join()})`, aliases));
    for (const [key, owner] of rows) known.set(key, owner);
  }
  const isKnown = ({ aliases, ownersAlias, owner }: NewRun): boolean =>
    aliases ? aliases.some((alias) => known.has(alias)) : known.has(ownersAlias) && known.get(ownersAlias) === owner;
  return known.size ? offered.filter((run) => !isKnown(run)) : offered;
}

type RunBody = Omit<Run, 'key' | 'application' | 'resource' | 'status' | 'owner' | 'endedAtS'>;

/** The fields without a column of their own. Naming each is several times quicker than `...rest`. */
function toBody(run: Run): Record<keyof RunBody, unknown> {
  const { version, parameters, runtimeS, peakMemoryGib, peakIsLowerBound, cpuS, waitS, bootS, transferS } = run;
  const { mergeS, maxRuntimeS, cost, jobId, descriptor, estimate, utility } = run;
  return {
    version,
    parameters,
    runtimeS,
    peakMemoryGib,
    peakIsLowerBound,
    cpuS,
    waitS,
    bootS,
    transferS,
    mergeS,
    maxRuntimeS,
    cost,
    jobId,
    descriptor,
    estimate,
    utility,
  };
}

/** Adds the runs after `cursor` to their applications' summaries. */
async function summarize({ query }: Session, cursor: number): Promise<void> {
  // The `|| ''` keeps SQLite from reading the whole history in order of application.
  const statement = `
    insert into mapek_applications (name, runs, last_ended_at_s)
    select application || '', count(*), max(ended_at_s) from mapek_runs where id > ? group by 1
    on conflict (name) do update set
      runs = mapek_applications.runs + excluded.runs,
      last_ended_at_s = case when excluded.last_ended_at_s > mapek_applications.last_ended_at_s
        then excluded.last_ended_at_s else mapek_applications.last_ended_at_s end`;
  await query(statement, [cursor]);
}

function matching({ id, application, resource, status, owner, sinceS, untilS }: RunFilter): SQL | undefined {
  return and(
    id === undefined ? undefined : eq(runs.id, id),
    application === undefined ? undefined : eq(runs.application, application),
    resource === undefined ? undefined : eq(runs.resource, resource),
    status === undefined ? undefined : eq(runs.status, status),
    owner === undefined ? undefined : eq(runs.owner, owner),
    sinceS === undefined ? undefined : gte(runs.endedAtS, sinceS),
    untilS === undefined ? undefined : lt(runs.endedAtS, untilS),
  );
}

type RunRow = [number, string, string, string, RunStatus, string | null, number, string];

async function select(database: Database, where: SQL | undefined, order: SQL[], limit: number): Promise<StoredRun[]> {
  const rows = await database.read(async ({ db }) =>
    db
      .select()
      .from(runs)
      .where(where)
      .orderBy(...order)
      .limit(limit)
      .values(),
  );
  return toRuns(rows);
}

function toRuns(rows: unknown[][]): StoredRun[] {
  return (rows as RunRow[]).map(([id, key, application, resource, status, owner, endedAtS, body]) => {
    const run = { id, key, application, resource, status, endedAtS, ...(JSON.parse(body) as object) } as StoredRun;
    if (owner !== null) run.owner = owner;
    return run;
  });
}
