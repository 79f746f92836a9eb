import { eq } from 'drizzle-orm';
import { insertAll } from './bulk.js';
import type { Session } from './database.js';
import { counters } from './schema.js';

type Name = 'version' | 'run' | 'lease' | 'revision' | 'change';

export async function counter({ db }: Session, name: Name): Promise<number> {
  const [row] = await db.select({ value: counters.value }).from(counters).where(eq(counters.name, name));
  return row?.value ?? 0;
}

export function setCounter(session: Session, name: Name, value: number): Promise<void> {
  return insertAll(session, counters, [{ name, value }], { key: ['name'], update: ['value'] });
}

export async function increment(session: Session, name: Name): Promise<number> {
  const value = (await counter(session, name)) + 1;
  await setCounter(session, name, value);
  return value;
}
