import { inspect } from 'node:util';
import { createController, openKnowledge } from 'mapek';
import { storeSuite } from 'mapek/testing';
import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { mapek } from '../../support/cli.js';
import { expectFormat1ToMigrate } from '../../support/format-1.js';
import { jobOf, World } from '../../support/loop.js';
import { newDatabase, query, SERVER } from '../../support/postgres.js';
import { scratch } from '../../support/scratch.js';

describe('PostgreSQL', () => {
  for (const { name, run } of storeSuite({ location: newDatabase, open: openKnowledge })) test(name, run);
});

test('a base of format 1 opens whole, and its live jobs go on', async () => {
  const url = await newDatabase();
  const client = new pg.Client(url);
  await client.connect();
  onTestFinished(() => client.end());
  await expectFormat1ToMigrate(url, (text, values) => client.query(text, values));
});

test('a history moves from SQLite to PostgreSQL and back, and plans alike on both', async () => {
  const job = jobOf({
    resource: { backend: undefined, parameters: { nodes: { min: 1, max: 8 } } },
    application: { command: undefined },
    expectedRuns: 1,
  });
  const [cwd, url] = [scratch({ 'job.json': job }), await newDatabase()];
  const first = await createController({ knowledge: `${cwd}/first.db` });
  const recordOf = (_, i) => ({
    job,
    configuration: { resource: 'site', parameters: { nodes: 1 + (i % 8) } },
    runtimeS: 100 + 1000 / (1 + (i % 8)) + (i % 7) / 3,
    endedAtS: 1.7e9 + i / 4,
    owner: i % 2 ? "né 数's" : undefined,
  });
  await first.record(Array.from({ length: 2500 }, recordOf));
  await first.close();

  const run = async (line, knowledge) =>
    (await mapek([...line.split(' '), '--json', '--knowledge', knowledge], { cwd })).json;
  await run('history export out.jsonl', 'first.db');
  expect(await run('history import out.jsonl', url)).toMatchObject({ imported: 2500 });
  expect(await run('history import out.jsonl', url)).toMatchObject({ imported: 0 });
  await run('history export back.jsonl', url);
  await run('history import back.jsonl', 'last.db');
  expect(await run('history export', 'last.db')).toEqual(await run('history export', 'first.db'));
  expect((await run('plan job.json', url)).ranked).toEqual((await run('plan job.json', 'first.db')).ranked);
});

test('jobs go on after the server has dropped every connection', async () => {
  const url = await newDatabase();
  const world = new World(await openKnowledge(url));
  onTestFinished(() => world.close());
  await world.start();
  const id = await world.submit();
  await world.run(10);
  await query(
    url,
    'select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()',
  );
  await world.run();
  expect([(await world.job(id)).status, world.starts]).toEqual(['succeeded', [1]]);
});

test('a commit waits for the disk, though the server would not by default', async () => {
  const url = await newDatabase();
  const knowledge = await openKnowledge(url);
  await query(url, "alter table mapek_documents add waits text default current_setting('synchronous_commit')");
  await knowledge.documents.put('kind', 'name', {}, 1);
  await knowledge.close();
  expect(await query(url, 'select waits from mapek_documents')).toEqual([{ waits: 'on' }]);
});

test.each([
  ['a wrong password', 'postgres://postgres:sesame@127.0.0.1:15432/postgres', 'password authentication failed'],
  [
    'a password in the query',
    'postgres://127.0.0.1:15432/postgres?user=postgres&password=sesame',
    'authentication failed',
  ],
  ['a missing database', `${SERVER}/nowhere`, 'postgres://127.0.0.1:15432/nowhere: database "nowhere" does not exist'],
  ['a port where nothing listens', 'postgres://postgres:sesame@127.0.0.1:15433/postgres', 'ECONNREFUSED'],
])('%s is named, and the password is not', async (_, url, cause) => {
  const shown = inspect(await openKnowledge(url).catch((error) => error), { depth: 9 });
  const { code, stdout, stderr } = await mapek(['doctor', '--knowledge', url], { cwd: scratch() });
  expect(code).toBe(1);
  for (const text of [shown, stdout + stderr]) {
    expect(text).toContain(cause);
    expect(text).not.toContain('sesame');
  }
});
