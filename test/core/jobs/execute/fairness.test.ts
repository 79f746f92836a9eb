import fc from 'fast-check';
import { seededRandom } from 'mapek/plugin';
import { expect, test } from 'vitest';
import { constantModel } from '../../../support/constant-model.js';
import { jobOf, World } from '../../../support/loop.js';
import { openKnowledge } from 'mapek';

const pool = (totalVcpus, memoryGib) => ({ totalVcpus, vcpus: totalVcpus, memoryGib, pool: 'host' });
const sized = (name, parameters) => ({ application: { name }, resource: { parameters } });
const started = (world) => world.orders.map(({ name }) => name);

async function runFor(world, seconds) {
  const untilS = world.clock.nowS() + seconds;
  await world.run(seconds);
  world.clock.jump(untilS - world.clock.nowS());
}

test("one owner's flood does not go before another's single job", async () => {
  const world = await World.forTest({ backend: { capacity: pool(2), pollS: 60 }, plugins: [constantModel] });
  for (let i = 0; i < 20; i++) await world.submit(sized('flood'), { owner: 'bob' });
  await world.submit(sized('single'), { owner: 'ada' });
  await world.run();
  expect(started(world).indexOf('single')).toBe(2);
});

test('a flood on one replica does not go before a job on another', async () => {
  const world = await World.forTest({ backend: { capacity: pool(1), pollS: 60 }, plugins: [constantModel] });
  const flooded = world.controller;
  for (let i = 0; i < 10; i++) await world.submit(sized('flood'), { owner: 'bob' });
  const replicas = [flooded, await world.start()];
  await world.submit(sized('single'), { owner: 'ada' });
  for (let i = 0; i < 30; i++, world.clock.jump(30)) for (const replica of replicas) await replica.tick();
  expect(started(world).slice(0, 4)).toEqual(['flood', 'flood', 'single', 'flood']);
});

test("a priority orders one owner's jobs", async () => {
  const world = await World.forTest({ backend: { capacity: pool(1), pollS: 60 }, plugins: [constantModel] });
  for (const [name, priority] of [['running'], ['low', -1], ['usual'], ['high', 5]])
    await world.submit(sized(name), { priority });
  await world.run();
  expect(started(world)).toEqual(['running', 'high', 'usual', 'low']);
});

test("a job that waits for its owner's slots holds back no other owner", async () => {
  const script = ({ name }) => ({ runtimeS: name === 'long' ? 9000 : 10 });
  const world = await World.forTest({ backend: { capacity: pool(4), pollS: 60, script }, jobsPerOwner: 1 });
  for (const vcpus of [1, 4]) await world.submit(sized('long', { vcpus }), { owner: 'bob' });
  await runFor(world, 2000);
  await world.submit(sized('other', { vcpus: 3 }), { owner: 'ada' });
  await world.run(100);
  expect(started(world)).toEqual(['long', 'other']);
});

test('of many deferred jobs only a few are planned again, and all start once the deferral is over', async () => {
  let [isDown, checks] = [true, 0];
  const check = () => (checks++, isDown ? { defer: `the licence server is down after ${checks} tries` } : undefined);
  const world = await World.forTest({
    plugins: [constantModel, { name: 'p', analyzers: [{ name: 'licence', check }] }],
  });
  await Promise.all(Array.from({ length: 200 }, (_, i) => world.submit({}, { owner: `user-${i % 50}` })));
  const perPlan = checks / 200;
  checks = 0;
  await world.run(15);
  expect(checks / perPlan).toBe(8);
  isDown = false;
  await world.run(10);
  expect(world.orders).toHaveLength(200);
});

test.each([
  [1, 3, 300],
  [2, 2, 100],
  [2, 3, 100],
  [2, 4, 200],
])(
  "a plan's time includes the wait on a full machine: on %i cores, behind %i jobs, %i s",
  async (cores, jobs, waitS) => {
    const world = await World.forTest({ backend: { capacity: pool(cores), script: () => ({ runtimeS: 100 }) } });
    for (let i = 0; i < 5; i++) await world.finish();
    for (let i = 0; i < jobs; i++) await world.submit();
    const { best } = await world.controller.plan(
      (await world.controller.descriptor((await world.controller.jobs())[0].id)).job,
    );
    expect(best.waitS / waitS).toBeCloseTo(1, 1);
  },
);

const arrival = fc.record({
  owner: fc.constantFrom('ada', 'bob', 'bob', 'cy'),
  vcpus: fc.constantFrom(1, 1, 1, 2, 8),
  memoryGib: fc.constantFrom(1, 4, 4, 30),
  seats: fc.constantFrom(0, 0, 1, 3),
  runtimeS: fc.integer({ min: 30, max: 300 }),
  gapS: fc.integer({ min: 0, max: 90 }),
  fault: fc.constantFrom(
    ...Array(12).fill(undefined),
    'cancel',
    'lost',
    'start',
    'poll',
    'collect',
    'release',
    'restart',
  ),
});

