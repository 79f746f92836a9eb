import { execFileSync } from 'node:child_process';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createController, NoCapacityError, RefusedError } from 'mapek';
import { ThrottledError } from 'mapek/cloud';
import { BackendHarness } from 'mapek/testing';
import { describe, expect, test } from 'vitest';
import { cloudConfigIn } from '../../../support/hypervisor.js';
import { scratch } from '../../../support/scratch.js';
import { failing, fakeCloud } from './fake-cloud.js';

const trying = (check, options) => () => {
  const cloud = fakeCloud();
  return BackendHarness.run({ create: () => cloud.create(options), withinS: 30 }, (harness) => check(harness, cloud));
};
const partsOf = (...scripts) => scripts.map((script, index) => ({ index, command: ['sh', '-c', script], inputs: [] }));
const once = async (harness, attempt) => (await harness.backend.poll([attempt]))[0].parts;
const isRunning = ([part]) => part.status === 'running';

describe('launching', () => {
  test(
    'a machine that is not listed for 5 s is kept, and its job runs',
    trying(async (harness, cloud) => {
      cloud.birth = () => ({ listedAtS: cloud.nowS + 5 });
      const attempt = await harness.start(harness.order('true'));
      expect(await once(harness, attempt)).toMatchObject([{ status: 'queued' }]);
      await expect(cloud.create().release({ ...attempt.order, folder: scratch() }, attempt.handle)).rejects.toThrow(
        '0 of 1',
      );
      cloud.nowS += 5;
      const [{ status, bootS, transferS }] = await harness.finish(attempt);
      expect([status, bootS > 0, transferS > 0]).toEqual(['succeeded', true, true]);
    }),
  );

  test(
    'after a launch whose answer was lost, the machines are found once listed, and none is launched again',
    trying(async (harness, cloud) => {
      cloud.birth = (i) => ({ listedAtS: cloud.nowS + 5 * i });
      cloud.after.launch = failing(1);
      const order = harness.order('true', { nodes: 2 });
      await expect(harness.start(order)).rejects.toThrow('no answer');
      await harness.restart();
      await expect(harness.backend.find(order)).rejects.toThrow('1 of 2 machines');
      await expect(harness.start(order)).rejects.toThrow('1 of 2 machines');
      cloud.nowS += 5;
      expect(await harness.backend.find(order)).toMatchObject({ machines: ['m0000', 'm0001'] });
      expect(cloud.calls.launch).toBe(1);
    }),
  );

  test(
    'a launch that never arrived is known as such only after the grace period',
    trying(async (harness, cloud) => {
      cloud.before.launch = failing(1);
      const order = harness.order('true');
      await expect(harness.start(order)).rejects.toThrow('no answer');
      await expect(harness.backend.find(order)).rejects.toThrow('may yet appear');
      cloud.nowS += 301;
      expect(await harness.backend.find(order)).toBeUndefined();
      expect(await harness.complete(order)).toMatchObject([{ status: 'succeeded' }]);
    }),
  );

  test(
    'an attempt that never reached a launch is released though the cloud refuses every call',
    trying(async (harness, cloud) => {
      cloud.before.types = cloud.before.list = failing(Infinity, new Error('AuthFailure'));
      const order = harness.order('true');
      await expect(harness.start(order)).rejects.toThrow('AuthFailure');
      await expect(harness.backend.release(order, undefined)).resolves.toBeUndefined();
    }),
  );

  test(
    'two controllers that start one order rent once, and one that wakes after the release rents nothing',
    trying(async (harness, cloud) => {
      const order = harness.order('true');
      await Promise.allSettled([harness.start(order), cloud.create().start(order)]);
      await harness.backend.release(order, undefined);
      await expect(cloud.create().start(order)).rejects.toThrow(RefusedError);
      expect(cloud.machines).toMatchObject([{ state: 'gone' }]);
    }),
  );

  test(
    'the smallest type that fits is rented, and nothing for an order that cannot run',
    trying(async (harness, cloud) => {
      for (const needs of [{}, { vcpus: 3 }, { gpus: 1 }]) await harness.start(harness.order('true', needs));
      await expect(harness.start(harness.order('true', { gpus: 2 }))).rejects.toThrow(NoCapacityError);
      const parts = [{ index: 0, command: ['true'], inputs: [{ name: 'a', source: '/no/such/input' }] }];
      await expect(harness.start(harness.order('', { parts }))).rejects.toThrow(/input.*\/no\/such\/input/);
      const resource = { name: 'r', options: { flavour: 'x' } };
      await expect(harness.start(harness.order('true', { resource }))).rejects.toThrow('options.flavour: unknown key');
      expect(cloud.machines.map(({ type }) => type.name)).toEqual(['small', 'large', 'gpu']);
    }),
  );

  test(
    'a machine powers itself off after its time limit and allowance, whatever the site adds and though it reboots',
    trying(
      async (harness, cloud) => {
        const { order, handle } = await harness.start(harness.order('true', { timeLimitS: 200 }));
        const { bootcmd, packages, users } = cloudConfigIn(cloud.machines[0].userData);
        expect([bootcmd[1], packages, users[0]]).toEqual(['site', ['mpich'], 'default']);

        // The path holds only these stand-ins.
        const standIns = { sleep: 'echo "slept $1" >&3', poweroff: 'echo off >&3', date: 'echo $NOW' };
        const PATH = scratch();
        for (const [name, line] of Object.entries(standIns)) {
          writeFileSync(join(PATH, name), `#!/bin/sh\n${line}`, { mode: 0o755 });
        }
        const timer = bootcmd[0].replace('/var/lib/cloud/instance', '.');
        const bootAt = (NOW) =>
          String(execFileSync('/bin/sh', ['-c', `exec 3>&1; ${timer}`], { cwd: PATH, env: { PATH, NOW } }));
        expect([5000, 5600, 9000].map(bootAt)).toEqual(['slept 2000\noff\n', 'slept 1400\noff\n', 'off\n']);

        expect(JSON.stringify(handle)).not.toContain('ssh-');
        expect(statSync(join(order.folder, 'journal')).mode & 0o777).toBe(0o700);
      },
      { cloudConfig: { bootcmd: ['site'], packages: ['mpich'] } },
    ),
  );
});

