import { errorMessage } from '../../../descriptors/index.js';
import { wallClock } from '../../clock.js';
import { withTimeout } from '../../concurrency.js';

/** A read that has timed out and is still pending is given up after this many times the timeout. */
const ABANDON_AFTER = 5;

/** Reads a driver or a monitor, and turns every failure into `error`. */
export class GuardedSource<T> {
  /** Why the last read failed. */
  error: string | undefined;
  #isPending = false;
  #retryAtS = -Infinity;

  constructor(
    readonly name: string,
    private readonly call: () => Promise<T>,
    private readonly timeoutS: number,
  ) {}

  async read(): Promise<T | undefined> {
    // Failing at once keeps a hung source from delaying every reading, and from piling up calls.
    if (this.#isPending && wallClock.nowS() < this.#retryAtS) return undefined;
    this.#isPending = true;
    try {
      const call = (): Promise<T> => this.call().finally(() => (this.#isPending = false));
      const result = await withTimeout(call, this.timeoutS, 'readTimeoutS');
      this.error = undefined;
      return result;
    } catch (error) {
      this.#retryAtS = wallClock.nowS() + ABANDON_AFTER * this.timeoutS;
      this.error = errorMessage(error) || 'read() failed';
      return undefined;
    }
  }
}
