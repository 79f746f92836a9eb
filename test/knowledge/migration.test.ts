import { join } from 'node:path';
import { promisify } from 'node:util';
import sqlite3 from 'sqlite3';
import { onTestFinished, test } from 'vitest';
import { expectFormat1ToMigrate } from '../support/format-1.js';
import { scratch } from '../support/scratch.js';

test('a SQLite base of format 1 opens whole, and its live jobs go on', async () => {
  const file = join(scratch(), 'knowledge.db');
  const database = new sqlite3.Database(file);
  onTestFinished(() => database.close());
  await expectFormat1ToMigrate(file, promisify(database.run.bind(database)));
});
