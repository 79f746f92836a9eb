import { setTimeout as sleep } from 'node:timers/promises';
import { ThrottledError } from './provider.js';

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 60_000;
const PATIENCE_MS = 20_000;

type Pace = <T>(call: () => Promise<T>) => Promise<T>;

/**
 * A cloud throttles the account, not the call, so all calls share one back-off. A throttled call is sent again while
 * its caller can be expected to wait, and then fails with a `ThrottledError`.
 */
export function sharedPace(): Pace {
  let pauseMs = 0;
  let notBeforeMs = 0;

  return async (call) => {
    const giveUpMs = performance.now() + PATIENCE_MS;
    for (;;) {
      const waitMs = notBeforeMs - performance.now();
      if (notBeforeMs > giveUpMs) throw new ThrottledError('the cloud is throttling our requests');
      if (waitMs > 0) {
        await sleep(waitMs);
        continue;
      }
      try {
        const result = await call();
        pauseMs /= 2;
        return result;
      } catch (error) {
        if (!(error instanceof ThrottledError)) throw error;
        // Calls that were in flight together count as one refusal.
        if (notBeforeMs > performance.now()) continue;
        pauseMs = Math.min(Math.max(2 * pauseMs, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
        notBeforeMs = performance.now() + pauseMs;
      }
    }
  };
}
