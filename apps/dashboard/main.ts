import { ApiError, get, keepToken } from './client.js';
import { h, redraw } from './dom.js';
import { showHistory } from './history.js';
import { showJob } from './job.js';
import { showJobs } from './jobs.js';
import { follow, type Connection } from './live.js';
import { showPlanner } from './planner.js';
import { showSite } from './site.js';
import type { View } from './view.js';
import { badge, button, showFailure } from './widgets.js';

const PAGES: { name: string; title: string; show: (view: View) => Promise<void> }[] = [
  { name: 'jobs', title: 'Jobs', show: (view) => (view.query.has('id') ? showJob(view) : showJobs(view)) },
  { name: 'plan', title: 'Plan', show: showPlanner },
  { name: 'history', title: 'History', show: showHistory },
  { name: 'site', title: 'Site', show: showSite },
];

const [main, nav] = [document.querySelector('main')!, document.querySelector('nav')!];
let caller: { isOperator: boolean } | undefined;
let leaving = new AbortController();

function showPage(): void {
  const [name, query] = location.hash.slice(1).split(/\?(.*)/);
  const pages = PAGES.filter((page) => page.name !== 'site' || caller!.isOperator);
  const page = pages.find((candidate) => candidate.name === name) ?? pages[0]!;
  const links = pages.map((any) => h('a', { href: `#${any.name}`, 'aria-current': any === page && 'page' }, any.title));
  redraw(nav, links);
  document.title = `${page.title} · mapek`;
  leaving.abort();
  leaving = new AbortController();
  const root = h('div', { class: 'stack' });
  main.replaceChildren(root);
  // The link that was followed may be gone.
  if (document.activeElement === document.body && location.hash) main.focus({ preventScroll: true });
  page.show({ root, query: new URLSearchParams(query), signal: leaving.signal, ...caller! }).catch(showFailure);
}

function showConnection(connection: Connection): void {
  const status = document.getElementById('connection')!;
  const word = connection === 'refused' ? 'signed out' : connection;
  if (status.textContent !== word) status.replaceChildren(badge(word));
  document.getElementById('offline')!.hidden = connection !== 'offline';
  if (connection === 'refused') showSignIn();
}

function showSignIn(): void {
  caller = undefined;
  leaving.abort();
  nav.replaceChildren();
  const token = h('input', { type: 'password', autocomplete: 'off', required: true });
  const signIn = (): Promise<void> => {
    keepToken(token.value);
    return enter();
  };
  main.replaceChildren(
    h(
      'form',
      { class: 'card narrow' },
      h('h1', {}, 'Sign in'),
      h('label', {}, 'Token', token),
      h('small', {}, 'It is the value of MAPEK_TOKEN, or the one that "mapek serve" printed.'),
      button('Sign in', signIn, { type: 'submit', class: 'primary' }),
    ),
  );
  token.focus();
}

async function enter(): Promise<void> {
  const isFollowing = caller !== undefined;
  caller = await get('me');
  showPage();
  if (!isFollowing) void follow(showConnection);
}

function start(): void {
  // A fragment is not sent to the server, and is taken out of the browser's history here.
  const token = /^#token=(.+)/.exec(location.hash)?.[1];
  if (token) {
    keepToken(token);
    history.replaceState(null, '', location.pathname);
  }
  if (caller && !token) return showPage();
  enter().catch((error: unknown) => {
    const isRefused = error instanceof ApiError && error.status === 401;
    showConnection(isRefused ? 'refused' : 'offline');
    if (!isRefused) setTimeout(start, 1500);
  });
}

addEventListener('hashchange', start);
start();
