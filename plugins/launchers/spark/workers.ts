import { z } from 'zod';
import { errorMessage, finding, pluralize, sum, type Monitor, type Values, type Verdict } from 'mapek/plugin';
import { getJson } from '../web.js';

export const WORKERS_MONITOR = 'spark workers';
/** Spark's default for `spark.executor.memory`. */
const DEFAULT_MEMORY_GIB = 1;

const answerSchema = z.object({
  status: z.string().optional(),
  workers: z.array(z.object({ state: z.string(), cores: z.number(), memory: z.number() })),
});
export type Worker = { cores: number; memoryGib: number };

/** A standby master lists no workers, which is an error and not an empty cluster. */
async function readWorkers(masterUi: string): Promise<Worker[]> {
  const { status = 'ALIVE', workers } = await getJson(new URL(`${masterUi.replace(/\/+$/, '')}/json/`), answerSchema);
  if (status !== 'ALIVE') throw new Error(`the master at ${new URL(masterUi).host} is ${status}`);
  return workers
    .filter(({ state }) => state === 'ALIVE')
    .map(({ cores, memory }) => ({ cores, memoryGib: memory / 1024 }));
}

/** Reads the live workers of whichever standalone master is active. */
export function workersMonitor(masterUis: readonly string[]): Monitor {
  const read = (): Promise<Worker[]> =>
    Promise.any(masterUis.map(readWorkers)).catch(({ errors }: AggregateError) => {
      throw new Error(errors.map(errorMessage).join('; '));
    });

  async function summarize(): Promise<string> {
    const workers = await read();
    if (workers.length === 0) throw new Error('no worker is alive');
    const cores = sum(workers.map(({ cores }) => cores));
    return `${pluralize(workers.length, 'live worker')} with ${pluralize(cores, 'core')}`;
  }

  const fix = 'Set "masterUi" to the web address of a standalone master, usually on port 8080, and start its workers.';
  return {
    name: WORKERS_MONITOR,
    subjectOf: ({ application }) => (application.launch === 'spark' ? '' : undefined),
    read,
    doctor: async () => [await finding('the master', fix, summarize)],
  };
}

/** Spark accepts an executor that fits on no worker, and then waits for ever. */
export function fitToWorkers(parameters: Values, workers: readonly Worker[] | undefined): Verdict | undefined {
  if (!workers) return undefined;
  if (workers.length === 0) return { defer: 'the Spark master has no live worker' };
  const { executors = 1, executorCores = 1, executorMemoryGib = DEFAULT_MEMORY_GIB } = parameters;
  const fitting = ({ cores, memoryGib }: Worker): number =>
    Math.floor(Math.min(cores / +executorCores, memoryGib / +executorMemoryGib));
  const room = sum(workers.map(fitting));
  return room < +executors
    ? { reject: `Spark's workers have room for ${pluralize(room, 'executor')} of this size` }
    : undefined;
}
