import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { CLI, mapek } from '../support/cli.js';
import { checkExamplePipeline, copyOfExample } from '../support/example-pipeline.js';

test(
  'the example survives a retried step and a killed controller, and gives the same file as by hand',
  { timeout: 120_000 },
  () => checkExamplePipeline(),
);

test('validate, plan and dry-run take a pipeline, and an error has its line', async () => {
  const cwd = copyOfExample();
  expect((await mapek(['validate', 'pipeline.xml'], { cwd })).stdout).toContain('is valid, with 3 steps and 5 jobs.');
  const interval = { p05: expect.any(Number), p50: expect.any(Number), p95: expect.any(Number) };
  const { json } = await mapek(['plan', 'pipeline.json', '--json'], { cwd });
  expect(json).toMatchObject({
    timeS: interval,
    cost: interval,
    steps: [{ jobs: 1 }, { jobs: 3 }, { needs: ['count'] }],
  });
  expect((await mapek(['dry-run', 'pipeline.json', '--draws', '50'], { cwd })).stdout).toContain('simulated 50 times');
  writeFileSync(
    join(cwd, 'bad.json'),
    '{"resources": [{"name": "r"}], "steps": {\n"a": {"application": {"name": "a"}, "after": ["a"]}}}',
  );
  expect((await mapek(['validate', 'bad.json'], { cwd })).stderr).toContain(
    'bad.json:2: steps.a: the steps form a cycle: a needs a',
  );
});

test('another process cancels a pipeline', async () => {
  const cwd = copyOfExample();
  writeFileSync(join(cwd, 'count.sh'), 'sleep 60');
  const run = spawn(process.execPath, [CLI, 'run', 'pipeline.json'], { cwd, stdio: ['ignore', 'ignore', 'pipe'] });
  onTestFinished(() => void run.kill());
  const exit = once(run, 'exit');
  let progress = '';
  run.stderr.on('data', (chunk) => (progress += chunk));
  await expect.poll(() => progress, { timeout: 30_000 }).toMatch(/^count\/\w+ .*running/m);
  const [id] = /pipeline-\w+/.exec(progress);
  expect((await mapek(['jobs'], { cwd })).stdout).toContain(`Pipeline ${id} is running.`);
  expect((await mapek(['cancel', id], { cwd })).stdout).toBe(`Pipeline ${id} is cancelled.\n`);
  expect((await exit)[0]).toBe(1);
  expect((await mapek(['job', id], { cwd })).stdout).toMatch(/prepare +succeeded[^]*merge +cancelled/);
});
