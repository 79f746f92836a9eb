import { Faults } from 'mapek/testing';
import { describe, expect, test } from 'vitest';
import { gate, World } from '../../../support/loop.js';

describe('cancelling', () => {
  test('ends a job whose start is under way', async () => {
    const world = await World.forTest();
    const start = gate(world, 'start');
    await world.restart();
    const id = await world.submit();
    await start.reached;
    await world.controller.cancel(id);
    start.open();
    await world.run(30);
    expect([(await world.job(id)).status, world.backend.held.size, await world.runs()]).toEqual(['cancelled', 0, []]);
  });

  test('never starts a job that was waiting for its turn at the backend', async () => {
    const world = await World.forTest();
    const start = gate(world, 'start');
    await world.restart();
    const ids = await Promise.all(Array.from({ length: 9 }, () => world.submit()));
    await world.controller.cancel(ids[8]);
    start.open();
    await world.run();
    expect([(await world.job(ids[8])).status, world.orders.length]).toEqual(['cancelled', 8]);
  });

  test('never starts a job that was cancelled while it had no controller', async () => {
    const world = await World.forTest({ jobsPerOwner: 1 });
    const [, id] = [await world.submit(), await world.submit()];
    await (await world.restart({ adopt: false })).cancel(id);
    await world.restart({ jobsPerOwner: 2 });
    await world.run();
    expect(await world.job(id)).toMatchObject({ status: 'cancelled', attempts: [] });
  });

  test('works from a controller that only watches, for a start that never arrived', async () => {
    const world = await World.forTest();
    world.faults.failNext('start');
    const id = await world.submit();
    await world.restart({ adopt: 'watch' });
    await world.run();
    await world.controller.cancel(id);
    await world.run();
    expect([(await world.job(id)).status, world.orders]).toEqual(['cancelled', []]);
  });

  test('is tried again until the backend hears it, by the next controller too', async () => {
    const world = await World.forTest({ backend: { script: () => ({ runtimeS: 9000 }) } });
    const id = await world.submit();
    await world.run(10);
    world.faults.failNext('cancel', { times: Infinity });
    await world.controller.cancel(id);
    await world.run(100);
    await world.kill();
    const faults = new Faults();
    faults.failNext('cancel', { times: 2 });
    await world.start({}, faults);
    await world.run(100);
    expect((await world.job(id)).status).toBe('cancelled');
  });
});
