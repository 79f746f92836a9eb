import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { signIn, storedToken, type ApiError } from './client.js';
import { useAction } from './hooks.js';
import { ErrorNotice, Notice } from './ui/widgets.js';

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
