import { join } from 'node:path';
import { createController, exactly } from 'mapek';
import { onTestFinished } from 'vitest';
import { scratch } from './scratch.js';

/** A controller with a knowledge base and workspace of its own, which lasts until the test ends. */
export async function scratchController(options = {}) {
  const controller = await createController({ knowledge: ':memory:', workspace: join(scratch(), 'jobs'), ...options });
  onTestFinished(() => controller.close());
  return controller;
}

/** A plugin whose model answers `runtimeOf(parameters, resource)`, exactly unless that is a distribution. */
export const knowing = (runtimeOf) => ({
  name: 'oracle',
  model: () => ({
    learn() {},
    forJob:
      () =>
      ({ parameters, resource }) => {
        const runtime = runtimeOf(parameters, resource);
        return { runtimeS: typeof runtime === 'number' ? exactly(runtime) : runtime, runs: 10 };
      },
  }),
});

/** A job that runs `script` in Node on the local backend. */
export function nodeJob(script, { args = [], ...application } = {}, rest = {}) {
  return {
    application: { name: 'script', command: [process.execPath, '-e', script, '--', ...args], ...application },
    resources: [{ name: 'here', backend: 'local' }],
    ...rest,
  };
}

export const finished = async (controller, job, options) => controller.wait((await controller.submit(job, options)).id);