describe('running', () => {
  test(
    "a part's machine goes as soon as its files are home, while the others run on",
    trying(async (harness, cloud) => {
      const attempt = await harness.start(
        harness.order('', { parts: partsOf('echo 1 >out', 'sleep 20'), outputs: ['out'] }),
      );
      await harness.until(attempt, ([, slow]) => cloud.live().length === 1 && slow.status === 'running');
      await harness.restart();
      expect(await once(harness, attempt)).toMatchObject([{ status: 'succeeded' }, { status: 'running' }]);
      expect(await harness.read(attempt.order, 'part-0/work/out')).toBe('1\n');
      await harness.backend.cancel(attempt);
      expect(await harness.finish(attempt)).toMatchObject([{ status: 'succeeded' }, { status: 'cancelled' }]);
    }),
  );

  test(
    'a job that cannot be reached or listed for a while is unknown, and then ends as it did',
    trying(async (harness, cloud) => {
      const attempt = await harness.start(harness.order('sleep 0.5; exit 3'));
      await harness.until(attempt, isRunning);
      const [machine] = cloud.machines;
      machine.isDeaf = true;
      await harness.until(attempt, ([part]) => part.status === 'unknown' && part.reason.includes('ssh'));
      cloud.nowS += 1000;
      Object.assign(machine, { isDeaf: false, listedAtS: cloud.nowS + 10 });
      expect(await once(harness, attempt)).toMatchObject([{ status: 'unknown' }]);
      cloud.nowS += 10;
      expect(await harness.finish(attempt)).toMatchObject([{ status: 'failed', exitCode: 3 }]);
    }),
  );

  test.each([
    ['never runs', { state: 'starting' }, 'not running with an address after 10 min'],
    ['gets no address', { privateAddress: undefined }, 'not running with an address'],
    ['never answers', { isDeaf: true }, 'did not come up in time: ssh'],
    ['never finishes booting', { isBooting: true }, 'did not come up in time'],
    ['is never listed', { listedAtS: Infinity }, 'does not list'],
    ['has a full disk', { isFull: true }, 'No space left'],
  ])('a part whose machine %s is lost, with the reason', (_, birth, reason) =>
    trying(async (harness, cloud) => {
      cloud.birth = () => birth;
      const attempt = await harness.start(harness.order('true'));
      expect(await once(harness, attempt)).toMatchObject([{ status: 'queued' }]);
      cloud.nowS += 601;
      expect(await harness.finish(attempt)).toMatchObject([
        { status: 'lost', reason: expect.stringContaining(reason) },
      ]);
    })(),
  );

  test(
    'an input that changes while the machine boots fails the part by name',
    trying(async (harness) => {
      const input = await harness.input('in', 'old');
      const inputs = [{ ...input, bytes: 3, modifiedMs: statSync(input.source).mtimeMs }];
      const attempt = await harness.start(harness.order('', { parts: [{ index: 0, command: ['true'], inputs }] }));
      writeFileSync(input.source, 'newer');
      expect(await harness.finish(attempt)).toMatchObject([
        { status: 'failed', reason: expect.stringContaining(`${input.source} has changed`) },
      ]);
    }),
  );

  test(
    'a machine that hangs is given up when its life is over',
    trying(async (harness, cloud) => {
      const attempt = await harness.start(harness.order('sleep 1', { timeLimitS: 100 }));
      await harness.until(attempt, isRunning);
      cloud.machines[0].isDeaf = true;
      cloud.nowS += 100 + 1800 + 601;
      expect(await harness.finish(attempt)).toMatchObject([{ status: 'lost' }]);
    }),
  );

  test(
    'a part whose files cannot be collected for ten minutes fails with the cause',
    trying(async (harness, cloud) => {
      cloud.birth = () => ({ hasNoTar: true });
      const attempt = await harness.start(harness.order('true'));
      await harness.until(attempt, ([part]) => part.status === 'unknown');
      cloud.nowS += 601;
      expect(await harness.finish(attempt)).toMatchObject([
        { status: 'failed', runtimeS: expect.any(Number), reason: expect.stringContaining('bad option') },
      ]);
    }),
  );

  test(
    'a failure is out-of-memory where the kernel killed, and a success stays one',
    trying(async (harness, cloud) => {
      cloud.birth = (i) => ({ hasKilled: i > 0 });
      const reports = await harness.complete(harness.order('', { parts: partsOf('exit 137', 'exit 1', 'true') }));
      expect(reports.map(({ status }) => status)).toEqual(['failed', 'out-of-memory', 'succeeded']);
    }),
  );

  test(
    'a damaged journal makes its own attempt unknown, and no other',
    trying(async (harness) => {
      const attempts = [await harness.start(harness.order('true')), await harness.start(harness.order('true'))];
      writeFileSync(join(attempts[0].order.folder, 'journal/begun-0'), '{');
      const [damaged, sound] = await harness.backend.poll(attempts);
      expect(damaged.parts).toMatchObject([{ status: 'unknown', reason: expect.stringContaining('damaged') }]);
      expect(sound.parts[0].status).not.toBe('unknown');
    }),
  );

  test(
    'throttling with 200 live jobs: a poll is one listing, all callers back off together, and no job fails',
    trying(async (harness, cloud) => {
      cloud.birth = () => ({ state: 'starting' });
      const { order: first, handle } = await harness.start(harness.order('true'));
      const folder = scratch();
      const attempts = Array.from({ length: 200 }, (_, i) => {
        const order = { ...first, token: `t${i}`, folder: join(folder, `${i}`) };
        cloud.machines.push({ id: `i${i}`, token: order.token, state: 'starting' });
        return { order, handle: { ...handle, machines: [`i${i}`] } };
      });
      const untilMs = performance.now() + 600;
      cloud.before.list = cloud.before.terminate = () => {
        if (performance.now() < untilMs) throw new ThrottledError('slow down');
      };
      const [reports] = await Promise.all([harness.backend.poll(attempts), harness.backend.machines()]);
      expect(reports.filter(({ parts }) => parts[0].status === 'queued')).toHaveLength(200);
      expect(cloud.calls.list).toBeLessThanOrEqual(3);
    }),
  );
});

