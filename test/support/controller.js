import { join } from 'node:path';
import { createController, exactly } from 'mapek';
import { configurationsOf } from 'mapek/plugin';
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

/**
 * A plugin whose planner takes a configuration with these `values` only as an experiment, whenever it may make one, or
 * where there is no other.
 */
export const experimenting = (values) => ({
  name: 'experimenter',
  planner: {
    async rank({ grids, admit, predict, weigh, experiments }) {
      const choices = grids
        .flatMap((grid) => [...configurationsOf(grid)].filter(admit))
        .flatMap((configuration) => weigh(configuration, predict(configuration)) ?? [])
        .sort((a, b) => a.loss - b.loss);
      const isTrial = ({ configuration }) =>
        Object.entries(values).every(([name, value]) => configuration.parameters[name] === value);
      const [trial, safe] = [choices.find(isTrial), choices.filter((choice) => !isTrial(choice))];
      if (!safe.length) return choices;
      return experiments && trial ? [{ ...trial, experiment: 'it is untried' }, ...safe] : safe;
    },
  },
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
