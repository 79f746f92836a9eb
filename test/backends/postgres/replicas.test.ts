import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Portal } from '../../support/portal.js';
import { newDatabase, query } from '../../support/postgres.js';

test('three controllers, each paused past its lease in turn, lose no job, run none twice and leak no machine', async () => {
  const knowledge = await newDatabase();
  const portal = new Portal({ knowledge, leaseS: 3 });
  const replicas = await Promise.all([portal.fork(), portal.fork(), portal.fork()]);
  await Promise.all(replicas.map(({ open }) => open()));
  let isServing = true;
  const answers = [0, 0, 0];
  const served = replicas.map(async (replica, i) => {
    for (; isServing; await sleep(50)) if (await portal.ask(replica)) answers[i]++;
  });
  const count = async (rows) => Number((await query(knowledge, `select count(*) from ${rows}`))[0].count);
  const until = (isSo) => expect.poll(isSo, { timeout: 100_000, interval: 100 }).toBe(true);

  for (const [i, { child }] of replicas.entries()) {
    const leases = `mapek_controllers where pid = ${child.pid}`;
    // The first is stopped inside a transaction, where it holds the lock that all writers need.
    const holdsLock = () =>
      count(
        "pg_locks join pg_stat_activity using (pid) where locktype = 'advisory' and granted and state_change < now() - interval '0.3 s'",
      );
    await until(async () => {
      child.kill('SIGSTOP');
      await sleep(i ? 0 : 400);
      const isCaught =
        (await count(`mapek_jobs where lease in (select lease from ${leases})`)) > 0 &&
        (i > 0 || (await holdsLock()) > 0);
      if (!isCaught) child.kill('SIGCONT');
      if (!isCaught) await sleep(60 * Math.random());
      return isCaught;
    });
    await until(async () => (await count(leases)) === 0);
    await sleep(500);
    child.kill('SIGCONT');
    const before = answers[i];
    await until(() => answers[i] > before + 3);
  }
  isServing = false;
  await Promise.all(served);
  for (const { kill } of replicas) await kill();
  await portal.settle();

  expect(portal.log).toContain("this controller's lease ran out");
  const tables = await query(
    knowledge,
    "select query_to_xml('select * from ' || tablename, true, false, '') from pg_tables where schemaname = 'public'",
  );
  expect(JSON.stringify(tables) + portal.log).not.toContain('sesame');
  console.log(`${portal.requests.length} jobs`);
});
