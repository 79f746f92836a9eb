import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { connection, hasStatus, send } from './client.js';

const POLL_MS = 1500;
const TIMEOUT_MS = 20_000;

export interface Resource<T> {
  /** The last good response. It stays while the next one loads or fails. */
  data?: T;
  error?: Error;
  /** Whether `data` belongs to an earlier path. */
  isStale: boolean;
  reload: () => void;
}

interface ResourceOptions {
  /** Default true. Otherwise it loads until it has succeeded once, with no timeout. */
  polls?: boolean;
  isText?: boolean;
}

/**
 * Loads a path, and again every few seconds while the tab is visible. The dashboard polls because an event stream
 * would hold one of the browser's six connections for each tab.
 */
export function useResource<T>(path: string | undefined, { polls = true, isText }: ResourceOptions = {}): Resource<T> {
  const [state, setState] = useState<{ path?: string; text?: string; error?: Error }>({});
  const [reloads, setReloads] = useState(0);
  useEffect(() => {
    if (path === undefined) return;
    const left = new AbortController();
    let timer: number | undefined;
    const poll = (): void => void (timer = window.setTimeout(() => void (document.hidden ? poll() : load()), POLL_MS));
    async function load(): Promise<void> {
      const signal = polls ? AbortSignal.any([left.signal, AbortSignal.timeout(TIMEOUT_MS)]) : left.signal;
      const result: typeof state = await send(path!, { signal })
        .then(async (response) => ({ path, text: await response.text(), error: undefined }))
        .catch((error: Error) => ({ error }));
      if (left.signal.aborted) return;
      setState((old) =>
        !result.error && !old.error && old.path === path && old.text === result.text ? old : { ...old, ...result },
      );
      if (polls || hasStatus(result.error, 0) || hasStatus(result.error, 429)) poll();
    }
    void load();
    return () => {
      left.abort();
      clearTimeout(timer);
    };
  }, [path, polls, reloads]);
  const data = useMemo(
    () => (isText || !state.text ? state.text : JSON.parse(state.text)) as T | undefined,
    [state.text],
  );
  return { data, error: state.error, isStale: state.path !== path, reload: () => setReloads((count) => count + 1) };
}

export interface Action {
  /** Does nothing while earlier work is in progress. */
  run: (work: (signal: AbortSignal) => Promise<unknown>) => void;
  /** Aborts the work in progress, and clears the error. */
  reset: () => void;
  isBusy: boolean;
  error?: Error;
}

/** Tracks work that the user starts. An error about the connection clears once the server answers again. */
export function useAction(): Action {
  const [state, setState] = useState<{ isBusy: boolean; error?: Error }>({ isBusy: false });
  const current = useRef<AbortController>();
  useEffect(() => {
    const clear = (): void => setState((old) => (hasStatus(old.error, 0) ? { isBusy: false } : old));
    connection.addEventListener('response', clear);
    return () => {
      connection.removeEventListener('response', clear);
      current.current?.abort();
    };
  }, []);
  const finish = (error?: Error): void => {
    current.current = undefined;
    setState({ isBusy: false, error });
  };
  return {
    ...state,
    run(work) {
      if (current.current) return;
      const { signal } = (current.current = new AbortController());
      setState({ isBusy: true });
      work(signal).then(
        () => signal.aborted || finish(),
        (error: Error) => signal.aborted || finish(error),
      );
    },
    reset() {
      current.current?.abort();
      finish();
    },
  };
}

/** The time in Unix seconds, which is updated every second while `ticks`. */
export function useNowS(ticks: boolean): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = ticks ? setInterval(() => setTick((tick) => tick + 1), 1000) : undefined;
    return () => clearInterval(timer);
  }, [ticks]);
  return Date.now() / 1000;
}
