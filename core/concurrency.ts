import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 10;

/** Keeps long work from blocking the host's event loop: `if (slice.isDue) await slice.yield()`. */
export class TimeSlice {
  private startMs = performance.now();

  get isDue(): boolean {
    return performance.now() - this.startMs > SLICE_MS;
  }

  async yield(): Promise<void> {
    await setImmediate();
    this.startMs = performance.now();
  }
}

/** Tracks background tasks, so that a caller can wait for all of them and no rejection goes unhandled. */
export class PendingTasks {
  private readonly pending = new Set<Promise<unknown>>();
  private readonly waiters: (() => void)[] = [];

  constructor(private readonly onError: (error: unknown) => void) {}

  /** Returns a function that stops `idle` from waiting for this task. */
  add(task: Promise<unknown>): () => void {
    const detach = (): void => {
      if (this.pending.delete(task) && !this.pending.size) for (const resolve of this.waiters.splice(0)) resolve();
    };
    this.pending.add(task);
    task.then(detach, (error) => (this.onError(error), detach()));
    return detach;
  }

  /** Resolves once no task is pending, including tasks added in the meantime. */
  async idle(): Promise<void> {
    while (this.pending.size) await new Promise<void>((resolve) => this.waiters.push(resolve));
  }
}

/** Rejects if `work` has not finished in `timeoutS` of real time. The work itself goes on. The error names the `option` that set the limit. */
export async function withTimeout<T>(work: () => T | Promise<T>, timeoutS: number, option?: string): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise<never>((_, reject) => {
    timer = setTimeout(
      () => reject(new Error(`no answer in ${timeoutS} s${option ? ` (${option})` : ''}`)),
      1000 * timeoutS,
    );
  });
  try {
    return await Promise.race([work(), timeout]);
  } finally {
    clearTimeout(timer);
  }
}

/** Waits for a callback, unless a signal aborts first. `listen` returns the function that stops listening. */
export function abortable<T>(listen: (resolve: (value: T) => void) => () => void, signals: AbortSignal[]): Promise<T> {
  const cleanUps: (() => void)[] = [];
  return new Promise<T>((resolve, reject) => {
    for (const signal of signals) {
      signal.throwIfAborted();
      const abort = (): void => reject(signal.reason as Error);
      signal.addEventListener('abort', abort);
      cleanUps.push(() => signal.removeEventListener('abort', abort));
    }
    cleanUps.push(listen(resolve));
  }).finally(() => cleanUps.forEach((cleanUp) => cleanUp()));
}

/** Exponential backoff: `first` after one failure, doubling with each further one, up to `max`. */
export const backoff = (failures: number, first: number, max: number): number =>
  Math.min(first * 2 ** (failures - 1), max);

/**
 * Merges concurrent calls. All callers who arrive while `call` is running share the next call, which gets their
 * arguments together. No caller joins a call that has begun, so a result is never older than its request.
 */
export function batched<A, T>(call: (args: A[]) => Promise<T>): (args?: readonly A[]) => Promise<T> {
  let running: Promise<unknown> = Promise.resolve();
  let next: { args: (readonly A[])[]; result: Promise<T> } | undefined;
  return (args = []) => {
    if (!next) {
      const all: (readonly A[])[] = [];
      const result = running.then(() => {
        next = undefined;
        return call(all.flat());
      });
      running = result.catch(() => {});
      next = { args: all, result };
    }
    next.args.push(args);
    return next.result;
  };
}

/** Throws if a method that must be synchronous returned a promise, and keeps its rejection from ending the process. */
export function synchronous<T>(result: T, method: string): T {
  if (typeof (result as PromiseLike<unknown> | undefined)?.then !== 'function') return result;
  (result as PromiseLike<unknown>).then(undefined, () => {});
  throw new Error(`${method}() must be synchronous and return no promise; do asynchronous work in a monitor`);
}
