import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { createController } from 'mapek';
import { expect, onTestFinished, test } from 'vitest';
import { nap, served } from '../../support/served.js';

const PATIENTLY = { timeout: 20_000 };
const shouting = async (client, content = 'a') => ({
  application: 'shout',
  files: { texts: await client.file('a.txt', content) },
});
const changesIn = ({ events }) => events.filter(({ type }) => type === 'changed');

test('jobs are searched and counted by name, application, owner and date', async () => {
  const { ada, bob, operator } = await served();
  await Promise.all([
    ada.run({ application: 'nap', name: 'Wing 100%' }),
    ada.run(await shouting(ada)),
    bob.run({ application: 'nap' }),
  ]);
  const cases = {
    '': 3,
    'name=wing': 1,
    'name=%25': 1,
    'application=nap': 2,
    'owner=ada': 2,
    'untilS=1000': 0,
    'sinceS=1000': 3,
  };
  for (const [query, count] of Object.entries(cases)) {
    expect((await operator.get(`/v1/jobs?${query}`)).body.jobs, query).toHaveLength(count);
    expect((await operator.get(`/v1/jobs/totals?${query}`)).body, query).toMatchObject({
      jobs: count,
      byStatus: { succeeded: count },
    });
  }
});

test("usage is the caller's own, and a name that looks like a formula stays text in its CSV", async () => {
  const { ada, operator, catalogue, controller } = await served();
  await ada.run({ application: 'nap', values: { seconds: 0.1 } });
  await controller.wait((await catalogue.as('=cmd()').submit({ application: 'nap' })).id);
  const { coreHours } = await controller.usage({ owner: 'ada' });
  expect((await ada.get('/v1/usage?owner=%3Dcmd()&by=owner,application')).body).toMatchObject({
    coreHours,
    groups: [{ owner: 'ada', application: 'nap' }],
  });
  expect((await operator.get('/v1/usage/export?by=owner')).body).toMatch(
    /^owner,attempts,coreHours.*\n"?'=cmd\(\)"?,1,.*\nada,1,/s,
  );
  expect((await ada.get('/v1/usage?by=ownre')).body.error).toContain('did you mean "owner"');
});

test("a disk quota counts uploads and the jobs' files together, and removing a job frees its share", async () => {
  const { ada, bob } = await served({ quotas: { diskGib: 100_000 / 2 ** 30 } });
  const request = await shouting(ada, 'a'.repeat(60_000));
  const refusal = { status: 413, body: { error: expect.stringContaining('disk quota') } };
  expect(await ada.upload('b'.repeat(60_000))).toMatchObject(refusal);
  expect((await bob.upload('b'.repeat(60_000))).status).toBe(201);

  const submit = (key) => ada.post('/v1/jobs', request, { 'idempotency-key': key });
  const { id } = (await submit('first')).body;
  await ada.get(`/v1/jobs/${id}?waitS=50`);
  const [{ used }] = (await ada.get('/v1/quotas')).body.quotas;
  expect(used * 2 ** 30).toBeGreaterThan(120_000);
  expect(await submit('second')).toMatchObject(refusal);
  expect((await submit('first')).body.id).toBe(id);

  expect((await bob.send(`/v1/jobs/${id}`, { method: 'DELETE' })).status).toBe(404);
  expect((await ada.send(`/v1/jobs/${id}`, { method: 'DELETE' })).status).toBe(200);
  expect((await submit('second')).status).toBe(201);
});

test("only an operator erases an owner, and that takes the owner's uploads too", async () => {
  const { ada, bob, operator, folder } = await served();
  for (const client of [ada, bob]) await client.run(await shouting(client));
  const erase = (client) => client.send('/v1/owners/ada', { method: 'DELETE' });
  expect((await erase(ada)).status).toBe(403);
  expect((await erase(operator)).body).toEqual({ jobs: 1, runs: 1 });
  expect((await operator.get('/v1/jobs')).body.jobs).toMatchObject([{ owner: 'bob' }]);
  expect(readdirSync(join(folder, 'uploads'))).toHaveLength(1);
  expect((await ada.run(await shouting(ada))).status).toBe('succeeded');
});

test('a stream resumes after its Last-Event-ID, and has the changes that another replica makes', async () => {
  const { ada, bob, folder } = await served();
  const before = await ada.watch();
  const seen = await ada.run({ application: 'nap' });
  await expect.poll(() => changesIn(before).at(-1), PATIENTLY).toMatchObject({ jobId: seen.id, status: 'succeeded' });
  const { cursor } = changesIn(before).at(-1);
  expect(before.lastId()).toBe(`${cursor}`);

  const missed = await ada.run({ application: 'nap' });
  await bob.run({ application: 'nap' });
  const resumed = await ada.watch('/v1/events', { 'last-event-id': `${cursor}` });
  const replica = await createController({ knowledge: join(folder, 'knowledge.db') });
  onTestFinished(() => replica.close());
  const elsewhere = await replica.submit(
    { ...nap.job, application: { name: 'other', command: ['true'] } },
    { owner: 'ada' },
  );
  const endings = () => changesIn(resumed).flatMap(({ jobId, status }) => (status === 'succeeded' ? jobId : []));
  await expect.poll(endings, PATIENTLY).toEqual([missed.id, elsewhere.id]);

  const { changes } = (await ada.get(`/v1/changes?after=${cursor}`)).body;
  expect(changesIn(resumed)).toMatchObject(changes);
  expect((await ada.get('/v1/events', { 'last-event-id': 'x' })).status).toBe(400);
});

test("a removed job's uploads expire as usual", async () => {
  const { ada, catalogue, folder } = await served({ uploads: { keepS: 2 } });
  const { id } = await ada.run(await shouting(ada));
  await ada.send(`/v1/jobs/${id}`, { method: 'DELETE' });
  await expect.poll(() => catalogue.sweep().then(() => readdirSync(join(folder, 'uploads'))), PATIENTLY).toEqual([]);
});
