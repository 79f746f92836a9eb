import { KeyConflictError, NoCapacityError, UnknownJobError } from 'mapek';
import { describe, expect, test } from 'vitest';
import { jobOf, World } from '../../../support/loop.js';

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, i) => make(i)));
const seats = (limit) => ({
  name: 'seats',
  analyzers: [
    {
      name: 'seats',
      check: ({ parameters }) => ({ claims: [{ name: 'seats', amount: parameters.vcpus ?? 1, limit }] }),
    },
  ],
});

/** A world that notes the most attempts that ever held a machine at once. */
async function watched(options, backend = {}) {
  const script = () => ((world.most = Math.max(world.most ?? 0, world.backend.held.size + 1)), {});
  const world = await World.forTest({ ...options, backend: { script, ...backend } });
  return world;
}

/** Ticks several controllers together until all jobs have ended. */
async function runAll(world, controllers) {
  for (let i = 0; i < 500 && (await controllers[0].jobs({ live: true })).length; i++) {
    await Promise.all(controllers.map((controller) => controller.tick()));
    world.clock.jump(30);
  }
  return (await controllers[0].jobs()).map(({ status }) => status);
}

describe('claims', () => {
  test('jobs wait for seats in order of arrival, and hold them across a restart', async () => {
    const world = await watched({ plugins: [seats(3)] });
    const ids = await times(10, () => world.submit());
    expect(await world.job(ids[3])).toMatchObject({ status: 'waiting', reason: 'not enough seats are free' });
    await world.run(70);
    await world.restart();
    await world.run();
    expect(world.orders.map(({ token }) => token)).toEqual(ids.map((id) => `mapek-${id}-1`));
    expect(world.most).toBe(3);
  });

  test('three controllers never hold more seats than there are', async () => {
    const world = await watched({ plugins: [seats(4)] });
    const controllers = [world.controller, await world.start(), await world.start()];
    await times(15, (i) => controllers[i % 3].submit(jobOf()));
    expect(await runAll(world, controllers)).toEqual(Array(15).fill('succeeded'));
    expect(world.most).toBe(4);
  });

  test('a stream of small jobs does not starve a large one', async () => {
    const world = await World.forTest({ plugins: [seats(4)] });
    await world.submit();
    const large = await world.submit({ resource: { parameters: { vcpus: 4 } } });
    for (let i = 0; i < 8; i++) await Promise.all([await world.run(30), world.submit()]);
    expect((await world.job(large)).status).toBe('succeeded');
  });

  test('jobs that are submitted together do not all count on the same free cores', async () => {
    const capacity = async ({ name }) => ({ totalVcpus: 64, freeVcpus: name === 'small' ? 16 : 32 });
    const world = await World.forTest({ backend: { capacity } });
    const resources = ['small', 'large'].map((name) => ({ name, backend: 'fake', parameters: { vcpus: 8 } }));
    await times(6, () => world.submit({ resources, utility: 'time' }));
    await world.run(0);
    expect(world.orders.filter(({ resource }) => resource.name === 'small')).toHaveLength(2);
  });

  test("an owner's jobs in flight are capped, and other owners go ahead", async () => {
    const world = await World.forTest({ jobsPerOwner: 2 });
    const ids = await times(4, (i) => world.submit({}, { owner: i < 3 ? 'ann' : 'bob' }));
    await world.run(10);
    expect(await world.statuses(ids)).toEqual(['running', 'running', 'waiting', 'running']);
    await world.controller.cancel(ids[0]);
    await world.run(10);
    expect(await world.statuses(ids)).toEqual(['cancelled', 'running', 'running', 'running']);
  });
});

