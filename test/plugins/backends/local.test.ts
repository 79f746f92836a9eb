import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { local } from 'mapek';
import { BackendHarness } from 'mapek/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { identify, isAlive } from '../../../plugins/backends/local/processes.js';
import { processesIn } from '../../support/processes.js';

const trying = (check, options) => BackendHarness.run({ create: () => local(options).backends[0] }, check);
const isRunning = ([{ status }]) => status === 'running';
const node = (code) => [{ index: 0, command: [process.execPath, '-e', code], inputs: [] }];

test('a reused process id is not taken for our job, and is not killed', () =>
  trying(async (harness) => {
    const stranger = spawn('sleep', ['600'], { detached: true });
    onTestFinished(() => void stranger.kill());
    const order = harness.order('true');
    const ours = { pid: stranger.pid, birth: identify(process.pid).birth };
    mkdirSync(join(order.folder, 'part-0'), { recursive: true });
    writeFileSync(join(order.folder, 'part-0/running.json'), JSON.stringify(ours));
    const attempt = harness.adopt(order, { host: hostname(), supervisor: ours });
    expect(await harness.finish(attempt)).toMatchObject([{ status: 'lost' }]);
    await harness.backend.release(order, attempt.handle);
    stranger.kill('SIGTERM');
    await expect.poll(() => stranger.signalCode, { timeout: 30_000 }).toBe('SIGTERM');
  }));

test('a part whose wrapper was killed is lost, and its program is ended before it can run again', () =>
  trying(async (harness) => {
    const attempt = await harness.start(harness.order('setsid sleep 600 & echo $!; wait'));
    const read = (name) => harness.read(attempt.order, `part-0/${name}`).then(parseInt, () => 0);
    await harness.until(attempt, () => read('stdout'));
    process.kill(await read('claim/holder'), 'SIGKILL');
    expect(await harness.finish(attempt)).toMatchObject([{ status: 'lost' }]);
    await harness.backend.release(attempt.order, attempt.handle);
    expect(processesIn(attempt.order)).toEqual([]);
  }));

test('an attempt that format 1 left running is followed to its end, and can be cancelled', () =>
  trying(async (harness) => {
    const order = harness.order('true');
    const write = (name, content) => writeFileSync(join(order.folder, name), JSON.stringify(content));
    mkdirSync(join(order.folder, 'part-0'), { recursive: true });
    write('claim.json', { host: hostname(), supervisor: identify(process.pid) });
    write('part-0/running.json', identify(process.pid));
    const attempt = { order, handle: await harness.backend.find(order) };
    await harness.until(attempt, isRunning);
    await harness.backend.cancel(attempt);
    expect(existsSync(join(order.folder, 'cancel.json'))).toBe(true);
    rmSync(join(order.folder, 'part-0/running.json'));
    write('part-0/outcome.json', { index: 0, status: 'cancelled', runtimeS: 3 });
    expect(await harness.finish(attempt)).toEqual([{ index: 0, status: 'cancelled', runtimeS: 3 }]);
  }));

const ESCAPES = `setsid sleep 600 & timeout 600 sleep 600 & (env -i setsid sh -c 'cd /; exec sleep 600' & echo $! >pid)`;

test.concurrent.for([
  ['succeeded', `${ESCAPES}; sleep 0.2`, {}],
  ['timeout', `${ESCAPES}; wait`, { timeLimitS: 1 }],
  ['out-of-memory', `${ESCAPES}; setsid tail /dev/zero & wait`, { memoryGib: 0.05 }],
])('a part that ends as %s leaves no process, whatever its session and environment', ([status, script, changes]) =>
  trying(async (harness) => {
    const order = harness.order(script, changes);
    expect(await harness.complete(order)).toMatchObject([{ status }]);
    expect(processesIn(order)).toEqual([]);
    expect(isAlive(identify(Number(await harness.read(order, 'part-0/work/pid'))))).toBe(false);
  }),
);

test.concurrent.for([0, 1.1])(
  'a daemon that is still forking when its part exits after %s s ends with it',
  (runtimeS) =>
    trying(
      async (harness) => {
        const command = ['sh', '-c', `sleep ${runtimeS}; setsid -f sh -c 'sh -c "sleep 600 &" &' &`];
        const order = harness.order('', {
          parts: Array.from({ length: 30 }, (_, index) => ({ index, command, inputs: [] })),
        });
        await harness.complete(order);
        expect(processesIn(order)).toEqual([]);
      },
      { vcpus: 30 },
    ),
);

test.concurrent('the memory of several processes adds up, and pages that they share count once', () =>
  trying(async (harness) => {
    const hold = 'text=$(head -c 40000000 /dev/zero | tr "\\0" x)';
    const peakOf = async (script) => (await harness.complete(harness.order(script)))[0].peakMemoryGib * 1024;
    const forks = (count, script) => `for i in $(seq ${count}); do (${script}; :) & done; wait`;
    const meet = 'touch $i; until [ $(ls | wc -l) = 5 ]; do sleep 0.1; done; sleep 2.5';
    const [apart, shared] = await Promise.all([
      peakOf(forks(5, `${hold}; ${meet}`)),
      peakOf(`${hold}; ${forks(10, 'sleep 2.5')}`),
    ]);
    expect(apart).toBeGreaterThan(190);
    expect(shared).toBeLessThan(190);
  }),
);

