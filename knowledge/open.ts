import type { Knowledge } from '../core/index.js';
import { InputError } from '../descriptors/index.js';
import type { Database } from './database.js';
import { documentsIn } from './documents.js';
import { historyIn } from './history.js';
import { jobStoreIn } from './jobs/store.js';
import { isUrl } from './location.js';
import { migrate } from './migrations.js';
import { openPostgres } from './postgres.js';
import { openSqlite } from './sqlite.js';

/** Opens a SQLite file, `:memory:` or a `postgres://` URL, and brings it to the current format. */
export async function openKnowledge(location: string): Promise<Knowledge> {
  const database = await connect(location);
  try {
    await migrate(database);
  } catch (error) {
    await database.close();
    throw error;
  }
  return {
    history: historyIn(database),
    jobs: jobStoreIn(database),
    documents: documentsIn(database),
    close: () => database.close(),
  };
}

async function connect(location: string): Promise<Database> {
  if (!isUrl(location)) return openSqlite(location);
  if (/^postgres(ql)?:/i.test(location)) return openPostgres(location);
  throw new InputError(`a knowledge base is a file or a postgres:// URL, not ${/^[\w+]*/.exec(location)![0]}:`);
}
