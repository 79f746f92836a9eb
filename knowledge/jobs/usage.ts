import { and, eq, gte, lt, sql, type InferSelectModel, type SQL } from 'drizzle-orm';
import { consumption, USAGE_FIGURES } from '../../core/index.js';
import type { Attempt, JobState, UsageFilter, UsageGroup, UsageRow, UsageTotals } from '../../core/index.js';
import { insertAll } from '../bulk.js';
import type { Session } from '../database.js';
import { dailyUsage, usage } from '../schema.js';

const DAY_S = 86_400;
export const emptyUsage = (): UsageTotals =>
  Object.fromEntries(USAGE_FIGURES.map((key) => [key, 0])) as unknown as UsageTotals;

export function addUsage(total: UsageTotals, more: UsageTotals): UsageTotals {
  for (const key of USAGE_FIGURES) total[key] += more[key];
  return total;
}

/** Records attempts that have just closed, each by itself and in its day's sum. */
export async function recordUsage(session: Session, closed: readonly [JobState, Attempt][]): Promise<void> {
  const rows: InferSelectModel<typeof usage>[] = [];
  const days = new Map<string, InferSelectModel<typeof dailyUsage>>();
  for (const [{ owner }, attempt] of closed) {
    const { order, configuration, closedAtS: atS = 0, handle, cost, end } = attempt;
    if (!handle && !cost) continue;
    const used = consumption(attempt);
    // Without its learnt limit, an attempt that was killed below its request would not have been repeated.
    const wasWasted = end === 'out-of-memory' && (used.gibHours < used.requestedGibHours || !order.memoryGib);
    const figures = { ...used, attempts: 1, savedGibHours: (wasWasted ? 0 : used.requestedGibHours) - used.gibHours };
    const keys = { day: Math.floor(atS / DAY_S), owner, application: order.name, resource: configuration.resource };
    rows.push({ token: order.token, atS, ...keys, ...figures });
    const key = Object.values(keys).join('\0');
    if (days.has(key)) addUsage(days.get(key)!, figures);
    else days.set(key, { ...keys, ...figures });
  }
  await insertAll(session, usage, rows, { key: ['token'] });
  await insertAll(session, dailyUsage, [...days.values()], {
    key: ['day', 'owner', 'application', 'resource'],
    add: [...USAGE_FIGURES],
  });
}

/** Keeps SQLite from reading every period in order of owner. */
const unindexed = (column: unknown): SQL => sql`${column} || ''`;

/** Whole days come from the daily sums, and only the ends of the period from single attempts. */
export async function sumUsage({ db }: Session, filter: UsageFilter, by: readonly UsageGroup[]): Promise<UsageRow[]> {
  const { sinceS = -1e14, untilS = 1e14 } = filter;
  const [firstDay, endDay] = [Math.ceil(sinceS / DAY_S), Math.floor(untilS / DAY_S)];
  const between = (fromS: number, toS: number): [typeof usage, SQL][] =>
    fromS < toS ? [[usage, and(gte(usage.atS, fromS), lt(usage.atS, toS))!]] : [];
  const parts: [typeof usage | typeof dailyUsage, SQL | undefined][] =
    firstDay >= endDay
      ? between(sinceS, untilS)
      : [
          ...between(sinceS, firstDay * DAY_S),
          [dailyUsage, and(gte(dailyUsage.day, firstDay), lt(dailyUsage.day, endDay))],
          ...between(endDay * DAY_S, untilS),
        ];

  const groups = new Map<string, UsageRow>();
  for (const [table, period] of parts) {
    const keys = Object.fromEntries(
      by
        .map((group) => (group === 'month' ? 'day' : group))
        .map((key) => [key, key === 'owner' ? unindexed(table.owner) : table[key]]),
    );
    const sums = Object.fromEntries(
      USAGE_FIGURES.map((key) => [key, sql`coalesce(sum(${table[key]}), 0)`.mapWith(Number).as(key)]),
    );
    const filters = (['owner', 'application', 'resource'] as const).map((key) =>
      filter[key] === undefined ? undefined : eq(table[key], filter[key]),
    );
    const query = db
      .select({ ...keys, ...sums })
      .from(table)
      .where(and(period, ...filters));
    const rows = (await (by.length ? query.groupBy(...Object.values(keys)) : query)) as unknown as UsageRow[];
    for (const row of rows) {
      const date = row.day === undefined ? '' : new Date(Number(row.day) * DAY_S * 1000).toISOString();
      const values = by.map((group) => [
        group,
        group === 'day' || group === 'month' ? date.slice(0, group === 'day' ? 10 : 7) : row[group],
      ]);
      const key = values.map(([, value]) => value).join('\0');
      groups.set(key, addUsage(groups.get(key) ?? { ...(Object.fromEntries(values) as object), ...emptyUsage() }, row));
    }
  }
  return [...groups].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row);
}
