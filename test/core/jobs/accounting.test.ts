import { existsSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { createController, DiskQuotaError, UnknownJobError } from 'mapek';
import { describe, expect, test } from 'vitest';
import { constantModel } from '../../support/constant-model.js';
import { finished, nodeJob, scratchController } from '../../support/controller.js';
import { jobOf, World } from '../../support/loop.js';
import { scratch } from '../../support/scratch.js';

const hourly = (options) =>
  World.forTest({ backend: { script: () => ({ runtimeS: 3600, peakMemoryGib: 1 }), pollS: 600 }, ...options });
const sized = (parameters, name = 'solver') => ({ application: { name }, resource: { maxRuntimeS: 7200, parameters } });
const shell = (script, more) => nodeJob('', { command: ['sh', '-c', script], ...more });

test('usage counts every attempt, and can be filtered and grouped', async () => {
  const world = await hourly();
  const size = { vcpus: 4, memoryGib: 8, gpus: 2, pricePerHour: 3 };
  await world.finish(sized(size), { owner: 'ada' });
  const sinceS = world.clock.nowS() + 1;
  world.clock.jump(40 * 86_400);
  await world.finish(sized({ vcpus: 1 }, 'mesher'), { owner: 'ada' });
  await world.finish(sized({ vcpus: 2 }, 'mesher'), { owner: 'bob' });
  const { controller } = world;
  expect(await controller.usage({ owner: 'ada' })).toMatchObject({
    attempts: 2,
    coreHours: 5,
    gibHours: 8,
    gpuHours: 2,
    cost: 3,
  });
  expect((await controller.usage({ sinceS })).coreHours).toBe(3);
  expect((await controller.usage({ by: ['month', 'application'] })).groups).toMatchObject([
    { month: '2027-01', application: 'solver', coreHours: 4 },
    { month: '2027-02', application: 'mesher', coreHours: 3 },
  ]);
  expect(await controller.totals({ application: 'mesher', name: 'ESH' })).toMatchObject({ jobs: 2, coreHours: 3 });
  expect(await controller.jobs({ untilS: sinceS })).toMatchObject([{ application: 'solver' }]);
});

test('usage shows what learnt limits saved against the requests', async () => {
  const world = await hourly();
  for (let i = 0; i < 12; i++) await world.finish(sized({ memoryGib: 16 }));
  const { gibHours, requestedGibHours, savedGibHours } = await world.controller.usage();
  expect([requestedGibHours, savedGibHours > 50]).toEqual([12 * 16, true]);
  expect(savedGibHours).toBeCloseTo(requestedGibHours - gibHours);
});

describe('a quota', () => {
  test('is never passed by 50 jobs that come at once through two replicas, and frees up', async () => {
    const quotas = (owner) => (owner === 'bob' ? { coreHours: 10, days: 1 } : undefined);
    const world = await hourly({ quotas, plugins: [constantModel] });
    const replicas = [world.controller, await world.start()];
    await Promise.all(
      Array.from({ length: 50 }, (_, i) => replicas[i % 2].submit(jobOf(sized({ vcpus: 1 })), { owner: 'bob' })),
    );
    const runHours = async (hours) => {
      for (let i = 0; i < hours; i++, world.clock.jump(3600)) for (const replica of replicas) await replica.tick();
    };
    await runHours(20);
    const { coreHours } = await world.controller.usage({ owner: 'bob' });
    expect(coreHours).toBe(9);
    expect(await world.controller.quotas('bob')).toMatchObject([
      { measure: 'coreHours', limit: 10, used: 9, freesAtS: expect.any(Number) },
    ]);
    const [{ reason }] = await world.controller.jobs({ status: 'waiting' });
    expect(reason).toContain('core-hours under the quota of bob for 24 h are free: of 10');
    expect((await replicas[0].submit(jobOf(), { owner: 'ada' })).status).toBe('queued');
    await runHours(20);
    expect((await world.controller.usage({ owner: 'bob' })).coreHours).toBe(18);
  });

  test.each([{}, { retry: { attempts: 1 } }])('that rolls lets a job start on what is left, with %j', async (more) => {
    const world = await hourly({ quotas: [1000, 2000].map((coreHours) => ({ coreHours, days: 30 })) });
    await world.finish(sized({ vcpus: 600 }, 'wide'));
    expect((await world.finish({ resource: { parameters: { vcpus: 32 } }, ...more })).status).toBe('succeeded');
  });

  test('reserves all the cores of an exclusive node, however few the job asks for', async () => {
    const script = () => ({ runtimeS: 3600, allocatedCores: 32 });
    const backend = { script, pollS: 600, capacity: { exclusiveVcpus: 32 } };
    const world = await World.forTest({ backend, quotas: { coreHours: 70, days: 30 } });
    for (let i = 0; i < 5; i++) await world.submit({ resource: { maxRuntimeS: 3600, parameters: { vcpus: 1 } } });
    await world.run(4 * 3600);
    expect(await world.controller.quotas('')).toMatchObject([{ used: 64, reserved: 0 }]);
  });

  test('counts an attempt that was lost before its runtime was measured', async () => {
    const world = await World.forTest({ backend: { script: () => ({ runtimeS: 3600 }), pollS: 600 } });
    const id = await world.submit();
    await world.run(1900);
    await world.controller.cancel(id);
    await world.run();
    expect((await world.controller.usage()).coreHours).toBeCloseTo(2400 / 3600);
  });

  test('that never frees up cuts the time limit, and then refuses with the figure', async () => {
    const world = await hourly({ quotas: { cost: 3, resource: 'site' } });
    expect((await world.finish(sized({ pricePerHour: 2 }))).attempts).toMatchObject([{ timeLimitS: 5400, cost: 2 }]);
    await expect(world.submit(sized({ pricePerHour: 2 }))).rejects.toThrow(
      'costs more than the 1 left of the quota on site',
    );
  });

  test('of disk also holds back the jobs that were accepted before it was full', async () => {
    const controller = await scratchController({ quotas: { diskGib: 1 / 1024 }, jobsPerOwner: 1 });
    const [first, second] = [
      await controller.submit(shell('sleep 0.3; head -c 2M /dev/zero')),
      await controller.submit(shell('true')),
    ];
    await controller.wait(first.id);
    await expect
      .poll(async () => (await controller.job(second.id)).reason, { timeout: 30_000 })
      .toContain('of the disk quota');
  });

  test('of disk counts outputs and logs, until the job is removed', async () => {
    const controller = await scratchController({ quotas: { diskGib: 1 / 1024 } });
    const { id } = await finished(controller, shell('head -c 600k /dev/zero | tee out', { outputs: ['out'] }));
    await expect(controller.submit(shell('true'))).rejects.toThrow(DiskQuotaError);
    await controller.remove(id);
    expect((await finished(controller, shell('true'))).status).toBe('succeeded');
  });
});

describe('retention', () => {
  test('remove deletes an ended job and its files, and keeps its run and its usage', async () => {
    const workspace = scratch();
    const controller = await scratchController({ workspace });
    const { id } = await controller.submit(shell('sleep 0.2; echo hello'));
    await expect(controller.remove(id)).rejects.toThrow('cancel it');
    await controller.wait(id);
    await controller.remove(id);
    await expect(controller.logs(id)).rejects.toThrow(UnknownJobError);
    expect([
      readdirSync(workspace),
      (await controller.history.list()).length,
      (await controller.usage()).attempts,
    ]).toEqual([[], 1, 1]);
  });

  test('a removal that was cut short is finished by the next controller', async () => {
    const knowledge = join(scratch(), 'k.db');
    const first = await createController({ knowledge });
    const { id, attempts } = await finished(first, shell('echo hello'));
    await first.close();
    const workspace = { inputsOf: async () => ({}), remove: async () => Promise.reject(new Error('killed')) };
    const second = await createController({ knowledge, plugins: [{ name: 'dying', workspace }] });
    await expect(second.remove(id)).rejects.toThrow('killed');
    await second.close();
    expect(existsSync(attempts[0].folder)).toBe(true);
    const third = await scratchController({ knowledge, workspace: undefined });
    expect([await third.job(id), existsSync(attempts[0].folder)]).toEqual([undefined, false]);
  });

  test('by default nothing is removed, and with a rule only what is old enough', async () => {
    const world = await hourly();
    const old = await world.finish();
    world.clock.jump(400 * 86_400);
    const recent = await world.finish();
    expect(await world.controller.jobs()).toHaveLength(2);
    await (await world.restart({ retention: { days: 30 } })).tick();
    expect([await world.job(old.id), (await world.job(recent.id)).status]).toEqual([undefined, 'succeeded']);
  });

  test("erase deletes all of one owner's, and nobody else's", async () => {
    const world = await hourly();
    for (const owner of ['ada', 'bob']) await world.finish({}, { owner });
    const { controller } = world;
    expect(await controller.erase('ada')).toEqual({ jobs: 1, runs: 1 });
    const left = [
      await controller.jobs(),
      await world.runs(),
      (await controller.changes()).changes,
      (await controller.usage({ by: ['owner'] })).groups,
    ];
    expect(left.map((rows) => [...new Set(rows.map(({ owner }) => owner))])).toEqual(left.map(() => ['bob']));
  });

  test('an input stays if an output links to it, and its original stays whatever the program links', async () => {
    const directory = scratch({ 'a.txt': 'a', 'data/b.txt': 'b' });
    symlinkSync(join(directory, 'data/b.txt'), join(directory, 'c.txt'));
    const script = `ln -s a.txt out; rm -r data; ln -s '${directory}/data' data`;
    const job = { ...shell(script, { inputs: { all: ['*.txt', 'data'] }, outputs: ['out'] }), directory };
    const { outputs } = await finished(await scratchController(), job);
    expect([existsSync(outputs[0].path), existsSync(join(directory, 'data/b.txt'))]).toEqual([true, true]);
  });

  test('unchanged copies of inputs go when the attempt closes, and a job whose files are gone says so', async () => {
    const directory = scratch({ 'same.txt': 'one', 'edited.txt': 'two', 'result.txt': 'three' });
    const controller = await scratchController();
    const job = {
      ...shell('printf TWO >edited.txt', { inputs: { all: '*.txt' }, outputs: ['result.txt'] }),
      directory,
    };
    const { id, attempts } = await finished(controller, job);
    expect(readdirSync(join(attempts[0].folder, 'part-0/work'))).toEqual(['edited.txt', 'result.txt']);
    expect(readdirSync(directory)).toHaveLength(3);
    rmSync(join(attempts[0].folder, '..'), { recursive: true });
    expect((await controller.job(id)).areFilesGone).toBe(true);
    await expect(controller.logs(id)).rejects.toThrow('have been deleted');
  });
});

test('a cursor misses no ending, across restarts and replicas', async () => {
  const world = await hourly();
  const ids = [await world.submit()];
  const { cursor } = await world.controller.changes({ limit: 0 });
  await world.restart();
  ids.push(await world.submit());
  await world.run();
  const { changes } = await (await world.start()).changes({ after: cursor });
  expect(
    changes
      .filter(({ status }) => status === 'succeeded')
      .map(({ jobId }) => jobId)
      .sort(),
  ).toEqual(ids.sort());
});

test('a recorded key is unique for each owner, and only new runs are announced', async () => {
  const world = await hourly();
  const record = (owner) =>
    world.controller.record([{ job: jobOf(), configuration: { resource: 'site' }, runtimeS: 1, key: 'k', owner }]);
  expect([await record('ada'), await record('bob'), await record('ada')]).toEqual([1, 1, 0]);
  expect(world.events.map(({ owner }) => owner)).toEqual(['ada', 'bob']);
});
