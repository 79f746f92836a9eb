import { join } from 'node:path';
import { createController, importHistory } from 'mapek';
import { onTestFinished } from 'vitest';
import { scratch } from './scratch.js';

/** A controller with an empty history, and ways to fill it from text and to read it back. */
export async function emptySite(options) {
  const controller = await createController({ knowledge: ':memory:', ...options });
  onTestFinished(() => controller.close());
  const { history } = controller;
  return {
    controller,
    history,
    load: (content, { name = 'runs.txt', ...given } = {}) =>
      importHistory(history, join(scratch({ [name]: content }), name), given),
    runs: () => history.since(0, 100_000),
  };
}

/** Imports `content` into an empty history. */
export async function imported(content, options) {
  const site = await emptySite();
  return { ...(await site.load(content, options)), runs: await site.runs() };
}
