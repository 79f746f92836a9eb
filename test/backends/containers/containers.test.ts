import { execFileSync } from 'node:child_process';
import { local } from 'mapek';
import { localHost } from 'mapek/kit';
import { backendSuite, BackendHarness } from 'mapek/testing';
import { describe, expect, test } from 'vitest';
import { controllerIn, outputOf } from '../../support/cluster-cycle.js';
import { processesIn } from '../../support/processes.js';
import { scratch } from '../../support/scratch.js';
import { spawningBackend } from '../../support/spawning-backend.js';

const create = () => local().backends[0];

describe.concurrent.each([
  ['Apptainer', process.env.MAPEK_TEST_IMAGE_FILE, '/no/such.sif'],
  ['Podman', 'localhost/tiny', 'localhost/no-such'],
])('%s', (_, container, missing) => {
  const suite = { create, order: { container } };
  // Under Podman a container does not get the variables that set-up lines export. Starting one may take the 3 s that
  // the check of the time limit allows, so limits have a test of their own below.
  const applies = ({ name }) => !/set-up lines first|time limit/.test(name);
  for (const { name, run } of backendSuite(suite).filter(applies)) test(name, run);

  test.for([
    ['timeout', 'echo up; trap "" TERM; setsid sleep 600 & sleep 600; :', { timeLimitS: 10 }],
    ['out-of-memory', 'echo up; tail /dev/zero', { memoryGib: 0.3 }],
  ])('a container that ends as %s leaves nothing behind', ([status, script, limits]) =>
    BackendHarness.run(suite, async (harness) => {
      const order = harness.order(script, limits);
      expect(await harness.complete(order)).toMatchObject([{ status }]);
      expect(await harness.read(order, 'part-0/stdout')).toBe('up\n');
      expect(processesIn(order)).toEqual([]);
      expect(execFileSync('podman', ['ps', '--all', '--format={{.Labels}}']).toString()).not.toContain(order.token);
    }),
  );

  test('a missing image fails with its name', () =>
    BackendHarness.run(suite, async (harness) => {
      expect(await harness.complete(harness.order('true', { container: missing }))).toMatchObject([
        { status: 'failed', reason: expect.stringContaining(`cannot run the image "${missing}"`) },
      ]);
    }));

  test('linked inputs can be read but not changed, whatever their path', () =>
    BackendHarness.run({ ...suite, create: () => spawningBackend(localHost()) }, async (harness) => {
      const inputs = [await harness.input('a,b:"c"', 'kept')];
      const command = ['sh', '-c', 'cat "$0"; echo changed 2>/dev/null >"$0"; cat "$0"', inputs[0].name];
      const order = harness.order('', { parts: [{ index: 0, command, inputs }] });
      await harness.complete(order);
      expect(await harness.read(order, 'part-0/stdout'), await harness.read(order, 'part-0/stderr')).toBe('keptkept');
    }));
});

test('a job names its container, and its variables reach the command unevaluated', async () => {
  const controller = await controllerIn(scratch(), [local()]);
  for (const container of [process.env.MAPEK_TEST_IMAGE_FILE, 'localhost/tiny']) {
    const command = ['sh', '-c', 'echo "$(cat /etc/image) $GIVEN" >out'];
    const application = { name: 'boxed', container, command, env: { GIVEN: '$(id) "x"' }, outputs: ['out'] };
    const { id } = await controller.submit({ application, resources: [{ name: 'here', backend: 'local' }] });
    expect(outputOf(await controller.wait(id), 'out')).toBe('tiny $(id) "x"\n');
  }
});

test('a registry image that Apptainer cannot fetch fails with its name', () =>
  BackendHarness.run({ create }, async (harness) => {
    const container = '127.0.0.1:1/no-such';
    const order = harness.order('true', { container, env: { MAPEK_CONTAINER_RUNTIME: 'apptainer' } });
    expect(await harness.complete(order)).toMatchObject([
      { status: 'failed', reason: expect.stringContaining(`cannot run the image "${container}"`) },
    ]);
  }));
