import { readFileSync } from 'node:fs';
import { createController } from 'mapek';
import { fakeBackend, SimulatedClock } from 'mapek/testing';
import { expect } from 'vitest';

// A dump of a base that version 0.1.0 wrote: an ended job and a running study on rented machines, a job that comes
// after the study, and a recorded run.
const { schema, tables } = JSON.parse(readFileSync(new URL('../knowledge/fixtures/format-1.json', import.meta.url)));

/** Loads the dump through `query(sql, parameters)`, opens `location`, and checks that all of it is there and goes on. */
export async function expectFormat1ToMigrate(location, query) {
  for (const statement of schema) await query(statement, []);
  for (const [table, rows] of Object.entries(tables)) {
    for (const row of rows) {
      const values = Object.values(row);
      await query(`insert into ${table} (${Object.keys(row)}) values (${values.map((_, i) => `$${i + 1}`)})`, values);
    }
  }
  const clock = new SimulatedClock(1_800_005_000);
  const backend = fakeBackend({ clock, rents: true, pollS: 600 });
  const { poll } = backend;
  const lost = ({ order }) => ({
    token: order.token,
    parts: order.parts.map(({ index }) => ({ index, status: 'lost' })),
  });
  backend.poll = async (all) => [
    ...all.filter(({ order }) => !backend.attempts.has(order.token)).map(lost),
    ...(await poll(all)),
  ];
  const open = (spendingCap) =>
    createController({
      knowledge: location,
      clock,
      timer: false,
      spendingCap,
      plugins: [{ name: 'fake', backends: [backend] }],
    });

  // The ended job's cost of 2 and the study's claim of 14 still count.
  const controller = await open(20);
  const [ended] = await controller.jobs({ name: 'first s', status: 'succeeded' });
  const { job } = await controller.descriptor(ended.id);
  const extra = await controller.submit(job);
  expect(extra.reason).toContain('of 20, 2 are used and 14 reserved');
  await controller.cancel(extra.id);

  expect(ended).toMatchObject({ owner: 'ada', key: 'one', runtimeS: 3600, cost: 2 });
  expect(await controller.usage({ owner: 'ada' })).toMatchObject({ attempts: 1, coreHours: 4, gibHours: 8, cost: 2 });
  expect(await controller.totals({ application: 'solver', owner: 'ada' })).toMatchObject({ jobs: 1, coreHours: 4 });
  const record = (owner) =>
    controller.record([{ job, configuration: { resource: 'cloud' }, runtimeS: 5, owner, key: 'recorded' }]);
  expect([await record('ada'), await record('bob')]).toEqual([0, 1]);

  // The study's files are no longer on this disk, so its retry can only have the list that was stored.
  await clock.run(controller);
  expect((await controller.jobs({ owner: 'bob' })).map(({ status }) => status)).toEqual(['succeeded', 'succeeded']);
  expect([...backend.attempts.values()][0].order.parts.map(({ command }) => command[1])).toEqual(['a', 'b']);
  await controller.close();
}
