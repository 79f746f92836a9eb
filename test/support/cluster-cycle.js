import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createController } from 'mapek';
import { expect, onTestFinished } from 'vitest';

/** A controller that keeps its files in `folder` and closes with the test. */
export async function controllerIn(folder, plugins, options) {
  const controller = await createController({ knowledge: join(folder, 'knowledge.db'), plugins, ...options });
  onTestFinished(() => controller.close());
  return controller;
}

export const outputOf = ({ outputs }, name) =>
  readFileSync(outputs.find((output) => output.name === name).path, 'utf8');

/** The files that `checkCycle` needs in its folder. */
export const STUDY_FILES = { 'in/a.txt': 'a\n', 'in/b.txt': 'b\n', 'in/c.txt': 'c\n' };

/** Plans a parameter study on a resource, runs and merges it, and checks that the next plan has learnt from it. */
export async function checkCycle(controller, directory, resource, times = ['waitS', 'transferS']) {
  const job = {
    directory,
    application: {
      name: 'upper case',
      command: ['sh', '-c', 'sleep 2; cat "$@" | tr a-z A-Z >out-${part}', 'sh', '${texts}'],
      inputs: { texts: 'in/*.txt' },
      outputs: ['out-*'],
      split: {
        over: 'texts',
        parts: 3,
        merge: { command: ['sh', '-c', 'cat "$@" >all', 'sh', '${outputs}'], outputs: ['all'] },
      },
    },
    resources: [{ ...resource, parameters: { vcpus: { values: [2, 999] } } }],
  };
  const { rejected } = await controller.plan(job);
  expect(rejected).toMatchObject([{ reason: expect.stringContaining('allows vcpus up to') }]);

  const ended = await controller.wait((await controller.submit(job)).id);
  expect(ended.status, ended.reason).toBe('succeeded');
  expect(outputOf(ended, 'all')).toBe('A\nB\nC\n');
  const [run] = await controller.history.list();
  for (const time of times) expect(run).toHaveProperty(time, expect.any(Number));

  const { best } = await controller.plan(job);
  expect(best.runtimeS.p50 / ended.runtimeS).toBeGreaterThan(0.5);
  expect(best.runtimeS.p50 / ended.runtimeS).toBeLessThan(2);
}