test('whatever the sizes, claims, owners, caps, cancels and faults, every job ends and none is overtaken without bound', async () => {
  const check = ({ parameters: { seats } }) =>
    seats ? { claims: [{ name: 'seats', amount: seats, limit: 3 }] } : undefined;
  const plugins = [constantModel, { name: 'seats', analyzers: [{ name: 'seats', check }] }];
  const script = ({ token, parameters: { seconds, isLost } }) => ({
    runtimeS: seconds,
    status: isLost && token.endsWith('-1') ? 'lost' : undefined,
  });
  const caps = fc.constantFrom({}, { jobsPerOwner: 3 }, { quotas: { coreHours: 3, days: 0.05 } });
  const property = fc.asyncProperty(
    fc.array(arrival, { minLength: 60, maxLength: 60 }),
    caps,
    async (arrivals, options) => {
      const world = new World(
        await openKnowledge(':memory:'),
        { capacity: pool(8, 32), pollS: 60, script },
        { plugins, ...options },
      );
      await world.start();
      // The first job needs all of everything, while the rest keep coming.
      const all = [
        arrivals[0],
        { owner: 'dee', vcpus: 8, memoryGib: 32, seats: 3, runtimeS: 60, gapS: 0 },
        ...arrivals.slice(1),
      ];
      const ids = [];
      for (const { owner, runtimeS, gapS, fault, ...size } of all) {
        const parameters = { ...size, seconds: runtimeS, isLost: fault === 'lost' };
        ids.push(await world.submit({ resource: { parameters, maxRuntimeS: 600 } }, { owner }));
        if (fault === 'cancel') await world.controller.cancel(ids.at(-1));
        else if (fault === 'restart') await world.controller.close().then(() => world.start());
        else if (fault && fault !== 'lost') world.backend.faults.failNext(fault, { when: 'after' });
        await runFor(world, gapS);
      }
      await world.run(10 * 86_400);
      const jobs = await Promise.all(ids.map((id) => world.job(id)));
      const startS = ({ attempts }) => world.backend.attempts.get(attempts[0]?.token)?.startedAtS ?? NaN;
      await world.close();

      expect(jobs.map(({ status }, i) => (all[i].fault === 'cancel' ? 'succeeded' : status))).toEqual(
        ids.map(() => 'succeeded'),
      );
      expect([jobs.every(({ endedAtS }) => endedAtS), world.backend.held.size]).toEqual([true, 0]);
      const overtakers = jobs.slice(2).filter((job) => startS(job) < startS(jobs[1]));
      expect(overtakers.length).toBeLessThanOrEqual(12);
    },
  );
  await fc.assert(property, { numRuns: 3, endOnFailure: true });
});

test("behind other jobs, a plan's time is right on average, and its interval holds the wait's error", async () => {
  const random = seededRandom(1);
  const script = () => ({ runtimeS: 100 * Math.exp(random() - 0.5) });
  const world = await World.forTest({ backend: { capacity: pool(2), script, pollS: 5 } });
  for (let i = 0; i < 20; i++) await world.finish();
  let [promisedS, takenS, held] = [0, 0, 0];
  for (let round = 0; round < 30; round++) {
    for (let i = 0; i < 2 + (round % 5); i++) await world.submit();
    await world.run(60 * random());
    const { timeS } = (await world.controller.plan(jobOf())).best;
    const { submittedAtS, endedAtS } = await world.finish();
    const seconds = endedAtS - submittedAtS;
    [promisedS, takenS] = [promisedS + timeS.p50, takenS + seconds];
    if (timeS.p05 <= seconds && seconds <= timeS.p95) held++;
  }
  expect(promisedS / takenS).toBeCloseTo(1, 0.7);
  expect(held).toBeGreaterThanOrEqual(26);
});

test('a guess at the jobs ahead widens the interval of a wait, and leaves its median to what is seen', async () => {
  const world = await World.forTest({ backend: { capacity: pool(2), script: () => ({ runtimeS: 10 }) } });
  for (let i = 0; i < 5; i++) await world.finish();
  for (let i = 0; i < 6; i++) await world.submit({ application: { name: 'new' } });
  await world.run(5);
  const { waitS, timeS } = (await world.controller.plan(jobOf())).best;
  expect(waitS).toBeCloseTo(25);
  expect(timeS.p95).toBeGreaterThan(600);
});
