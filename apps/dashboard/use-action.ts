import { useEffect, useRef, useState } from 'preact/hooks';
import { connection, hasStatus } from './client.js';

interface ActionState {
  /** Does nothing while earlier work is in progress. */
  run: (work: (signal: AbortSignal) => Promise<unknown>) => void;
  /** Aborts the work in progress, and clears the error. */
  reset: () => void;
  isBusy: boolean;
  error?: Error;
}

/** Tracks work that the user starts. An error about the connection clears once the server answers again. */
export function useAction(): ActionState {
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
