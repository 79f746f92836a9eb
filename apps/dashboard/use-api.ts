import { useEffect, useMemo, useState } from 'preact/hooks';
import { hasStatus, send } from './client.js';

const POLL_MS = 1500;
const TIMEOUT_MS = 20_000;
const TRANSIENT_STATUSES = [0, 429, 503];

export interface ApiState<T> {
  /** The last good response. It stays while the next one loads or fails. */
  data?: T;
  error?: Error;
  /** Whether `data` belongs to an earlier path. */
  isStale: boolean;
  reload: () => void;
}

interface LoadOptions {
  /** Default true. Otherwise it loads once, with no timeout, and again only after a transient failure. */
  polls?: boolean;
  isText?: boolean;
}

/**
 * Loads a path, and again every few seconds while the tab is visible. The dashboard polls because an event stream
 * would hold one of the browser's six connections for each tab.
 */
export function useApi<T>(path: string | undefined, { polls = true, isText }: LoadOptions = {}): ApiState<T> {
  const [state, setState] = useState<{ path?: string; text?: string; error?: Error }>({});
  const [reloads, setReloads] = useState(0);
  useEffect(() => {
    if (path === undefined) return;
    const abandoned = new AbortController();
    let timer: number | undefined;
    const poll = (): void => void (timer = window.setTimeout(() => void (document.hidden ? poll() : load()), POLL_MS));
    async function load(): Promise<void> {
      const signal = polls ? AbortSignal.any([abandoned.signal, AbortSignal.timeout(TIMEOUT_MS)]) : abandoned.signal;
      const result: typeof state = await send(path!, { signal })
        .then(async (response) => ({ path, text: await response.text(), error: undefined }))
        .catch((error: Error) => ({ error }));
      if (abandoned.signal.aborted) return;
      setState((old) =>
        !result.error && !old.error && old.path === path && old.text === result.text ? old : { ...old, ...result },
      );
      if (polls || TRANSIENT_STATUSES.some((status) => hasStatus(result.error, status))) poll();
    }
    void load();
    return () => {
      abandoned.abort();
      clearTimeout(timer);
    };
  }, [path, polls, reloads]);
  const data = useMemo(
    () => (isText || !state.text ? state.text : JSON.parse(state.text)) as T | undefined,
    [state.text],
  );
  return { data, error: state.error, isStale: state.path !== path, reload: () => setReloads((count) => count + 1) };
}
