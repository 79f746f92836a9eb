import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { local } from 'mapek';
import { BackendTrial } from 'mapek/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { identify, isAlive } from '../../../plugins/backends/local/processes.js';
import { processesIn } from '../../support/processes.js';

const trying = (check, options) => BackendTrial.run({ create: () => local(options).backends[0] }, check);
const isRunning = ([{ status }]) => status === 'running';
const node = (code) => [{ index: 0, command: [process.execPath, '-e', code], inputs: [] }];

test('a reused process id is not taken for our job, and is not killed', () =>
  trying(async (trial) => {
    const stranger = spawn('sleep', ['600'], { detached: true });
    onTestFinished(() => void stranger.kill());
    const order = trial.order('true');
    const ours = { pid: stranger.pid, birth: identify(process.pid).birth };
    mkdirSync(join(order.folder, 'part-0'), { recursive: true });
    writeFileSync(join(order.folder, 'part-0/running.json'), JSON.stringify(ours));
    const attempt = trial.adopt(order, { host: hostname(), supervisor: ours });
    expect(await trial.finish(attempt)).toMatchObject([{ status: 'lost' }]);
    await trial.backend.release(order, attempt.handle);
    stranger.kill('SIGTERM');
    await expect.poll(() => stranger.signalCode, { timeout: 30_000 }).toBe('SIGTERM');
  }));

test('a part whose wrapper was killed is lost, and its program is ended before it can run again', () =>
  trying(async (trial) => {
    const attempt = await trial.start(trial.order('setsid sleep 600 & echo $!; wait'));
    const read = (name) => trial.read(attempt.order, `part-0/${name}`).then(parseInt, () => 0);
    await trial.until(attempt, () => read('stdout'));
    process.kill(await read('claim/holder'), 'SIGKILL');
    expect(await trial.finish(attempt)).toMatchObject([{ status: 'lost' }]);
    await trial.backend.release(attempt.order, attempt.handle);
    expect(processesIn(attempt.order)).toEqual([]);
  }));

test('an attempt that format 1 left running is followed to its end, and can be cancelled', () =>
  trying(async (trial) => {
    const order = trial.order('true');
    const write = (name, content) => writeFileSync(join(order.folder, name), JSON.stringify(content));
    mkdirSync(join(order.folder, 'part-0'), { recursive: true });
    write('claim.json', { host: hostname(), supervisor: identify(process.pid) });
    write('part-0/running.json', identify(process.pid));
    const attempt = { order, handle: await trial.backend.find(order) };
    await trial.until(attempt, isRunning);
    await trial.backend.cancel(attempt);
    expect(existsSync(join(order.folder, 'cancel.json'))).toBe(true);
    rmSync(join(order.folder, 'part-0/running.json'));
    write('part-0/outcome.json', { index: 0, status: 'cancelled', runtimeS: 3 });
    expect(await trial.finish(attempt)).toEqual([{ index: 0, status: 'cancelled', runtimeS: 3 }]);
  }));

const ESCAPES = `setsid sleep 600 & timeout 600 sleep 600 & (env -i setsid sh -c 'cd /; exec sleep 600' & echo $! >pid)`;

test.concurrent.for([
  ['succeeded', `${ESCAPES}; sleep 0.2`, {}],
  ['timeout', `${ESCAPES}; wait`, { timeLimitS: 1 }],
  ['out-of-memory', `${ESCAPES}; setsid tail /dev/zero & wait`, { memoryGib: 0.05 }],
])('a part that ends as %s leaves no process, whatever its session and environment', ([status, script, changes]) =>
  trying(async (trial) => {
    const order = trial.order(script, changes);
    expect(await trial.complete(order)).toMatchObject([{ status }]);
    expect(processesIn(order)).toEqual([]);
    expect(isAlive(identify(Number(await trial.read(order, 'part-0/work/pid'))))).toBe(false);
  }),
);

test.concurrent.for([0, 1.1])(
  'a daemon that is still forking when its part exits after %s s ends with it',
  (runtimeS) =>
    trying(
      async (trial) => {
        const command = ['sh', '-c', `sleep ${runtimeS}; setsid -f sh -c 'sh -c "sleep 600 &" &' &`];
        const order = trial.order('', {
          parts: Array.from({ length: 30 }, (_, index) => ({ index, command, inputs: [] })),
        });
        await trial.complete(order);
        expect(processesIn(order)).toEqual([]);
      },
      { vcpus: 30 },
    ),
);

