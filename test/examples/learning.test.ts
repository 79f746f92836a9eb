import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { readJob } from 'mapek';
import { expect, test } from 'vitest';
import { finished, scratchController } from '../support/controller.js';

test(
  'the main example shows each estimate beside its measurement, and ends on a better choice',
  { timeout: 240_000 },
  async () => {
    const { stdout } = await promisify(execFile)(process.execPath, ['examples/learning/main.js']);
    const rows = [...stdout.matchAll(/^\d+ +(\d+) +\d+ +(none yet|[\d.]+ s \(.+?\)) +[\d.]+ s/gm)];
    expect(rows.map(([, , estimate]) => estimate === 'none yet')).toEqual([true, ...Array(9).fill(false)]);
    // In this range, each bit more halves the chains that the program walks.
    expect(Number(rows.at(-1)[1])).toBeGreaterThan(Number(rows[0][1]));
    expect(stdout).toMatch(/the longest repeated passage has \d+ characters/);
  },
);

test("a dry run's interval holds the example's real runtimes, and the history stays as it was", async () => {
  const job = await readJob('examples/learning/job.json');
  job.application.parameters.hashBits = 18;
  job.application.split.parts = 1;
  const controller = await scratchController();
  const runtimes = [];
  while (runtimes.length < 7) runtimes.push((await finished(controller, job)).runtimeS);
  const history = await controller.history.list();

  const { candidates, runs } = await controller.dryRun(job);
  const { p05, p95 } = candidates[0].runtimeS;
  expect(runs).toBe(7);
  expect(runtimes.filter((runtimeS) => runtimeS >= p05 && runtimeS <= p95).length).toBeGreaterThan(3);
  expect(await controller.history.list()).toEqual(history);
});
