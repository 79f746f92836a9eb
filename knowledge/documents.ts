import { and, desc, eq, type SQL } from 'drizzle-orm';
import type { Documents } from '../core/index.js';
import { insertAll } from './bulk.js';
import type { Database, Session } from './database.js';
import { documents } from './schema.js';

const named = (kind: string, name: string): SQL | undefined => and(eq(documents.kind, kind), eq(documents.name, name));

async function put(session: Session, kind: string, name: string, body: unknown, savedAtS: number): Promise<void> {
  const row = { kind, name, savedAtS, body: JSON.stringify(body) };
  await insertAll(session, documents, [row], { key: ['kind', 'name'], update: ['savedAtS', 'body'] });
}

async function get({ db }: Session, kind: string, name: string): Promise<unknown> {
  const [row] = await db.select().from(documents).where(named(kind, name));
  return row && (JSON.parse(row.body) as unknown);
}

export function documentsIn(database: Database): Documents {
  return {
    put: (...document) => database.write((session) => put(session, ...document)),

    update: (kind, name, change, savedAtS) =>
      database.write(async (session) => {
        const body = change(await get(session, kind, name));
        await put(session, kind, name, body, savedAtS);
        return body;
      }),

    get: (kind, name) => database.read((session) => get(session, kind, name)),

    list: (kind, limit = Number.MAX_SAFE_INTEGER) =>
      database.read(async ({ db }) =>
        db
          .select({ name: documents.name, savedAtS: documents.savedAtS })
          .from(documents)
          .where(eq(documents.kind, kind))
          .orderBy(desc(documents.savedAtS), desc(documents.name))
          .limit(limit),
      ),

    remove: (kind, name) =>
      database.write(async ({ db }) => {
        const gone = await db.delete(documents).where(named(kind, name)).returning({ name: documents.name });
        return gone.length > 0;
      }),
  };
}
