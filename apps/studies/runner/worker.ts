import { workerData } from 'node:worker_threads';
import { InputError } from '../../../descriptors/index.js';
import { loadPlugins } from './config.js';
import { STUDY_KINDS } from './kinds.js';
import { drawRange, type DrawRange } from './study.js';
import type { WorkerAnswer, WorkerData } from './threads.js';

// tinypool puts its own data first.
const { kind, input, config } = (workerData as [unknown, WorkerData])[1];
let draw: ((index: number) => unknown) | undefined;

export default async function answer(range: DrawRange): Promise<WorkerAnswer<unknown>> {
  try {
    draw ??= STUDY_KINDS[kind].prepare(input, { plugins: await loadPlugins(config), onProgress() {} });
    return { draws: await drawRange(draw, range) };
  } catch (error) {
    // An error's class does not cross between threads.
    if (error instanceof InputError) return { problems: [...error.problems] };
    throw error;
  }
}
