import { ApiError, send } from './client.js';
import { showFailure } from './widgets.js';

export type Connection = 'live' | 'offline' | 'refused';

const RETRY_MS = 1500;
/** The server sends a heartbeat every 15 s. */
const SILENCE_MS = 40_000;
const PAUSE_MS = 400;

const news = new EventTarget();

/** Listens to the server until it refuses the caller. A page loads what it shows anew, so any event will do. */
export async function follow(report: (connection: Connection) => void): Promise<void> {
  for (;;) {
    const patience = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    try {
      const reader = (await send('events?phase=execute', { signal: patience.signal })).body!.getReader();
      report('live');
      while (!(await reader.read()).done) {
        clearTimeout(timer);
        timer = setTimeout(() => patience.abort(), SILENCE_MS);
        news.dispatchEvent(new Event('news'));
      }
    } catch (error) {
      if (error instanceof ApiError && error.status === 401) return report('refused');
    }
    clearTimeout(timer);
    report('offline');
    await pause(RETRY_MS);
  }
}

/** Loads now, after each event and every few seconds, until the page is left. It draws only what has changed. */
export async function keepFresh<T>(
  signal: AbortSignal,
  load: () => Promise<T>,
  draw: (data: T) => void,
): Promise<void> {
  let drawn: string | undefined;
  let hasFailed = false;
  while (!signal.aborted) {
    const turn = new AbortController();
    const changed = new Promise((resolve) => news.addEventListener('news', resolve, { signal: turn.signal }));
    try {
      const data = drawn !== undefined && document.hidden ? undefined : await load();
      if (signal.aborted) return turn.abort();
      if (hasFailed) showFailure(undefined);
      hasFailed = false;
      const text = data && JSON.stringify(data);
      if (text && text !== drawn) draw(data);
      drawn = text || drawn;
    } catch (error) {
      // The banner already says so when the server is away.
      hasFailed = !signal.aborted && !(error instanceof ApiError && error.status === 0);
      if (hasFailed) showFailure(error as Error);
    }
    await Promise.all([pause(PAUSE_MS), Promise.race([changed, pause(3000)])]);
    turn.abort();
  }
}

const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));
