import { setTimeout as sleep } from 'node:timers/promises';
import { createController, openKnowledge } from 'mapek';
import { expect, test } from 'vitest';
import { newDatabase, query, silentFailover } from '../../support/postgres.js';
import { scratch } from '../../support/scratch.js';

test.concurrent(
  'after a silent failover one write fails, and the next uses none of the dead connections',
  async (context) => {
    const relay = await silentFailover(await newDatabase());
    context.onTestFinished(relay.close);
    const knowledge = await openKnowledge(relay.url);
    await Promise.all([1, 2, 3, 4].map(() => knowledge.history.list()));
    relay.failOver();
    await expect(knowledge.documents.put('kind', 'a', {}, 1)).rejects.toThrow('the server stopped answering');
    await knowledge.documents.put('kind', 'a', { n: 2 }, 2);
    await knowledge.close();
  },
);

test.concurrent('a query that is only slow is left to finish', async () => {
  const url = await newDatabase();
  const knowledge = await openKnowledge(url);
  const locked = query(url, 'begin; lock table mapek_documents; select pg_sleep(8); commit');
  await sleep(500);
  await expect(knowledge.documents.put('kind', 'a', {}, 1)).resolves.not.toThrow();
  await Promise.all([locked, knowledge.close()]);
});

test('a job that runs during a silent failover runs once, and its end is stored within one lease', async (context) => {
  const relay = await silentFailover(await newDatabase());
  context.onTestFinished(relay.close);
  const directory = scratch();
  const controller = await createController({ knowledge: relay.url, workspace: directory });
  const application = { name: 'a', command: ['sleep', '1'] };
  const { id } = await controller.submit({ directory, application, resources: [{ name: 'here', backend: 'local' }] });
  relay.failOver();
  const stored = async () => (await query(relay.url, 'select status from mapek_jobs'))[0].status;
  await expect.poll(stored, { timeout: 30_000, interval: 250 }).toBe('succeeded');
  expect((await controller.wait(id)).attempts).toHaveLength(1);
  await controller.close();
});
