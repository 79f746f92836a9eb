import { QuotaError } from 'mapek';
import { describe, expect, test } from 'vitest';
import { constantModel } from '../../../support/constant-model.js';
import { scratchController } from '../../../support/controller.js';
import { endsOf, World } from '../../../support/loop.js';

const DAY_S = 86_400;
const never = () => new Promise(() => {});
const odd = { application: { name: 'odd' } };

/** A world whose backend's `method` is `fault` for the application `odd`. It has a real timer, as a hung call needs. */
async function worldWith(method, fault, options = {}) {
  const world = await World.forTest({ backend: { pollS: 60 }, plugins: [constantModel] });
  const real = world.backend[method];
  world.backend[method] = (first, ...rest) =>
    (first.order ?? first).name === 'odd' ? fault(real, first) : real(first, ...rest);
  await world.restart(options);
  return world;
}
const failing = async () => Promise.reject(new Error('disk error'));

describe('no job is stuck for ever', () => {
  test('collecting that cannot succeed fails the job, and leaves its files on the backend', async () => {
    const world = await worldWith('collect', failing);
    const kept = [];
    const { release } = world.backend;
    world.backend.release = (order, handle, { keepFiles }) => (kept.push(keepFiles), release(order, handle));
    await world.restart();
    const job = await world.finish(odd);
    expect([job.status, job.reason, kept]).toEqual(['failed', 'the outputs could not be fetched: disk error', [true]]);
  });

  test('a release that cannot succeed ends the job after a day', async () => {
    const world = await worldWith('release', failing);
    const id = await world.submit(odd);
    await world.run(2 * DAY_S);
    expect(await world.statuses([id])).toEqual(['succeeded']);
  });

  test.each(['start', 'cancel', 'collect', 'release'])('cancel ends a job whose %s always fails', async (method) => {
    const world = await worldWith(method, failing);
    world.backend.find = async ({ name }) => (name === 'odd' ? failing() : undefined);
    world.backend.poll = ((poll) => (all) => (method === 'cancel' ? failing() : poll(all)))(world.backend.poll);
    await world.restart();
    const id = await world.submit(odd);
    await world.run(200);
    await world.controller.cancel(id);
    await world.run(2 * 3600);
    expect(await world.statuses([id])).toEqual([method === 'release' ? 'succeeded' : 'cancelled']);
  });

  test('starts that hang are marked stale, hold up no other job, and can be cancelled', async () => {
    const world = await worldWith('start', never, { timer: true });
    const hung = await Promise.all(Array.from({ length: 8 }, () => world.submit(odd)));
    const sound = await world.submit();
    const after = (seconds, id) =>
      expect.poll(async () => (world.clock.jump(seconds), void world.controller.tick(), world.job(id)), {
        timeout: 30_000,
      });
    await after(100, sound).toMatchObject({ status: 'succeeded' });
    expect((await world.job(hung[0])).stale.reason).toBe('the backend "fake" has not answered start() in 5 min');
    await world.controller.cancel(hung[0]);
    await after(1000, hung[0]).toMatchObject({ status: 'cancelled' });
  });

  test('a handle that cannot be stored fails only its own job', async () => {
    const world = await worldWith('start', async (real, order) => (await real(order), { id: 1n }));
    const ids = [await world.submit(odd), await world.submit()];
    await world.run();
    expect([await world.statuses(ids), world.backend.held.size]).toEqual([['failed', 'succeeded'], 0]);
    expect((await world.job(ids[0])).reason).toContain('the backend "fake" gave a handle that is not JSON');
  });

  test('a malformed report marks only its own job as stale', async () => {
    const world = await World.forTest();
    const { poll } = world.backend;
    world.backend.poll = async (all) =>
      (await poll(all)).map((report, i) => (all[i].order.name === 'odd' ? { token: report.token } : report));
    await world.restart();
    const ids = [await world.submit(odd), await world.submit()];
    await world.run(100);
    expect(await world.job(ids[0])).toMatchObject({ stale: { reason: expect.stringContaining('malformed report') } });
    expect((await world.job(ids[1])).status).toBe('succeeded');
  });

  test('an analyzer that keeps throwing fails an accepted job after an hour', async () => {
    let isBroken = false;
    const check = () => (isBroken ? JSON.parse('{') : { defer: 'not yet' });
    const world = await World.forTest({ plugins: [{ name: 'p', analyzers: [{ name: 'licence', check }] }] });
    const id = await world.submit();
    isBroken = true;
    await world.run(3000);
    expect(await world.statuses([id])).toEqual(['waiting']);
    await world.run(1000);
    expect(await world.job(id)).toMatchObject({
      status: 'failed',
      reason: expect.stringContaining('the analyzer "licence" failed'),
    });
  });
});

