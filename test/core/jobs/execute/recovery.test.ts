import { describe, expect, test } from 'vitest';
import { endsOf, gate, jobOf, World } from '../../../support/loop.js';

const always = { times: Infinity };

describe('an acknowledged job survives', () => {
  test('a new controller adopts what runs and what waits, and starts nothing again', async () => {
    const world = await World.forTest({ jobsPerOwner: 1 });
    const ids = [await world.submit(), await world.submit()];
    await world.run(20);
    await world.restart();
    expect(await world.statuses(ids)).toEqual(['running', 'waiting']);
    await world.run();
    expect(await world.statuses(ids)).toEqual(['succeeded', 'succeeded']);
    expect(world.starts).toEqual([1, 1]);
  });

  test('closing leaves jobs running, and tells those who wait', async () => {
    const world = await World.forTest();
    const id = await world.submit();
    const waited = expect(world.controller.wait(id)).rejects.toThrow('closed before the job ended');
    await world.controller.close();
    await waited;
    await world.start();
    await world.run();
    expect(endsOf(await world.controller.wait(id))).toEqual(['succeeded']);
  });

  test("a controller that adopts nothing takes its own jobs back after a failed commit, and no other's", async () => {
    const world = await World.forTest();
    const foreign = await world.submit();
    await world.run(10);
    await world.restart({ adopt: false });
    const own = await world.submit();
    await world.run(50);
    world.faults.failNext('commit', { skip: 2 });
    await world.run();
    expect(world.events.filter(({ type }) => type === 'trouble')).toHaveLength(1);
    expect(await world.statuses([own, foreign])).toEqual(['succeeded', 'running']);
  });

  test('a submission that could not be stored is not acknowledged, and starts nothing', async () => {
    const world = await World.forTest();
    world.faults.failNext('commit', { error: new Error('the disk is full') });
    await expect(world.submit()).rejects.toThrow('the disk is full');
    await world.run();
    expect([await world.controller.jobs(), world.orders]).toEqual([[], []]);
    expect((await world.finish()).status).toBe('succeeded');
  });
});

describe('tokens', () => {
  test('the attempt is stored before the backend hears of it', async () => {
    const world = await World.forTest();
    const start = gate(world, 'start');
    await world.restart();
    const id = await world.submit();
    await start.reached;
    expect((await world.job(id)).attempts).toMatchObject([{ phase: 'starting', token: `mapek-${id}-1` }]);
    start.open();
  });

  test.each(['before', 'after'])('a start that fails %s its effect arrives once', async (when) => {
    const world = await World.forTest();
    world.faults.failNext('start', { when });
    world.faults.failNext('find', { times: 4 });
    expect(endsOf(await world.finish())).toEqual(['succeeded']);
    expect(world.starts).toEqual([1]);
  });
});

describe('polls', () => {
  test('ten that fail keep the last state, mark it stale and back off', async () => {
    const world = await World.forTest({ backend: { script: () => ({ runtimeS: 1000 }) } });
    const id = await world.submit();
    await world.run(5);
    world.faults.failNext('poll', { times: 10, error: new Error('squeue: no route to host') });
    const pausesS = [];
    for (let nextAtS = world.clock.nowS() + 5; pausesS.length < 10; pausesS.push(nextAtS - world.clock.nowS())) {
      world.clock.jump(nextAtS - world.clock.nowS());
      ({ nextAtS } = await world.controller.tick());
    }
    expect(pausesS).toEqual([5, 10, 20, 40, 60, 60, 60, 60, 60, 60]);
    expect(await world.job(id)).toMatchObject({ status: 'running', stale: { reason: 'squeue: no route to host' } });
    await world.run(60);
    expect(await world.job(id)).toMatchObject({ status: 'running', stale: undefined });
  });

  test('one that leaves a job out changes nothing, and an unknown state concerns that job alone', async () => {
    const world = await World.forTest();
    const ids = [await world.submit(), await world.submit(), await world.submit()];
    await world.run(10);
    const { poll } = world.backend;
    world.backend.poll = async (attempts) => {
      const [, strange, ...rest] = await poll(attempts);
      return [{ ...strange, parts: [{ index: 0, status: 'SPECIAL_EXIT' }] }, ...rest];
    };
    await world.restart();
    await world.run(600);
    expect(await world.statuses(ids)).toEqual(['running', 'unknown', 'succeeded']);
    world.backend.poll = poll;
    await world.restart();
    await world.run();
    expect(await world.statuses(ids)).toEqual(['succeeded', 'succeeded', 'succeeded']);
  });

  test('under throttling, 200 jobs share their polls and their back-off, and none fails', async () => {
    const world = await World.forTest({ backend: { script: () => ({ runtimeS: 1000 }) } });
    const throttle = (...methods) => {
      for (const method of methods)
        world.faults.failNext(method, { ...always, error: new Error('RequestLimitExceeded') });
    };
    throttle('start');
    const ids = await Promise.all(Array.from({ length: 200 }, () => world.submit()));
    await world.run(600);
    expect(world.faults.calls('start')).toBeLessThan(150);
    world.faults.clear();
    await world.run(120);
    expect(world.backend.held.size).toBe(200);

    const polls = world.faults.calls('poll');
    throttle('poll', 'release');
    await world.run(1200);
    expect(world.faults.calls('poll') - polls).toBeLessThan(25);
    world.faults.clear();
    throttle('release');
    await world.run(600);
    expect(world.faults.calls('release')).toBeLessThan(150);
    world.faults.clear();
    await world.run();
    expect(new Set((await world.controller.jobs({ limit: 200 })).map((job) => `${endsOf(job)}`))).toEqual(
      new Set(['succeeded']),
    );
    expect([world.starts.length, world.backend.held.size]).toEqual([ids.length, 0]);
  });

  test("one job's failing calls hold up no other", async () => {
    const world = await World.forTest();
    const { start } = world.backend;
    world.backend.start = (order) => (order.name === 'broken' ? Promise.reject(new Error('no')) : start(order));
    await world.restart();
    await world.submit({ application: { name: 'broken' } });
    await world.run(100);
    await world.submit();
    await world.run(0);
    expect(world.starts).toEqual([1]);
  });
});

