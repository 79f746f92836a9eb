import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { CLI, mapek } from '../../support/cli.js';
import { scratch } from '../../support/scratch.js';

const EXAMPLE = join(import.meta.dirname, '../../../examples/site');
const CONFIG = ['--config', join(EXAMPLE, 'mapek.config.js')];

function commands() {
  const cwd = scratch();
  return { cwd, site: (...words) => mapek(['site', ...words, ...CONFIG], { cwd }) };
}

test('a plan is recommended, tried and applied by separate commands', async () => {
  const { site } = commands();
  expect((await site('show', '--vms')).stdout).toMatch(/^lab: 7 VMs on 5 of 6 hosts[^]*db-a +new-0 +db/);
  const { id, expected } = (await site('recommend', '--json')).json;
  expect((await site('dry-run', id)).stdout).toContain('would end applied');
  expect((await site('apply', id, '--json')).json).toMatchObject({
    status: 'applied',
    after: { hostsInUse: expected.hostsInUse },
  });
  expect((await site('plans')).stdout).toMatch(new RegExp(`${id}.*5 to 2 +applied`));
}, 180_000);

test('a snapshot is simulated, and planned for without the config', async () => {
  const { cwd, site } = commands();
  await site('snapshot', 'monday', '--out', 'monday.json');
  const { outcomes } = (await site('simulate', 'monday', '--times', '2', '--migration', 'none', '--json')).json;
  expect(outcomes[0].totals.hostHours).toBe(2 * 5 * 24);
  const words = ['site', 'place', 'huge', '--cores', '64', '--memory-gib', '1', '--infrastructure', 'monday.json'];
  expect(await mapek(words, { cwd })).toMatchObject({ code: 1, stdout: 'No host has room for huge.\n' });
  expect((await mapek(['site', 'show'], { cwd })).stderr).toContain('there is no site');
}, 180_000);

test('a host is drained, stays out of service, and is returned to it', async () => {
  const { site } = commands();
  const drained = await site('drain', 'old-0', '--apply');
  expect([drained.code, drained.stdout]).toEqual([0, expect.stringMatching(/migrate web-a-0 from old-0 .*done/)]);
  expect((await site('show')).stdout).toContain('old-0 is unavailable: it is drained for maintenance');
  expect((await site('undrain', 'old-0')).stdout).toBe('old-0 takes VMs again.\n');
}, 180_000);

test('what-if says whether the VMs fit after changes', async () => {
  const { site } = commands();
  expect(await site('what-if')).toMatchObject({ code: 0, stdout: expect.stringContaining('would survive the loss') });
  const lost = await site('what-if', '--lose', 'b', '--grow', '30%', '--add-hosts', '1xold-0');
  expect([lost.code, lost.stdout]).toEqual([1, expect.stringMatching(/do not fit[^]*No host has room for db-a, db-b/)]);
}, 180_000);

test('watch logs what it does until it is stopped', async () => {
  const child = spawn(process.execPath, [CLI, 'site', 'watch', '--act', ...CONFIG], { cwd: scratch() });
  onTestFinished(() => void child.kill('SIGKILL'));
  for await (const line of createInterface(child.stdout)) if (line.endsWith(': applied')) break;
  child.kill('SIGTERM');
  expect(await once(child, 'exit')).toEqual([0, null]);
});

test('the example consolidates, outlasts a failure and raises an alarm', async () => {
  const { stdout } = await promisify(execFile)(process.execPath, [join(EXAMPLE, 'main.js')]);
  expect(stdout).toMatch(/power-off old-[^]*new-1 unavailable[^]*place db-c → new-2[^]*alarm: cpu of new-0/);
});

test('a snapshot replaces an earlier one, but no other JSON file', async () => {
  const descriptor = '{ "hosts": [{ "name": "mine", "cores": 4 }] }';
  const cwd = scratch({ 'site.json': descriptor });
  const write = (out) => mapek(['site', 'snapshot', '--infrastructure', 'site.json', '--out', out], { cwd });
  expect(await write('site.json')).toMatchObject({ code: 1, stderr: expect.stringContaining('already there') });
  expect(readFileSync(join(cwd, 'site.json'), 'utf8')).toBe(descriptor);
  writeFileSync(join(cwd, 'old.json'), '{ "hosts": [{ "name": "old", "cores": 4, "state": "on" }], "vms": [] }');
  expect((await write('old.json')).code).toBe(0);
}, 180_000);
