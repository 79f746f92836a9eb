import { and, asc, count, desc, eq, gt, gte, lt, max, sql, type SQL } from 'drizzle-orm';
import type { History, NewRun, Run, RunFilter, RunStatus, StoredRun } from '../core/index.js';
import { batchesOf, insertAll } from './bulk.js';
import { counter, increment, setCounter } from './counters.js';
import type { Database, Session } from './database.js';
import { applications, counters, runs } from './schema.js';

/** Reading more than this at once would hold up the event loop. */
const PAGE = 2000;

export function historyIn(database: Database): History {
  return {
    append: async (added) => (added.length ? database.write((session) => appendRuns(session, added)) : 0),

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

    since: (cursor, limit) => select(database, gt(runs.id, cursor), [asc(runs.id)], limit),

    async head() {
      const values = new Map((await database.read(({ query }) => query(HEAD, []))) as [string, number][]);
      return { cursor: values.get('run') ?? 0, revision: values.get('revision') ?? 0 };
    },

    applications: (limit = Number.MAX_SAFE_INTEGER) =>
      database.read(async ({ db }) =>
        db.select().from(applications).orderBy(desc(applications.lastEndedAtS), asc(applications.name)).limit(limit),
      ),

    forget: (filter) =>
      database.write(async (session) => {
        const { db } = session;
        const [{ gone } = { gone: 0 }] = await db.select({ gone: count() }).from(runs).where(matching(filter));
        if (!gone) return 0;
        await db.delete(runs).where(matching(filter));
        await db.delete(applications);
        await summarise(session, 0);
        await increment(session, 'revision');
        return gone;
      }),
  };
}

// Asked before every plan, so it skips the query builder.
const HEAD = `select ${counters.name.name}, ${counters.value.name} from mapek_counters`;

/** Ids come from a counter, under the write lock, so that a reader's cursor never skips a run. */
export async function appendRuns(session: Session, offered: readonly NewRun[]): Promise<number> {
  const added = await withoutKnownAliases(session, offered);
  const cursor = await counter(session, 'run');
  let id = cursor;
  for (const batch of batchesOf(added)) {
    const rows = batch.map((run) => {
      const { key, application, resource, status, owner = null, endedAtS } = run;
      return { id: ++id, key, application, resource, status, owner, endedAtS, body: serializeBody(run) };
    });
    await insertAll(session, runs, rows, { key: ['key'] });
  }
  const [stored] = await session.db
    .select({ count: count(), last: max(runs.id) })
    .from(runs)
    .where(gt(runs.id, cursor));
  if (!stored?.last) return 0;
  await setCounter(session, 'run', stored.last);
  await summarise(session, cursor);
  return stored.count;
}

async function withoutKnownAliases(session: Session, offered: readonly NewRun[]): Promise<readonly NewRun[]> {
  const known = new Set<unknown>();
  for (const aliases of batchesOf(offered.flatMap((run) => run.aliases ?? []))) {
    const rows = await session.query(
      `select key from mapek_runs where key in (${aliases.map(() => '?').join()})`,
      aliases,
    );
    for (const [key] of rows) known.add(key);
  }
  return known.size ? offered.filter(({ aliases }) => !aliases?.some((alias) => known.has(alias))) : offered;
}

type Body = Omit<Run, 'key' | 'application' | 'resource' | 'status' | 'owner' | 'endedAtS'>;

/** What has no column of its own. Naming each field is several times quicker than `...rest`. */
function serializeBody(run: Run): string {
  const { version, parameters, runtimeS, peakMemoryGib, peakIsLowerBound, cpuS, waitS, bootS, transferS } = run;
  const { cost, jobId, descriptor, estimate, utility } = run;
  const body = {
    version,
    parameters,
    runtimeS,
    peakMemoryGib,
    peakIsLowerBound,
    cpuS,
    waitS,
    bootS,
    transferS,
    cost,
    jobId,
    descriptor,
    estimate,
    utility,
  };
  return JSON.stringify(body satisfies Record<keyof Body, unknown>);
}

/** Adds the runs after `cursor` to their applications' summaries. */
async function summarise({ db }: Session, cursor: number): Promise<void> {
  // The `|| ''` keeps SQLite from reading the whole history in order of application.
  await db.run(sql`
    insert into ${applications} (name, runs, last_ended_at_s)
    select application || '', count(*), max(ended_at_s) from ${runs} where id > ${cursor} group by 1
    on conflict (name) do update set
      runs = ${applications.runs} + excluded.runs,
      last_ended_at_s = case when excluded.last_ended_at_s > ${applications.lastEndedAtS}
        then excluded.last_ended_at_s else ${applications.lastEndedAtS} end`);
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

type Row = [number, string, string, string, RunStatus, string | null, number, string];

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
  return (rows as Row[]).map(([id, key, application, resource, status, owner, endedAtS, body]) => {
    const run = { id, key, application, resource, status, endedAtS, ...(JSON.parse(body) as object) } as StoredRun;
    if (owner !== null) run.owner = owner;
    return run;
  });
}