describe('the spending cap', () => {
  const rented = { resource: { parameters: { pricePerHour: 1, billingUnitS: 3600 }, maxRuntimeS: 1800 } };

  test('nothing is rented without one, or without a price', async () => {
    const world = await World.forTest({ backend: { rents: true } });
    await expect(world.submit(rented)).rejects.toThrow('nothing is rented until the operator sets a spendingCap');
    await world.restart({ spendingCap: 10 });
    await expect(world.submit()).rejects.toThrow('needs a pricePerHour');
    expect(world.orders).toEqual([]);
  });

  test('holds across jobs, controllers and restarts', async () => {
    const world = await World.forTest({ backend: { rents: true }, spendingCap: 5 });
    const controllers = [world.controller, await world.start()];
    await times(8, (i) => controllers[i % 2].submit(jobOf(rented)));
    expect((await runAll(world, controllers)).sort()).toEqual([
      ...Array(3).fill('failed'),
      ...Array(5).fill('succeeded'),
    ]);
    const jobs = await world.controller.jobs();
    expect(jobs.reduce((sum, { cost = 0 }) => sum + cost, 0)).toBe(5);
    await world.restart();
    await expect(world.submit(rented)).rejects.toThrow('left of the spending cap');
  });

  test('stops a job that would run for ever before it is passed', async () => {
    const world = await World.forTest({
      backend: { rents: true, pollS: 600, script: () => ({ runtimeS: 1e9 }) },
      spendingCap: 5,
    });
    const job = await world.finish({ resource: { parameters: { pricePerHour: 1 } } });
    expect(job.status).toBe('failed');
    expect(job.cost).toBeGreaterThan(4);
    expect(job.cost).toBeLessThanOrEqual(5);
  });

  test('counts the machines of a start that failed half way, for as long as they could not be ended', async () => {
    const world = await World.forTest({ backend: { rents: true }, spendingCap: 5 });
    world.faults.failNext('start', { when: 'after', error: new NoCapacityError('2 of 4 machines started') });
    world.faults.failNext('release', { times: 3 });
    const job = await world.finish(rented);
    expect(job.attempts).toMatchObject([
      { end: 'no-capacity', cost: 1 },
      { end: 'succeeded', cost: 1 },
    ]);
    expect(world.backend.held.size).toBe(0);
  });
});

describe('owners and keys', () => {
  test('a key gives the same job: at once, from another controller and after its end', async () => {
    const world = await World.forTest();
    const controllers = [world.controller, await world.start()];
    const ids = await times(6, async (i) => (await controllers[i % 2].submit(jobOf(), { key: 'k' })).id);
    await runAll(world, controllers);
    expect(new Set([...ids, await world.submit({}, { key: 'k' })]).size).toBe(1);
    expect(world.starts).toEqual([1]);
  });

  test("a key is its owner's, and cannot be used for a different job", async () => {
    const world = await World.forTest();
    const ann = await world.submit({}, { key: 'k', owner: 'ann' });
    expect(await world.submit({}, { key: 'k', owner: 'bob' })).not.toBe(ann);
    await expect(world.submit({ budget: 5 }, { key: 'k', owner: 'ann' })).rejects.toThrow(KeyConflictError);
    expect(await world.controller.jobs({ owner: 'ann' })).toMatchObject([{ id: ann, key: 'k' }]);
    await world.run();
    expect((await world.runs()).map(({ owner }) => owner).sort()).toEqual(['ann', 'bob']);
  });

  test('an id that was never issued is an error of its own kind', async () => {
    const { controller } = await World.forTest();
    for (const call of ['wait', 'cancel', 'logs']) await expect(controller[call]('x')).rejects.toThrow(UnknownJobError);
  });
});

describe('after', () => {
  const script = ({ name }) => ({ exitCode: name === 'bad' ? 1 : 0, runtimeS: name === 'long' ? 300 : 60 });

  test('a job starts when all before it have succeeded, across a restart', async () => {
    const world = await World.forTest({ backend: { script } });
    const after = [await world.submit(), await world.submit({ application: { name: 'long' } })];
    const id = await world.submit({}, { after });
    await world.run(100);
    await world.restart();
    await world.run(100);
    expect((await world.job(id)).status).toBe('waiting');
    await world.run();
    expect((await world.job(id)).status).toBe('succeeded');
  });

  test("a job follows another controller's", async () => {
    const world = await World.forTest();
    const [first, id] = [world.controller, await world.submit()];
    const second = await world.start();
    await world.submit({}, { after: [id] });
    expect(await runAll(world, [first, second])).toEqual(['succeeded', 'succeeded']);
  });

  test('a failure ends the whole chain behind it, and nothing of that is started', async () => {
    const world = await World.forTest({ backend: { script } });
    const bad = await world.submit({ application: { name: 'bad' } });
    const next = await world.submit({}, { after: [bad] });
    const last = await world.finish({}, { after: [next] });
    expect(last).toMatchObject({ status: 'failed', reason: `it comes after job ${next}, which failed` });
    expect(world.orders).toHaveLength(1);
  });

  test('an unknown job is refused', async () => {
    const world = await World.forTest();
    await expect(world.submit({}, { after: ['x'] })).rejects.toThrow('after: there is no job "x"');
  });
});
