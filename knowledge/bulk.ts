import { getTableColumns, getTableName, type InferSelectModel, type Table } from 'drizzle-orm';
import type { Session } from './database.js';

const ROWS_PER_STATEMENT = 500;

/** The `on conflict` clause: for a row whose `key` is taken, `update` some columns, `add` to others, or change none. */
interface Conflict<Row> {
  key: (keyof Row & string)[];
  update?: (keyof Row & string)[];
  add?: (keyof Row & string)[];
}

export function* batchesOf<T>(items: readonly T[], size = ROWS_PER_STATEMENT): Generator<T[]> {
  for (let i = 0; i < items.length; i += size) yield items.slice(i, i + size);
}

/** Inserts many rows at once. drizzle's builder takes longer for each value than the database does for a row. */
export async function insertAll<T extends Table>(
  { query }: Session,
  table: T,
  rows: readonly InferSelectModel<T>[],
  { key, update = [], add = [] }: Conflict<InferSelectModel<T>>,
): Promise<void> {
  if (!rows.length) return;
  const columns = getTableColumns(table);
  const fields = Object.keys(columns);
  const named = (field: string): string => `"${columns[field]!.name}"`;
  const head = `insert into "${getTableName(table)}" (${fields.map(named).join()}) values `;
  const changes = [
    ...update.map(named).map((column) => `${column} = excluded.${column}`),
    ...add.map(named).map((column) => `${column} = "${getTableName(table)}".${column} + excluded.${column}`),
  ].join();
  const tail = ` on conflict (${key.map(named).join()}) do ${changes ? `update set ${changes}` : 'nothing'}`;
  const row = `(${fields.map(() => '?').join()})`;
  for (const batch of batchesOf(rows as readonly Record<string, unknown>[])) {
    const values = [];
    for (const each of batch) for (const field of fields) values.push(each[field]);
    await query(head + Array(batch.length).fill(row).join() + tail, values);
  }
}