describe('clean-up', () => {
  test('is stored and tried again, across a restart, and the attempt stays open until it is confirmed', async () => {
    const world = await World.forTest();
    world.backend.faults.failNext('release', { times: 3, error: new Error('termination failed') });
    const id = await world.submit();
    await world.run(62);
    expect(await world.job(id)).toMatchObject({
      stale: { reason: 'termination failed' },
      attempts: [{ phase: 'releasing' }],
    });
    expect([world.backend.held.size, await world.runs()]).toEqual([1, []]);
    await world.restart();
    await world.run();
    expect([(await world.job(id)).status, world.backend.held.size]).toEqual(['succeeded', 0]);
  });

  test('goes on when a cancel that was slow to fail comes back after it', async () => {
    const world = await World.forTest();
    const cancel = gate(world, 'cancel');
    await world.restart();
    const id = await world.submit();
    await world.run(55);
    world.backend.faults.failNext('cancel');
    world.faults.failNext('collect');
    await world.controller.cancel(id);
    world.clock.jump(10);
    const ticked = world.controller.tick();
    await expect.poll(async () => (await world.job(id)).stale, { timeout: 30_000 }).toBeDefined();
    cancel.open();
    await ticked;
    await world.run();
    expect([(await world.job(id)).status, world.backend.held.size]).toEqual(['succeeded', 0]);
  });

  test('a sweep removes the machines of closed attempts only, and reports those it does not know', async () => {
    const world = await World.forTest({
      backend: { script: ({ name }) => ({ runtimeS: name === 'long' ? 9000 : 1 }) },
    });
    await world.finish();
    await world.submit({ application: { name: 'long' } });
    await world.run(10);
    const [closed, live] = world.orders.map(({ token }) => token);
    world.backend.held.add(closed).add('mapek-of-another-database');
    await world.run(400);
    expect([...world.backend.held]).toEqual([live, 'mapek-of-another-database']);
    expect(world.events.findLast(({ type }) => type === 'strays').machines).toMatchObject([
      { token: 'mapek-of-another-database' },
    ]);
  });

  test('rented machines are not kept for more than an hour for outputs that cannot be fetched', async () => {
    const world = await World.forTest({ backend: { rents: true }, spendingCap: 100 });
    world.faults.failNext('collect', always);
    const job = await world.finish({ resource: { parameters: { pricePerHour: 1 } }, retry: { attempts: 1 } });
    expect(job).toMatchObject({ status: 'failed', reason: expect.stringContaining('could not be fetched') });
    expect(world.backend.held.size).toBe(0);
  });
});

describe('leases', () => {
  test("a second controller leaves the first one's jobs alone, and can wait for them and cancel them", async () => {
    const world = await World.forTest();
    const [first, id] = [world.controller, await world.submit()];
    await world.run(10);
    const second = await world.start();
    const waited = second.wait(id);
    await second.cancel(id);
    await world.clock.run(first);
    await second.tick();
    expect((await waited).status).toBe('cancelled');
    expect(world.faults.calls('poll')).toBe(0);
  });

  test('a controller that wakes after its lease ran out writes nothing, and then serves again', async () => {
    const world = await World.forTest();
    const [sleeper, id] = [world.controller, await world.submit()];
    await world.run(10);
    const waited = sleeper.wait(id);
    await world.expire();
    await world.start();
    await world.run();
    const ended = await world.job(id);
    await world.clock.run(sleeper);
    expect([await waited, (await world.runs()).length]).toEqual([ended, 1]);
    const next = await sleeper.submit(jobOf());
    await world.clock.run(sleeper);
    expect((await world.job(next.id)).status).toBe('succeeded');
  });

  test('a machine that a paused controller starts too late is swept away', async () => {
    const world = await World.forTest();
    const start = gate(world, 'start');
    const sleeper = await world.restart();
    const id = await world.submit();
    await start.reached;
    start.remove();
    await world.expire();
    await world.start();
    await world.run();
    start.open();
    // Not a tick of the paused controller: its first tick sweeps too, and that sweep would race with the late start.
    await expect.poll(() => world.backend.held.size).toBe(1);
    world.clock.jump(300);
    await world.run();
    expect(world.backend.held.size).toBe(0);
    await sleeper.tick();
    expect([endsOf(await world.job(id)), world.backend.held.size]).toEqual([['succeeded'], 0]);
  });
});

describe('a clock that jumps', () => {
  test.each([86_400, -86_400])('by %i s delays no retry and changes no runtime', async (seconds) => {
    const world = await World.forTest();
    const id = await world.submit();
    world.faults.failNext('release');
    await world.run(62);
    world.clock.jump(seconds);
    await world.run(10);
    expect(await world.job(id)).toMatchObject({ status: 'succeeded', runtimeS: 60 });
    expect(await world.runs()).toMatchObject([{ runtimeS: 60 }]);
  });

  test('on the cluster teaches no negative runtime', async () => {
    const world = await World.forTest({ backend: { script: () => ({ runtimeS: -3540 }) } });
    expect([(await world.finish()).status, await world.runs()]).toEqual(['succeeded', []]);
  });
});
