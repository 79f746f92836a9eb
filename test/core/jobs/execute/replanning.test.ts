import { NoCapacityError, RefusedError } from 'mapek';
import { describe, expect, test } from 'vitest';
import { endsOf, jobOf, World } from '../../../support/loop.js';

const scripted = (script, options = {}) => World.forTest({ backend: { script }, ...options });
const priced = (pricePerHour, more = {}) => ({ parameters: { pricePerHour, ...more } });
const twoSites = {
  utility: 'cost',
  resources: [
    { name: 'cheap', backend: 'fake', ...priced(1) },
    { name: 'dear', backend: 'fake', ...priced(50) },
  ],
};
const sitesOf = ({ attempts }) => attempts.map(({ configuration }) => configuration.resource);

/** Enough runs for the controller to ask for tight limits. */
function teach(world, changes, measures) {
  const record = { job: jobOf(changes), configuration: { resource: 'site' }, ...measures };
  return world.controller.record(Array.from({ length: 12 }, () => record));
}

describe('what ran out', () => {
  test('a timeout is planned again with at least twice the time, and both runs are learnt', async () => {
    let runtimeS = 0;
    const world = await scripted(({ timeLimitS }) => ({ runtimeS: (runtimeS ||= 1.5 * timeLimitS) }));
    await teach(world, {}, { runtimeS: 100 });
    const job = await world.finish();
    expect(endsOf(job)).toEqual(['timeout', 'succeeded']);
    const [first, second] = job.attempts;
    expect(second.timeLimitS).toBeGreaterThanOrEqual(2 * first.timeLimitS);
    expect((await world.runs()).slice(12)).toMatchObject([
      { key: first.token, status: 'timeout', runtimeS: first.timeLimitS },
      { key: second.token, status: 'succeeded', runtimeS },
    ]);
  });

  test('a job that is sixty times as long as its history succeeds on its last try', async () => {
    const world = await scripted(() => ({ runtimeS: 6000 }));
    await teach(world, {}, { runtimeS: 100 });
    expect(endsOf(await world.finish())).toEqual(['timeout', 'timeout', 'succeeded']);
  });

  test('a memory kill moves to a configuration with more memory', async () => {
    const world = await scripted(() => ({ peakMemoryGib: 6 }));
    const parameters = { memoryGib: { values: [4, 16] }, pricePerHour: { formula: 'memoryGib' } };
    const job = await world.finish({ utility: 'cost', resource: { parameters } });
    expect(job.attempts).toMatchObject([
      { memoryGib: 4, end: 'out-of-memory' },
      { memoryGib: 16, end: 'succeeded' },
    ]);
  });

  test.each([
    [{ maxRuntimeS: 100 }, /ran out of time at .*no longer time limit/s],
    [{ parameters: { memoryGib: 2 } }, /ran out of memory at 2 GiB.*no higher memory limit/s],
  ])('with no more to be had on %j, the job fails at once and says why', async (resource, reason) => {
    const world = await scripted(() => ({ runtimeS: 500, peakMemoryGib: 6 }));
    const job = await world.finish({ resource });
    expect(job).toMatchObject({ status: 'failed', reason: expect.stringMatching(reason), attempts: [{}] });
  });

  test('a job with a resumeCommand goes on from its kept folder, and is learnt as one run', async () => {
    const world = await scripted(({ resumes }) => ({ runtimeS: resumes ? 50 : 150 }));
    const job = await world.finish({
      application: { resumeCommand: ['solve', '--resume'] },
      resource: { maxRuntimeS: 100 },
    });
    expect(job.status).toBe('succeeded');
    const [first, second] = world.orders;
    expect(first).toMatchObject({ keepsWork: true, parts: [{ command: ['solve'] }] });
    expect(second).toMatchObject({ resumes: { folder: first.folder }, parts: [{ command: ['solve', '--resume'] }] });
    expect((await world.runs()).at(-1)).toMatchObject({ status: 'succeeded', runtimeS: 150 });
  });

  test('a job that resumes gets its further stints even when the whole is known to outlast the limit', async () => {
    const world = await scripted(({ token }) => ({ runtimeS: token.endsWith('-4') ? 50 : 1000 }));
    const changes = {
      application: { resumeCommand: ['resume'] },
      resource: { maxRuntimeS: 100 },
      retry: { attempts: 4 },
    };
    for (let i = 0; i < 4; i++) {
      expect(endsOf(await world.finish(changes))).toEqual(['timeout', 'timeout', 'timeout', 'succeeded']);
    }
  });
});

