import { and, desc, eq, type SQL } from 'drizzle-orm';
import type { Documents } from '../core/index.js';
import { insertAll } from './bulk.js';
import type { Database } from './database.js';
import { documents } from './schema.js';

const named = (kind: string, name: string): SQL | undefined => and(eq(documents.kind, kind), eq(documents.name, name));

export function documentsIn(database: Database): Documents {
  return {
    async put(kind, name, body, savedAtS) {
      const row = { kind, name, savedAtS, body: JSON.stringify(body) };
      await database.write((session) =>
        insertAll(session, documents, [row], { key: ['kind', 'name'], update: ['savedAtS', 'body'] }),
      );
    },

    async get(kind, name) {
      const [row] = await database.read(async ({ db }) => db.select().from(documents).where(named(kind, name)));
      return row && (JSON.parse(row.body) as unknown);
    },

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
