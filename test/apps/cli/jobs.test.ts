import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { CLI, mapek } from '../../support/cli.js';
import { nodeJob } from '../../support/controller.js';
import { scratch } from '../../support/scratch.js';

const inFolder = (files) => {
  const cwd = scratch(files);
  return Object.assign((...args) => mapek(args, { cwd }), { cwd });
};

test.each(['job.json', 'job.xml'])('a newcomer writes %s, plans it, runs it and sees it learnt', async (file) => {
  const cli = inFolder();
  await cli('init', file);
  expect((await cli('validate', file)).stdout).toContain('is valid');
  expect((await cli('plan', file)).stdout).toMatch(/guessed runtime[^]*this application has no successful runs yet/);
  expect(existsSync(join(cli.cwd, '.mapek'))).toBe(false);

  const { id, status, runtimeS } = (await cli('run', file, '--json')).json;
  expect(status).toBe('succeeded');
  expect((await cli('logs', id)).stdout).toContain('Hello from');
  expect((await cli('jobs')).stdout).toMatch(new RegExp(`${id} +hello .* succeeded`));
  expect((await cli('history', 'list', '--json')).json).toMatchObject([{ status, runtimeS }]);
  expect((await cli('dry-run', file, '--draws', '20')).stdout).toContain('based on 1 real run');
});

test('init and --out overwrite nothing', async () => {
  const job = nodeJob('fs.writeFileSync("a.txt", "new"); fs.writeFileSync("b.txt", "new")', { outputs: ['*.txt'] });
  const cli = inFolder({ 'job.json': job, 'out/a.txt': 'old' });
  expect(await cli('init')).toMatchObject({ code: 1, stderr: expect.stringContaining('already there') });
  expect((await cli('run', 'job.json', '--out', 'out')).code).toBe(1);
  expect(['a', 'b'].map((name) => readFileSync(join(cli.cwd, `out/${name}.txt`), 'utf8'))).toEqual(['old', 'new']);
});

test('a failed job shows its standard error as plain text, and fails the command', async () => {
  const cli = inFolder({ 'job.json': nodeJob('console.error("\\x1b[2Jout of paper"); process.exit(2)') });
  const { code, stdout } = await cli('run', 'job.json');
  expect([code, stdout.includes('out of paper'), stdout.includes('\x1b')]).toEqual([1, true, false]);
});

test('a job with no feasible configuration is refused with its file, line and cause', async () => {
  const job = { application: { name: 'a' }, resources: [{ name: 'r' }], constraints: ['nodes > 1'] };
  const { code, json, stderr } = await inFolder({ 'job.json': job })('validate', 'job.json', '--json');
  expect(code).toBe(1);
  expect(stderr).toMatch(/^job\.json:\d+.*nodes > 1 does not hold/s);
  expect(json.problems[0]).toMatchObject({ file: 'job.json' });
});

test('a job outlives its command, and another cancels it', async () => {
  const cli = inFolder({ 'job.json': nodeJob('console.log("up"); setTimeout(() => {}, 60000)') });
  const run = spawn(process.execPath, [CLI, 'run', 'job.json'], { cwd: cli.cwd });
  let said = '';
  run.stderr.on('data', (chunk) => (said += chunk));
  const [, id] = await vi.waitUntil(() => /Job (\w+) is running/.exec(said), { timeout: 30_000 });
  run.kill('SIGKILL');
  await once(run, 'exit');

  expect((await cli('jobs', '--live', '--json')).json).toMatchObject([{ id, status: 'running' }]);
  expect((await cli('cancel', id)).stdout).toBe(`Job ${id} is cancelled.\n`);
});

test('a config file that is missing or exports no options is named', async () => {
  const cli = inFolder({ 'empty.mjs': 'export const plugins = []' });
  expect((await cli('jobs', '--config', 'gone.mjs')).stderr).toBe('gone.mjs: there is no such file\n');
  expect((await cli('jobs', '--config', 'empty.mjs')).stderr).toContain('default export');
});
