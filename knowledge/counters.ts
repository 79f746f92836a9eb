import type { Session } from './database.js';

// Every commit uses the counters, so they skip the query builder.

/** The format's `version`, the last `run` id, `lease` and `change`, and the history's `revision`. */
type CounterName = 'version' | 'run' | 'lease' | 'revision' | 'change';

export async function counter({ query }: Session, name: CounterName): Promise<number> {
  return Number((await query('select value from mapek_counters where name = ?', [name]))[0]?.[0] ?? 0);
}

const upsert = (value: string): string =>
  `insert into mapek_counters (name, value) values (?, ?) on conflict (name) do update set value = ${value} returning value`;

export async function setCounter({ query }: Session, name: CounterName, value: number): Promise<void> {
  await query(upsert('excluded.value'), [name, value]);
}

/** Returns the new value. */
export async function increment({ query }: Session, name: CounterName, by = 1): Promise<number> {
  return Number((await query(upsert('mapek_counters.value + excluded.value'), [name, by]))[0]![0]);
}
