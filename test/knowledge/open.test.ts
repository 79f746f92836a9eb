import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { createController, KnowledgeError, openKnowledge } from 'mapek';
import { expect, test } from 'vitest';
import { openSqlite } from '../../knowledge/sqlite.js';
import { World } from '../support/loop.js';
import { scratch } from '../support/scratch.js';

/** A closed knowledge base with a few ended jobs. */
async function used() {
  const path = join(scratch(), 'knowledge.db');
  const world = new World(await openKnowledge(path));
  await world.start();
  await world.finish();
  await world.close();
  return path;
}

async function write(path, statement) {
  const database = await openSqlite(path);
  return database.write(({ query }) => query(statement, [])).finally(() => database.close());
}

test("commits wait for the disk, and the file is its owner's alone", async () => {
  const path = await used();
  expect(await write(path, 'pragma synchronous')).toEqual([[2]]);
  expect(statSync(path).mode & 0o077).toBe(0);
});

test.each([
  ['is something else', () => Buffer.from('name,runtime\n'.repeat(100))],
  ['was cut short', (bytes) => bytes.subarray(0, bytes.length / 2)],
  ['has pages overwritten', (bytes) => bytes.fill(0xff, 4096, bytes.length / 2)],
])('a file that %s is reported as damaged, and left as it is', async (_, spoil) => {
  const knowledge = await used();
  const spoilt = spoil(readFileSync(knowledge));
  writeFileSync(knowledge, spoilt);
  const error = await createController({ knowledge }).catch((error) => error);
  expect(error).toBeInstanceOf(KnowledgeError);
  expect(error.message).toMatch(/knowledge\.db: the \w+ is damaged/);
  expect(readFileSync(knowledge).equals(spoilt)).toBe(true);
});

test('damage that shows only when a job is written acknowledges nothing, and starts nothing', async () => {
  const path = await used();
  const [[page]] = await write(path, "select rootpage from sqlite_master where name = 'mapek_assignments'");
  writeFileSync(path, readFileSync(path).fill(0xff, (page - 1) * 4096, page * 4096));
  const world = new World(await openKnowledge(path));
  await world.start();
  await expect(world.submit()).rejects.toThrow('the database is damaged; restore it from a backup');
  expect([await world.controller.jobs({ live: true }), world.orders]).toEqual([[], []]);
  await world.close();
});

test('a format from a newer mapek is refused', async () => {
  const path = await used();
  await write(path, "update mapek_counters set value = 99 where name = 'version'");
  await expect(openKnowledge(path)).rejects.toThrow('has format 99, from a newer mapek');
});

test('a place where no file can be made is named', async () => {
  const folder = scratch({ file: '' });
  await expect(openKnowledge(join(folder, 'file/k.db'))).rejects.toThrow('file/k.db: the file cannot be opened');
  expect(readdirSync(folder)).toEqual(['file']);
});

test.each([
  'postgres://user:open/sesame@127.0.0.1/db',
  'postgres://127.0.0.1:1/sesame@127.0.0.1/db',
  'postgres://127.0.0.1:1#sesame@127.0.0.1/db',
  'postgres:/user:sesame@127.0.0.1/db',
  'jdbc:postgresql://127.0.0.1/db?password=sesame',
  'mysql://user:sesame@127.0.0.1/db',
])('%s is refused without being shown', async (url) => {
  const error = await openKnowledge(url).catch((error) => error);
  expect(error.message).toContain('postgres://');
  expect(inspect(error, { depth: 9 })).not.toContain('sesame');
});
