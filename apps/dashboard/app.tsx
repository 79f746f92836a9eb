import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Responses } from '../http/responses.js';
import { hasStatus, signOut, storedToken } from './client.js';
import { AdvicePage } from './history/advice.js';
import { HistoryPage } from './history/page.js';
import { useApi } from './use-api.js';
import { JobPage } from './jobs/job.js';
import { JobsPage } from './jobs/list.js';
import { useLocation, type PageProps } from './location.js';
import { PlanPage } from './plan/page.js';
import { SignIn, useTokenLink } from './sign-in.js';
import { SitePage } from './site/page.js';
import { Badge, ErrorNotice, LoadStatus } from './ui/status.js';
import { UsagePage } from './usage.js';

const PAGES: { name: string; title: string; Page: (props: PageProps) => VNode; isForOperators?: boolean }[] = [
  { name: 'jobs', title: 'Jobs', Page: (props) => (props.query.id ? <JobPage {...props} /> : <JobsPage {...props} />) },
  { name: 'plan', title: 'Plan', Page: PlanPage },
  { name: 'history', title: 'History', Page: HistoryPage },
  { name: 'advice', title: 'Advice', Page: AdvicePage },
  { name: 'usage', title: 'Usage', Page: UsagePage },
  { name: 'site', title: 'Site', Page: SitePage, isForOperators: true },
];

export function App(): VNode {
  const { page: name, query } = useLocation();
  const link = useTokenLink(name, () => me.reload());
  const me = useApi<Responses['Caller']>(link.isChecking ? undefined : 'me');
  const authError = !link.isChecking && hasStatus(me.error, 401) ? me.error : undefined;
  const isOffline = hasStatus(me.error, 0) || hasStatus(me.error, 503);
  const caller = authError ? undefined : me.data;
  const pages = PAGES.filter(({ isForOperators }) => caller && (!isForOperators || caller.isOperator));
  const page = pages.find((candidate) => candidate.name === name) ?? pages[0];

  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = page ? `${page.title} · mapek` : 'mapek';
    // The link that was followed may be gone.
    if (document.activeElement === document.body && location.hash) main.current!.focus({ preventScroll: true });
  }, [page, query.id]);

  return (
    <>
      <header>
        <span class="brand">
          <img src="assets/icon.svg" alt="" width="26" height="26" />
          mapek
        </span>
        <nav aria-label="Pages">
          {pages.map((any) => (
            <a href={`#${any.name}`} aria-current={any === page ? 'page' : undefined}>
              {any.title}
            </a>
          ))}
        </nav>
        <span class="session">
          {caller && <small>{caller.owner || 'operator'}</small>}
          {caller && storedToken() && (
            <button type="button" onClick={() => (signOut(), location.reload())}>
              Sign out
            </button>
          )}
          <span role="status">
            {(me.data ?? me.error) && <Badge text={authError ? 'signed out' : isOffline ? 'offline' : 'live'} />}
          </span>
        </span>
      </header>
      {isOffline && (
        <p class="notice bad banner" role="alert">
          The server cannot be reached, so this page may be out of date. It keeps trying.
        </p>
      )}
      <main ref={main} tabIndex={-1}>
        <ErrorNotice error={link.error} />
        {authError && <SignIn authError={authError} onSignIn={() => location.reload()} />}
        {!authError && !caller && <LoadStatus of={me} />}
        {page && (
          <page.Page
            key={JSON.stringify([caller, query.id, query.again])}
            query={query}
            isOperator={caller!.isOperator}
          />
        )}
      </main>
    </>
  );
}
