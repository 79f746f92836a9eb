import { readJob } from 'mapek';
import { expect, test } from 'vitest';
import { licenceSeats } from '../../examples/seats/seats.js';
import { mapek } from '../support/cli.js';
import { finished, scratchController } from '../support/controller.js';

test('the plugin changes a plan, and says why', async () => {
  const job = await readJob('examples/seats/job.json');
  expect((await (await scratchController()).plan(job)).best.configuration.parameters.nodes).toBe(8);

  const { best, rejected } = (await mapek(['plan', 'job.json', '--json'], { cwd: 'examples/seats' })).json;
  expect(best.configuration.parameters.nodes).toBe(3);
  expect(rejected).toMatchObject([{ by: 'seats', count: 5 }]);
});

test('50 jobs submitted at once never hold more seats than there are', async () => {
  const held = new Map();
  let most = 0;
  const backend = {
    name: 'counting',
    pollS: 0.005,
    async start({ token, nodes, vcpus }) {
      held.set(token, nodes * vcpus);
      most = Math.max(
        most,
        [...held.values()].reduce((a, b) => a + b),
      );
      return {};
    },
    find: async ({ token }) => (held.has(token) ? {} : undefined),
    poll: async (attempts) =>
      attempts.map(({ order }) => ({ token: order.token, parts: [{ index: 0, status: 'succeeded', runtimeS: 60 }] })),
    cancel: async () => {},
    release: async ({ token }) => void held.delete(token),
  };
  const controller = await scratchController({
    plugins: [licenceSeats({ application: 'solver', total: 12 }), { name: 'counting', backends: [backend] }],
  });
  const job = {
    application: { name: 'solver', command: ['solve'], launch: 'mpi' },
    resources: [{ name: 'cluster', backend: 'counting', parameters: { nodes: { min: 1, max: 8 }, vcpus: 4 } }],
  };
  const jobs = await Promise.all(Array.from({ length: 50 }, () => finished(controller, job)));
  expect(jobs.map(({ status }) => status)).toEqual(Array(50).fill('succeeded'));
  expect(most).toBe(12);
});
