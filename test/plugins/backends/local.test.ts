import { spawn } from 'node:child_process';
import { mkdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { local } from 'mapek';
import { BackendTrial } from 'mapek/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { isAlive, nameOf } from '../../../plugins/backends/local/processes.js';

const trying = (check, options) => BackendTrial.run({ create: () => local(options).backends[0] }, check);
const isRunning = ([{ status }]) => status === 'running';
const node = (code) => [{ index: 0, command: [process.execPath, '-e', code], inputs: [] }];

test('a reused process id is not taken for our job, and is not killed', () =>
  trying(async (trial) => {
    const stranger = spawn('sleep', ['600'], { detached: true });
    onTestFinished(() => void stranger.kill());
    const order = trial.order('true');
    const ours = { pid: stranger.pid, birth: nameOf(process.pid).birth };
    mkdirSync(join(order.folder, 'part-0'), { recursive: true });
    writeFileSync(join(order.folder, 'part-0/running.json'), JSON.stringify(ours));
    const attempt = trial.adopt(order, { host: hostname(), supervisor: ours });
    expect(await trial.finish(attempt)).toMatchObject([{ status: 'lost' }]);
    await trial.backend.release(order, attempt.handle);
    stranger.kill('SIGTERM');
    await expect.poll(() => stranger.signalCode, { timeout: 30_000 }).toBe('SIGTERM');
  }));

test('a part whose supervisor was killed is lost, and its program is ended before it can run again', () =>
  trying(async (trial) => {
    const attempt = await trial.start(trial.order('sleep 600'));
    await trial.until(attempt, isRunning);
    const program = JSON.parse(readFileSync(join(attempt.order.folder, 'part-0/running.json'), 'utf8'));
    process.kill(attempt.handle.supervisor.pid, 'SIGKILL');
    expect(await trial.finish(attempt)).toMatchObject([{ status: 'lost' }]);
    await trial.backend.release(attempt.order, attempt.handle);
    await expect.poll(() => isAlive(program), { timeout: 30_000 }).toBe(false);
  }));

test('an order that was withdrawn does not run when a paused controller starts it after all', () =>
  trying(async (trial) => {
    const order = trial.order('echo ran');
    await trial.backend.release(order, undefined);
    expect(await trial.complete(order)).toMatchObject([{ status: 'lost' }]);
    await expect(trial.read(order, 'part-0/stdout')).rejects.toThrow('ENOENT');
  }));

test("another host's part is unknown, until a cancel has gone unanswered for long", () =>
  trying(async (trial) => {
    const attempt = trial.adopt(trial.order('true'), { host: 'an-old-container', supervisor: nameOf(process.pid) });
    mkdirSync(attempt.order.folder);
    await trial.backend.cancel(attempt);
    expect(await trial.until(attempt, () => true)).toMatchObject([{ status: 'unknown' }]);
    utimesSync(join(attempt.order.folder, 'cancel.json'), 0, Date.now() / 1000 - 600);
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