describe('under a controller', () => {
  async function run(cloud, resources, between) {
    const knowledge = join(scratch(), 'knowledge.db');
    const plugins = [{ name: 'cloud', backends: [cloud.create({ pollS: 0.02 })] }];
    const controller = await createController({ knowledge, spendingCap: 1000, plugins });
    const submit = async (more = resources) =>
      controller.wait(
        (await controller.submit({ application: { name: 'a', command: ['true'] }, resources: more, ...between })).id,
      );
    return { controller, submit, knowledge };
  }
  const priced = (pricePerHour, more) => [
    { name: 'r', backend: 'cloud', parameters: { nodes: 1, pricePerHour, ...more } },
  ];

  test('2 of 4 machines start and termination fails three times: the clean-up is retried until none is left', async () => {
    const cloud = fakeCloud();
    cloud.birth = (i) => (i < 2 ? {} : { state: 'down', reason: 'No valid host' });
    let failures = 0;
    cloud.before.terminate = () => {
      if (++failures <= 3) throw new Error('503');
    };
    const application = { name: 'a', command: ['true'], launch: 'mpi' };
    const { controller, submit } = await run(cloud, priced(1, { nodes: 4 }), { application, retry: { attempts: 1 } });
    expect(await submit()).toMatchObject({ status: 'failed', reason: expect.stringContaining('No valid host') });
    await controller.close();
    expect(failures).toBeGreaterThan(3);
    expect([cloud.machines.length, cloud.live().length]).toEqual([4, 0]);
  });

  test('past runs keep the price that they paid when it changes, and when the type is withdrawn', async () => {
    const cloud = fakeCloud();
    const { controller, submit, knowledge } = await run(cloud, priced(1));
    await submit();
    await submit(priced(3));
    cloud.types = [];
    await expect(cloud.create().capacity(priced(3)[0])).resolves.toEqual({ nodes: 0 });
    const runs = await controller.history.list();
    await controller.close();
    expect(runs.map(({ parameters }) => parameters.pricePerHour).sort()).toEqual([1, 3]);
    expect(readFileSync(knowledge, 'latin1')).not.toContain('PRIVATE KEY');
  });
});