describe('no room', () => {
  const fullAt = (name) => (order) => {
    if (!name || order.resource.name === name) throw new NoCapacityError('InsufficientInstanceCapacity');
    return {};
  };

  test('moves on to the next candidate, at no cost and with nothing learnt', async () => {
    const world = await scripted(fullAt('cheap'));
    const job = await world.finish(twoSites);
    expect([sitesOf(job), endsOf(job)]).toEqual([
      ['cheap', 'dear'],
      ['no-capacity', 'succeeded'],
    ]);
    expect([job.attempts[0].cost, (await world.runs()).length]).toEqual([0, 1]);
  });

  test('anywhere ends the job after ten tries, with growing pauses', async () => {
    const world = await scripted(fullAt());
    const job = await world.finish();
    expect(job).toMatchObject({ status: 'failed', reason: 'InsufficientInstanceCapacity, after 10 attempts' });
    expect(job.endedAtS - job.submittedAtS).toBeGreaterThan(3600);
  });

  test('never moves a job off the tags that it requires', async () => {
    const world = await scripted(fullAt('cheap'));
    const resources = [{ ...twoSites.resources[0], tags: ['on-premises'] }, twoSites.resources[1]];
    const job = await world.finish({ resources, requires: ['on-premises'] });
    expect(new Set(sitesOf(job))).toEqual(new Set(['cheap']));
  });

  test('too long a wait gives up the place in the queue', async () => {
    const world = await scripted(({ resource }) => ({ waitS: resource.name === 'cheap' ? 9000 : 0 }));
    const job = await world.finish({ ...twoSites, maxWaitS: 600 });
    expect([sitesOf(job), endsOf(job)]).toEqual([
      ['cheap', 'dear'],
      ['waited-too-long', 'succeeded'],
    ]);
    expect(job.endedAtS - job.submittedAtS).toBeLessThan(700);
  });

  test('a job keeps its place where there is nowhere else to go', async () => {
    const world = await scripted(() => ({ waitS: 900 }));
    expect(endsOf(await world.finish({ maxWaitS: 60 }))).toEqual(['succeeded']);
  });

  test('a job that began to run while it had no controller is not taken for one that waited too long', async () => {
    const world = await scripted(() => ({ waitS: 100, runtimeS: 1000 }));
    const id = await world.submit({ ...twoSites, maxWaitS: 600 });
    await world.run(10);
    await world.kill();
    world.clock.jump(900);
    await world.start();
    await world.run();
    expect(endsOf(await world.job(id))).toEqual(['succeeded']);
  });
});

describe('retries', () => {
  test.each([
    [{ exitCode: 3 }, undefined, 'exit code 3', 1],
    [{ exitCode: 3 }, { onFailure: true }, 'exit code 3, after 3 attempts', 3],
    [{ status: 'lost' }, undefined, 'lost with its machine, after 3 attempts', 3],
    [{ status: 'lost' }, { attempts: 5 }, 'lost with its machine, after 5 attempts', 5],
  ])('%j with %j ends as "%s"', async (script, retry, reason, attempts) => {
    const world = await scripted(() => script);
    expect(await world.finish({ retry })).toMatchObject({ status: 'failed', reason });
    expect(world.orders).toHaveLength(attempts);
  });

  test('an order that the backend turns down is not sent again', async () => {
    const world = await World.forTest();
    world.faults.failNext('start', { error: new RefusedError('invalid partition') });
    const job = await world.finish({ retry: { onFailure: true } });
    expect([job.reason, endsOf(job)]).toEqual(['invalid partition', ['refused']]);
  });

  test('the budget counts all attempts', async () => {
    const world = await scripted(() => ({ status: 'lost', runtimeS: 1440 }));
    const job = await world.finish({ resource: priced(10), budget: 10, retry: { attempts: 50 } });
    expect(job.attempts.map(({ timeLimitS }) => timeLimitS)).toEqual([3600, 2160, 720]);
    expect(job).toMatchObject({ status: 'failed', cost: 10, reason: expect.stringContaining('10 is spent') });
  });
});

describe('what is learnt', () => {
  test('past runs keep the price that they paid, when it changes and when their machine type is withdrawn', async () => {
    let pricePerHour = 6;
    const world = await World.forTest({ backend: { capacity: async () => ({ pricePerHour }) } });
    const id = await world.submit();
    pricePerHour = 12;
    await world.run();
    await world.finish();
    await world.finish({ resource: { name: 'successor' } });
    expect((await world.job(id)).cost).toBeCloseTo(0.1);
    expect((await world.runs()).map(({ parameters, cost }) => [parameters.pricePerHour, cost])).toEqual([
      [6, 0.1],
      [12, 0.2],
      [12, 0.2],
    ]);
  });

  test.each(['waitS', 'bootS', 'transferS'])('%s is learnt for each resource, and decides a plan', async (overhead) => {
    const world = await scripted(({ resource }) => ({ [overhead]: resource.name === 'cheap' ? 600 : 20 }));
    const changes = { ...twoSites, utility: 'time', expectedRuns: 1 };
    for (const resource of ['cheap', 'dear', 'cheap', 'dear'])
      await world.finish(changes, { configuration: { resource } });
    // An application that has never run meets the same queues.
    for (const name of ['solver', 'new']) {
      const { ranked } = await world.controller.plan(jobOf({ ...changes, application: { name } }));
      const added = ranked.map(({ configuration, timeS, runtimeS }) => [
        configuration.resource,
        Math.round(timeS.p50 - runtimeS.p50),
      ]);
      expect(added).toEqual([
        ['dear', 20],
        ['cheap', 600],
      ]);
    }
  });
});
