import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { hasStatus, signIn, storedToken, type ApiError } from './client.js';
import { replaceLocation } from './location.js';
import { useAction } from './use-action.js';
import { ErrorNotice, Notice } from './ui/status.js';

export function SignIn({ authError, onSignIn }: { authError: ApiError; onSignIn: () => void }): VNode {
  const { run, isBusy, error } = useAction();
  const token = useRef<HTMLInputElement>(null);
  useEffect(() => token.current!.focus(), []);
  const onSubmit = (event: Event): void => {
    event.preventDefault();
    run(() => signIn(token.current!.value).then(onSignIn));
  };
  return (
    <form class="card narrow" onSubmit={onSubmit}>
      <h1>Sign in</h1>
      {storedToken() && <Notice>Your token is no longer valid.</Notice>}
      {authError.usesHostLogin && (
        <p>Sign in on the site that this dashboard is part of, or enter a token if you have one.</p>
      )}
      <label>
        Token
        <input ref={token} type="password" autocomplete="off" required />
      </label>
      {!authError.usesHostLogin && (
        <small>It is the value of MAPEK_TOKEN, or the one that "mapek serve" printed.</small>
      )}
      <ErrorNotice error={error} />
      <button class="primary" aria-busy={isBusy}>
        Sign in
      </button>
    </form>
  );
}

/** Signs in with the token of a `#token=` link, and takes it out of the browser's history. */
export function useTokenLink(page: string, onSignIn: () => void): { isChecking: boolean; error?: Error } {
  const token = /^token=(.+)/.exec(page)?.[1];
  const [error, setError] = useState<Error>();
  useEffect(() => {
    if (!token) return page ? setError(undefined) : undefined;
    let timer: number | undefined;
    const finish = (failure?: Error): void => {
      if (hasStatus(failure, 0)) return void (timer = window.setTimeout(attempt, 1500));
      setError(failure && new Error(`This link did not sign you in: ${failure.message}.`));
      replaceLocation(location.pathname);
      onSignIn();
    };
    const attempt = (): void => void signIn(token).then(() => finish(), finish);
    attempt();
    return () => clearTimeout(timer);
  }, [page]);
  return { isChecking: token !== undefined, error };
}