test("a queued job's reason is the scheduler's", async () => {
  const world = await World.forTest();
  const { poll } = world.backend;
  let reason = 'Priority';
  world.backend.poll = async (all) =>
    reason
      ? all.map(({ order: { token } }) => ({ token, parts: [{ index: 0, status: 'queued', reason }] }))
      : poll(all);
  await world.restart();
  const id = await world.submit();
  await world.run(10);
  expect(await world.job(id)).toMatchObject({ status: 'queued', reason: 'Priority' });
  reason = undefined;
  await world.run(10);
  expect(await world.job(id)).toMatchObject({ status: 'running' });
  expect((await world.job(id)).reason).toBeUndefined();
});

test.each([false, true])('a job waits out a submit limit, however long (rented: %s)', async (rents) => {
  let isFull = true;
  const script = () => {
    if (isFull) throw new QuotaError('MaxSubmitJobs');
    return {};
  };
  const world = await World.forTest({ backend: { script, rents, pollS: 60 }, spendingCap: 100 });
  const id = await world.submit({ resource: { parameters: { pricePerHour: 1 } } });
  await world.run(6 * 3600);
  expect((await world.job(id)).reason).toContain('MaxSubmitJobs');
  isFull = false;
  await world.run();
  expect(endsOf(await world.job(id)).at(-1)).toBe('succeeded');
});

test('accepted jobs wait for a rolling cap, on the clock of the controller', async () => {
  const backend = { rents: true, pollS: 900, script: () => ({ runtimeS: 3 * 3600 }) };
  const world = await World.forTest({ backend, spendingCap: { cost: 10, days: 1 } });
  const resource = { maxRuntimeS: 4 * 3600, parameters: { pricePerHour: 1 } };
  const ids = [];
  for (let i = 0; i < 4; i++) ids.push(await world.submit({ resource }));
  await world.run(DAY_S / 2);
  expect(await world.statuses(ids)).toEqual(['succeeded', 'succeeded', 'waiting', 'waiting']);
  expect((await world.job(ids[2])).reason).toMatch(
    /spending cap are free: of 10, 6 are used .* more frees up at 2027-01-1/,
  );
  await world.run();
  expect(await world.statuses(ids)).toEqual(ids.map(() => 'succeeded'));
});

test("one owner's submit limit does not hold up another's start", async () => {
  const script = ({ owner }) => {
    if (owner === 'ada') throw new QuotaError('MaxSubmitJobs');
    return {};
  };
  const world = await World.forTest({ backend: { script }, plugins: [constantModel] });
  await Promise.all(Array.from({ length: 40 }, () => world.submit({}, { owner: 'ada' })));
  await world.run(200);
  const id = await world.submit({}, { owner: 'bob' });
  await world.run(100);
  expect(await world.statuses([id])).toEqual(['succeeded']);
});

test('a cancel during a repeated start waits for its answer, and leaves no machine', async () => {
  const world = await World.forTest();
  world.faults.failNext('start');
  const id = await world.submit();
  await world.controller.tick();
  let open;
  const [{ start }, opened] = [world.backend, new Promise((resolve) => (open = resolve))];
  const reached = new Promise(
    (arrive) => (world.backend.start = async (order) => (arrive(), await opened, start(order))),
  );
  await world.restart();
  const running = world.run();
  await reached;
  await world.controller.cancel(id);
  await world.job(id);
  open();
  await running;
  expect([await world.statuses([id]), world.backend.held.size]).toEqual([['cancelled'], 0]);
});

test('claims of one name that add up past their limit are refused', async () => {
  const analyzers = ['a', 'b'].map((name) => ({
    name,
    check: () => ({ claims: [{ name: 'seats', amount: 2, limit: 3 }] }),
  }));
  const world = await World.forTest({ plugins: [{ name: 'p', analyzers }] });
  await expect(world.submit()).rejects.toThrow('needs more than the 3 seats');
});

test('jobs whose backend has left the config can be cancelled', async () => {
  const world = await World.forTest({ backend: { script: () => ({ runtimeS: 1e6 }) }, jobsPerOwner: 1 });
  const ids = [await world.submit(), await world.submit()];
  await world.run(10);
  await world.controller.close();
  const { jobs, history, documents } = world.knowledge;
  const plugins = [{ name: 'store', knowledge: async () => ({ jobs, history, documents, close: async () => {} }) }];
  const controller = await scratchController({ clock: world.clock, timer: false, plugins });
  const statuses = async () => (
    await world.clock.run(controller),
    Promise.all(ids.map(async (id) => (await controller.job(id)).status))
  );
  for (const id of ids) await controller.cancel(id);
  expect(await statuses()).toEqual(['running', 'cancelled']);
  world.clock.jump(3600);
  expect(await statuses()).toEqual(['cancelled', 'cancelled']);
});
