import { expect, test } from 'vitest';
import { experimenting, knowing, scratchController } from '../../../support/controller.js';

const jobWith = (parameters) => ({
  application: { name: 'solver', command: ['solve'], parameters },
  resources: [{ name: 'here', backend: 'local' }],
  utility: 'time',
});
const job = jobWith({ algo: { values: ['a', 'b'] } });
const oracle = knowing(({ algo }) => (algo === 'a' ? 311 : 100));

test('a plan names the best choice and the next, and compares them to two digits', async () => {
  const { reasons } = await (await scratchController({ plugins: [oracle] })).plan(job);
  expect(reasons.slice(0, 2)).toEqual([
    'Running on "here" with algo b has the least expected loss for "time".',
    'The next choice is to run on "here" with algo a. That would take 3.1 times as much time and cost 3.1 times as much.',
  ]);
});

test('an experiment is followed by the name of the safest choice', async () => {
  const controller = await scratchController({ plugins: [oracle, experimenting({ algo: 'a', k: 1, m: 1 })] });
  const { reasons } = await controller.plan(
    jobWith({ algo: { values: ['a', 'b'] }, k: { values: [1, 2] }, m: { values: [1, 2] } }),
  );
  expect(reasons[0]).toBe('Running on "here" with algo a, k 1 and m 1 is an experiment: it is untried.');
  expect(reasons[1]).toMatch(
    /^The safest choice is to run on "here" with algo b, k \d and m \d\. That would take 68% less/,
  );
});

test.each(['failed', 'out-of-memory'])(
  'runs that all ended as %s are no successful runs, and no certainty',
  async (status) => {
    const [controller, only] = [await scratchController(), jobWith({ memoryGib: 1 })];
    const run = { job: only, configuration: { resource: 'here' }, status, runtimeS: 50, peakMemoryGib: 1 };
    await controller.record(Array(30).fill(run));
    expect((await controller.plan(only)).reasons).toEqual([
      'Running on "here" is the only feasible choice.',
      'The estimate is a guess: this application has no successful runs yet.',
      expect.stringMatching(/^The chance that this run fails is (over 99\.9|\d\d(\.\d)?)%\.$/),
    ]);
  },
);
