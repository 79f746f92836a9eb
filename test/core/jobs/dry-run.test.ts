import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { logNormal } from 'mapek';
import { expect, test } from 'vitest';
import { knowing, nodeJob, scratchController } from '../../support/controller.js';
import { scratch } from '../../support/scratch.js';

const jobOf = (parameters = {}, rest = {}) => ({
  application: { name: 'solver' },
  resources: [{ name: 'cloud', parameters: { nodes: 2, pricePerHour: 3, ...parameters } }],
  ...rest,
});
const dryRun = async (job, runtime) => (await scratchController({ plugins: [knowing(() => runtime)] })).dryRun(job);

test('time, cost and energy equal their closed forms where the runtime is certain', async () => {
  const [{ timeS, cost, energyKwh, success }] = (await dryRun(jobOf({ billingUnitS: 3600, powerWatts: 500 }), 5400))
    .candidates;
  expect([timeS.p05, timeS.p95, cost.mean, energyKwh.mean, success]).toEqual(
    [5400, 5400, 12, 1.5, 1].map((x) => expect.closeTo(x)),
  );
});

test("the chance of meeting a deadline follows the model's distribution", async () => {
  const job = jobOf({}, { deadline: { withinS: 1000 * Math.exp(0.3), probability: 0.5 } });
  const [{ withinDeadline, runtimeS }] = (await dryRun(job, logNormal(1000, 0.3))).candidates;
  expect(withinDeadline).toBeCloseTo(0.841, 2);
  expect(runtimeS.p95 / 1000).toBeCloseTo(Math.exp(0.3 * 1.645), 1);
});

test('failures are retried as the job says, and paid for', async () => {
  const model = () => ({
    learn() {},
    forJob: () => () => ({ runtimeS: logNormal(3600, 0.01), failure: 0.5, runs: 9 }),
  });
  const controller = await scratchController({ plugins: [{ name: 'flaky', model }] });
  const outcomeOf = async (retry) => (await controller.dryRun(jobOf({}, { retry }), { draws: 1000 })).candidates[0];
  const [once, thrice] = [await outcomeOf(), await outcomeOf({ onFailure: true, attempts: 3 })];
  expect([once.success, thrice.success, thrice.meanAttempts]).toEqual(
    [0.5, 0.875, 1.75].map((x) => expect.closeTo(x, 1)),
  );
  expect(thrice.cost.mean / once.cost.mean).toBeCloseTo(1.75, 0);
});

test('it runs nothing, stores nothing, and says that it only repeats a guess', async () => {
  const folder = scratch();
  const controller = await scratchController({ workspace: join(folder, 'jobs') });
  const result = await controller.dryRun(
    nodeJob('fs.writeFileSync(process.argv[1], "")', { args: [join(folder, 'ran')] }),
  );
  expect(result).toMatchObject({ guess: true, runs: 0 });
  expect([existsSync(join(folder, 'ran')), existsSync(join(folder, 'jobs'))]).toEqual([false, false]);
  expect([await controller.jobs(), await controller.history.list({})]).toEqual([[], []]);
});
