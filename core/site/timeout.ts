import { formatDuration } from '../format.js';

export class TimeoutError extends Error {}

/** Calls plugin code that may throw, or never settle. `option` names the setting that gave `timeoutS`. */
export async function withTimeout<T>(call: () => T | Promise<T>, timeoutS: number, option: string): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise<never>((_resolve, reject) => {
    const expire = (): void => reject(new TimeoutError(`no answer within ${formatDuration(timeoutS)} (${option})`));
    timer = setTimeout(expire, timeoutS * 1000);
  });
  try {
    return await Promise.race([timeout, (async () => call())()]);
  } finally {
    clearTimeout(timer);
  }
}
