import { availableParallelism } from 'node:os';
import { setImmediate } from 'node:timers/promises';
import type { Tinypool } from 'tinypool';
import type { Plugin } from '../../../core/index.js';
import { InputError, type Problem } from '../../../descriptors/index.js';
import { loadPlugins } from './config.js';
import { splitRange, type DrawRange, type StudyKind } from './study.js';

/** Starting a thread costs about this much, so shorter work stays on the main thread. */
const THREAD_MS = 400;
const YIELD_EVERY_MS = 50;
const RANGES = 200;
const MAX_THREADS = 256;

export interface StudyOptions {
  /** Policies and readers as objects. They cannot cross to another thread, so the study stays on this one. */
  plugins?: readonly Plugin[];
  /** The path or URL of a module whose default export has `plugins`. Each thread loads it. */
  config?: string;
  /** By default all cores, if the work takes long enough. */
  threads?: number;
  /** Called with the share of the work that is done. */
  onProgress?: (share: number) => void;
  signal?: AbortSignal;
}

/** The start-up data of a worker thread. */
export interface WorkerData {
  kind: StudyKind<unknown, unknown>['name'];
  input: unknown;
  config: string | undefined;
}
export type WorkerAnswer<Draw> = { draws: Draw[] } | { problems: Problem[] };

/** Makes a study's draws, all by default, on this thread and on others. */
export async function drawAll<Input, Draw>(
  kind: StudyKind<Input, Draw>,
  input: Input,
  { plugins = [], config, threads, onProgress, signal }: StudyOptions,
  { from: first, to: end }: DrawRange = { from: 0, to: kind.drawsIn(input) },
): Promise<Draw[]> {
  if (threads !== undefined && !(Number.isInteger(threads) && threads >= 1 && threads <= MAX_THREADS)) {
    throw new InputError(`threads must be a whole number from 1 to ${MAX_THREADS}, not ${threads}`);
  }
  const draws = new Array<Draw>(end - first);
  const ranges = splitRange(draws.length, RANGES);
  const startMs = performance.now();
  const workers: Promise<void>[] = [];
  const failure = new AbortController();
  let spareThreads = plugins.length ? 0 : (threads ?? availableParallelism()) - 1;
  let pool: Tinypool | undefined;
  let [done, yieldedMs] = [0, startMs];

  const work = async (pool: Tinypool): Promise<void> => {
    for (let range; (range = ranges.pop()); onProgress?.(done / draws.length)) {
      const answer = (await pool.run({ from: first + range.from, to: first + range.to })) as WorkerAnswer<Draw>;
      if ('problems' in answer) throw new InputError(answer.problems);
      for (const [i, draw] of answer.draws.entries()) draws[range.from + i] = draw;
      done += answer.draws.length;
    }
  };
  const startWorkers = async (count: number): Promise<void> => {
    spareThreads = 0;
    if (count <= 0) return;
    const { Tinypool } = await import('tinypool');
    const workerData: WorkerData = { kind: kind.name, input, config };
    const filename = new URL('./worker.js', import.meta.url).href;
    pool = new Tinypool({ filename, workerData, minThreads: count, maxThreads: count });
    while (count-- > 0) workers.push(work(pool).catch((error: unknown) => failure.abort(error)));
  };
  const yieldNow = async (share: number): Promise<void> => {
    onProgress?.((done + share) / draws.length);
    const spentMs = performance.now() - startMs;
    const leftMs = spentMs * (draws.length / (done + share) - 1);
    if (spentMs > THREAD_MS / 2 && leftMs > 2 * THREAD_MS) await startWorkers(Math.min(spareThreads, ranges.length));
    await setImmediate();
    signal?.throwIfAborted();
    failure.signal.throwIfAborted();
    yieldedMs = performance.now();
  };
  const yieldIfDue = (share: number): Promise<void> | void =>
    performance.now() - yieldedMs > YIELD_EVERY_MS ? yieldNow(share) : undefined;

  try {
    signal?.throwIfAborted();
    const draw = kind.prepare(input, { plugins: [...(await loadPlugins(config)), ...plugins], onProgress: yieldIfDue });
    if (threads !== undefined) await startWorkers(Math.min(spareThreads, ranges.length - 1));
    for (let range; (range = ranges.shift());) {
      for (let i = range.from; i < range.to; i++, done++) {
        await yieldIfDue(0);
        draws[i] = await draw(first + i);
      }
    }
    await Promise.all(workers);
    failure.signal.throwIfAborted();
    onProgress?.(1);
    return draws;
  } finally {
    ranges.length = 0;
    await pool?.destroy();
  }
}
