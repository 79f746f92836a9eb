import { setTimeout as sleep } from 'node:timers/promises';
import { backoff } from 'mapek/plugin';
import { ThrottledError } from './provider.js';

const MIN_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 60_000;
const TIMEOUT_MS = 20_000;

/**
 * A cloud throttles the account, not the call, so all calls share one backoff. A throttled call is retried for up to
 * 20 s, and then fails with a `ThrottledError`.
 */
export function accountBackoff(): <T>(call: () => Promise<T>) => Promise<T> {
  let failures = 0;
  let notBeforeMs = 0;

  return async (call) => {
    const deadlineMs = performance.now() + TIMEOUT_MS;
    for (;;) {
      const waitMs = notBeforeMs - performance.now();
      if (notBeforeMs > deadlineMs) throw new ThrottledError('the cloud is throttling our requests');
      if (waitMs > 0) {
        await sleep(waitMs);
        continue;
      }
      try {
        const result = await call();
        failures = Math.max(0, failures - 1);
        return result;
      } catch (error) {
        if (!(error instanceof ThrottledError)) throw error;
        // Calls that were in flight together count as one failure.
        if (notBeforeMs > performance.now()) continue;
        notBeforeMs = performance.now() + backoff(++failures, MIN_BACKOFF_MS, MAX_BACKOFF_MS);
      }
    }
  };
}
