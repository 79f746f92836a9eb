import { setImmediate } from 'node:timers/promises';

const LONGEST_STRETCH_MS = 10;

/** Lets long work give way to the host's event loop: `if (breather.isDue) await breather.breathe()`. */
export class Breather {
  private sinceMs = performance.now();

  get isDue(): boolean {
    return performance.now() - this.sinceMs > LONGEST_STRETCH_MS;
  }

  async breathe(): Promise<void> {
    await setImmediate();
    this.sinceMs = performance.now();
  }
}
