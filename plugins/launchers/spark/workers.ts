import { z } from 'zod';
import { finding, pluralize, type AnalyzerContext, type Configuration, type Monitor, type Verdict } from 'mapek/plugin';
import { getJson } from '../web.js';

const NAME = 'spark workers';
/** Spark's default for `spark.executor.memory`. */
const DEFAULT_MEMORY_GIB = 1;

const answerSchema = z.object({
  workers: z.array(z.object({ state: z.string(), cores: z.number(), memory: z.number() })),
});
type Worker = { cores: number; memoryGib: number };

/** Reads the live workers of a standalone master. */
export function workersMonitor(masterUi: string): Monitor {
  async function read(): Promise<Worker[]> {
    const { workers } = await getJson(new URL(`${masterUi.replace(/\/+$/, '')}/json/`), answerSchema);
    return workers
      .filter(({ state }) => state === 'ALIVE')
      .map(({ cores, memory }) => ({ cores, memoryGib: memory / 1024 }));
  }

  async function census(): Promise<string> {
    const workers = await read();
    if (workers.length === 0) throw new Error('no worker is alive');
    const cores = workers.reduce((sum, worker) => sum + worker.cores, 0);
    return `${pluralize(workers.length, 'live worker')} with ${pluralize(cores, 'core')}`;
  }

  const fix = 'Set "masterUi" to the web address of a standalone master, usually on port 8080, and start its workers.';
  return {
    name: NAME,
    subjectOf: ({ application }) => (application.launch === 'spark' ? '' : undefined),
    read,
    doctor: async () => [await finding('the master', fix, census)],
  };
}

/** Spark accepts an executor that fits on no worker, and then waits for ever. */
export function fitToWorkers({ parameters }: Configuration, { reading }: AnalyzerContext): Verdict | undefined {
  const workers = reading(NAME) as Worker[] | undefined;
  if (!workers) return undefined;
  if (workers.length === 0) return { defer: 'the Spark master has no live worker' };
  const { executors = 1, executorCores = 1, executorMemoryGib = DEFAULT_MEMORY_GIB } = parameters;
  const fitting = ({ cores, memoryGib }: Worker): number =>
    Math.floor(Math.min(cores / +executorCores, memoryGib / +executorMemoryGib));
  const room = workers.reduce((sum, worker) => sum + fitting(worker), 0);
  return room < +executors
    ? { reject: `Spark's workers have room for ${pluralize(room, 'executor')} of this size` }
    : undefined;
}