test.concurrent('a program that signals its own process group does not stop its wrapper', () =>
  trying(async (harness) => {
    expect(await harness.complete(harness.order('trap "" TERM; kill 0; sleep 0.2'))).toMatchObject([
      { status: 'succeeded' },
    ]);
  }),
);

test.concurrent('a program that is missing or crashes is named in the reason', () =>
  trying(async (harness) => {
    const parts = [['no-such'], ['sh', '-c', 'kill -SEGV $$']].map((command, index) => ({
      index,
      command,
      inputs: [],
    }));
    expect((await harness.complete(harness.order('', { parts }))).map(({ reason }) => reason)).toEqual([
      'cannot run "no-such": there is no such program',
      'exit code 139 (SIGSEGV)',
    ]);
  }),
);

test.concurrent('a file that is only mapped does not count as memory', () =>
  trying(async (harness) => {
    // An idle Node.js holds about 10 MiB, and has some 30 MiB of its own executable mapped.
    const order = harness.order('', { parts: node('setTimeout(() => {}, 1000)'), memoryGib: 0.025 });
    const [part] = await harness.complete(order);
    expect(part.status).toBe('succeeded');
    expect(part.peakMemoryGib).toBeGreaterThan(0.002);
  }),
);

test('polls slow down while nothing starts, and speed up again with the next job', () =>
  trying(async (harness) => {
    const later = performance.now() + 60_000;
    const now = vi.spyOn(performance, 'now').mockReturnValue(later);
    onTestFinished(() => now.mockRestore());
    expect(harness.backend.pollS).toBe(0.25);
    await harness.start(harness.order('true'));
    expect(harness.backend.pollS).toBe(0.05);
    now.mockRestore();
  }));

test('parts run no more at a time than the cores allow', () =>
  trying(
    async (harness) => {
      const command = ['sh', '-c', 'mkdir ../../busy && sleep 0.1 && rmdir ../../busy'];
      const reports = await harness.complete(
        harness.order('', { parts: [0, 1, 2].map((index) => ({ index, command, inputs: [] })) }),
      );
      expect(reports.map(({ status }) => status)).toEqual(Array(3).fill('succeeded'));
      expect(reports[2].waitS).toBeGreaterThanOrEqual(0.2);
    },
    { vcpus: 1 },
  ));

test('an order that was withdrawn does not run when a paused controller starts it after all', () =>
  trying(async (harness) => {
    const order = harness.order('echo ran');
    await harness.backend.release(order, undefined);
    expect(await harness.complete(order)).toMatchObject([{ status: 'lost' }]);
    await expect(harness.read(order, 'part-0/stdout')).rejects.toThrow('ENOENT');
  }));

test("another host's part is unknown, until a cancel has gone unanswered for long", () =>
  trying(async (harness) => {
    const attempt = harness.adopt(harness.order('true'), { host: 'an-old-container', launcher: identify(process.pid) });
    mkdirSync(attempt.order.folder);
    await harness.backend.cancel(attempt);
    expect(await harness.until(attempt, () => true)).toMatchObject([{ status: 'unknown' }]);
    utimesSync(join(attempt.order.folder, 'cancelled'), 0, Date.now() / 1000 - 600);
    expect(await harness.finish(attempt)).toMatchObject([{ status: 'cancelled' }]);
  }));

test('memory and CPU time are measured, and a program that takes too much is killed', () =>
  trying(async (harness) => {
    const hog = (ms) => node(`const kept = Buffer.alloc(2 ** 27, 1); setTimeout(() => kept, ${ms})`);
    const [[measured], [killed]] = await Promise.all([
      harness.complete(harness.order('', { parts: hog(1500) })),
      harness.complete(harness.order('', { parts: hog(600_000), memoryGib: 0.1 })),
    ]);
    expect(measured.peakMemoryGib).toBeGreaterThan(0.125);
    expect(measured.peakMemoryGib).toBeLessThan(0.3);
    expect(measured.cpuS).toBeGreaterThan(0);
    expect(killed.status).toBe('out-of-memory');
  }));

test("a job sees none of the controller's secrets, unless they are passed on by name", () => {
  vi.stubEnv('PGPASSWORD', 'sesame').stubEnv('LICENCE_SERVER', 'here');
  onTestFinished(() => void vi.unstubAllEnvs());
  const check = async (harness) => {
    const order = harness.order('echo "$PGPASSWORD/$LICENCE_SERVER"');
    await harness.complete(order);
    expect(await harness.read(order, 'part-0/stdout')).toBe('/here\n');
  };
  return trying(check, { passEnv: ['LICENCE_SERVER'] });
});

test('a misspelt or impossible option is refused', () => {
  expect(() => local({ vcpu: 4 })).toThrow('vcpu: unknown key; did you mean "vcpus"?');
  expect(() => local({ memoryGib: 0 })).toThrow('memoryGib: must be above 0');
});