test.concurrent('the memory of several processes adds up, and pages that they share count once', () =>
  trying(async (trial) => {
    const hold = 'text=$(head -c 40000000 /dev/zero | tr "\\0" x)';
    const peakOf = async (script) => (await trial.complete(trial.order(script)))[0].peakMemoryGib * 1024;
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
  trying(async (trial) => {
    expect(await trial.complete(trial.order('trap "" TERM; kill 0; sleep 0.2'))).toMatchObject([
      { status: 'succeeded' },
    ]);
  }),
);

test.concurrent('a program that is missing or crashes is named in the reason', () =>
  trying(async (trial) => {
    const parts = [['no-such'], ['sh', '-c', 'kill -SEGV $$']].map((command, index) => ({
      index,
      command,
      inputs: [],
    }));
    expect((await trial.complete(trial.order('', { parts }))).map(({ reason }) => reason)).toEqual([
      'cannot run "no-such": there is no such program',
      'exit code 139 (SIGSEGV)',
    ]);
  }),
);

test.concurrent('a file that is only mapped does not count as memory', () =>
  trying(async (trial) => {
    // An idle Node.js holds about 10 MiB, and has some 30 MiB of its own executable mapped.
    const order = trial.order('', { parts: node('setTimeout(() => {}, 1000)'), memoryGib: 0.025 });
    const [part] = await trial.complete(order);
    expect(part.status).toBe('succeeded');
    expect(part.peakMemoryGib).toBeGreaterThan(0.002);
  }),
);

test('polls slow down while nothing starts, and speed up again with the next job', () =>
  trying(async (trial) => {
    const later = performance.now() + 60_000;
    const now = vi.spyOn(performance, 'now').mockReturnValue(later);
    onTestFinished(() => now.mockRestore());
    expect(trial.backend.pollS).toBe(0.25);
    await trial.start(trial.order('true'));
    expect(trial.backend.pollS).toBe(0.05);
    now.mockRestore();
  }));

test('parts run no more at a time than the cores allow', () =>
  trying(
    async (trial) => {
      const command = ['sh', '-c', 'mkdir ../../busy && sleep 0.1 && rmdir ../../busy'];
      const reports = await trial.complete(
        trial.order('', { parts: [0, 1, 2].map((index) => ({ index, command, inputs: [] })) }),
      );
      expect(reports.map(({ status }) => status)).toEqual(Array(3).fill('succeeded'));
      expect(reports[2].waitS).toBeGreaterThanOrEqual(0.2);
    },
    { vcpus: 1 },
  ));

test('an order that was withdrawn does not run when a paused controller starts it after all', () =>
  trying(async (trial) => {
    const order = trial.order('echo ran');
    await trial.backend.release(order, undefined);
    expect(await trial.complete(order)).toMatchObject([{ status: 'lost' }]);
    await expect(trial.read(order, 'part-0/stdout')).rejects.toThrow('ENOENT');
  }));

test("another host's part is unknown, until a cancel has gone unanswered for long", () =>
  trying(async (trial) => {
    const attempt = trial.adopt(trial.order('true'), { host: 'an-old-container', launcher: identify(process.pid) });
    mkdirSync(attempt.order.folder);
    await trial.backend.cancel(attempt);
    expect(await trial.until(attempt, () => true)).toMatchObject([{ status: 'unknown' }]);
    utimesSync(join(attempt.order.folder, 'cancelled'), 0, Date.now() / 1000 - 600);
    expect(await trial.finish(attempt)).toMatchObject([{ status: 'cancelled' }]);
  }));

test('memory and CPU time are measured, and a program that takes too much is killed', () =>
  trying(async (trial) => {
    const hog = (ms) => node(`const kept = Buffer.alloc(2 ** 27, 1); setTimeout(() => kept, ${ms})`);
    const [[measured], [killed]] = await Promise.all([
      trial.complete(trial.order('', { parts: hog(1500) })),
      trial.complete(trial.order('', { parts: hog(600_000), memoryGib: 0.1 })),
    ]);
    expect(measured.peakMemoryGib).toBeGreaterThan(0.125);
    expect(measured.peakMemoryGib).toBeLessThan(0.3);
    expect(measured.cpuS).toBeGreaterThan(0);
    expect(killed.status).toBe('out-of-memory');
  }));

test("a job sees none of the controller's secrets, unless they are passed on by name", () => {
  vi.stubEnv('PGPASSWORD', 'sesame').stubEnv('LICENCE_SERVER', 'here');
  onTestFinished(() => void vi.unstubAllEnvs());
  const check = async (trial) => {
    const order = trial.order('echo "$PGPASSWORD/$LICENCE_SERVER"');
    await trial.complete(order);
    expect(await trial.read(order, 'part-0/stdout')).toBe('/here\n');
  };
  return trying(check, { passEnv: ['LICENCE_SERVER'] });
});
