import { useEffect, useState } from 'preact/hooks';
import { hasEnded } from '../../../core/index.js';
import type { JobSummary } from '../../http/views.js';

export const shownStatus = ({ status, isCancelling }: JobSummary): string =>
  isCancelling && !hasEnded(status) ? 'stopping' : status;

/** The whole seconds from one Unix time to another. The browser's clock may be behind the server's. */
export const secondsSince = (startS: number | undefined, nowS: number): number | undefined =>
  startS === undefined ? undefined : Math.max(0, Math.floor(nowS - startS));

/** The time in Unix seconds, which is updated every second while `ticks`. */
export function useNowS(ticks: boolean): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = ticks ? setInterval(() => setTick((tick) => tick + 1), 1000) : undefined;
    return () => clearInterval(timer);
  }, [ticks]);
  return Date.now() / 1000;
}
