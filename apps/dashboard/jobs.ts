import { formatDuration, formatNumber, JOB_STATUSES } from '../../core/index.js';
import type { JobSummary } from '../http/views.js';
import { get } from './client.js';
import { h, redraw } from './dom.js';
import { keepFresh } from './live.js';
import { withQuery, type View } from './view.js';
import { badge, empty, heading, maybe, moment, placeOf, select, small, table, tiles } from './widgets.js';

interface Page {
  jobs: JobSummary[];
  next?: string;
}

export function showJobs({ root, query, signal, isOperator }: View): Promise<void> {
  const [status, after] = [query.get('status'), query.get('after')];
  const choice = select(
    'Status',
    [['', 'Any status'], ...JOB_STATUSES.map((any): [string, string] => [any, any])],
    status ?? '',
  );
  choice.addEventListener('change', () => (location.hash = withQuery('jobs', { status: choice.value })));
  const body = h('div', { class: 'stack' });
  root.append(heading('Jobs', choice), body);

  const load = (): Promise<Page> => get(withQuery('jobs', { status, after, limit: '50' }));
  return keepFresh(signal, load, ({ jobs, next }) => {
    if (!jobs.length) {
      const start = h('a', { href: '#plan' }, 'Plan a job');
      return redraw(
        body,
        empty(status ? `No job is ${status}` : 'No jobs yet', start, ', and it will appear here as it runs.'),
      );
    }
    const list = table('Jobs', jobs, [
      [
        'Job',
        (job) => [
          h('a', { href: withQuery('#jobs', { id: job.id }) }, job.name),
          small(job.name === job.application ? undefined : job.application),
        ],
      ],
      ['Status', (job) => badge(job.status)],
      isOperator && jobs.some(({ owner }) => owner) && ['Owner', (job) => job.owner || undefined, 'wide'],
      [
        'Runs on',
        (job) => [job.configuration && placeOf(job.configuration), small(job.stale?.reason ?? job.reason)],
        'wide',
      ],
      [
        'Estimate',
        (job) => (job.estimate?.runs ? formatDuration(job.estimate.runtimeS.p50) : undefined),
        'figure wide',
      ],
      ['Runtime', (job) => maybe(job.runtimeS, formatDuration), 'figure'],
      ['Cost', (job) => maybe(job.cost), 'figure wide'],
      ['Submitted', (job) => moment(job.submittedAtS), 'figure wide'],
    ]);
    const older = next && h('a', { href: withQuery('#jobs', { status, after: next }) }, 'Older jobs');
    redraw(body, !status && tally(jobs, next || after), h('section', { class: 'card' }, list, older));
  });
}

function tally(jobs: JobSummary[], isPartial: unknown): HTMLElement {
  const count = (statuses: RegExp): string => formatNumber(jobs.filter(({ status }) => statuses.test(status)).length);
  const note = isPartial ? `of these ${jobs.length}` : undefined;
  return tiles([
    ['Running', count(/running/), note],
    ['Waiting', count(/waiting|queued/), note],
    ['Succeeded', count(/succeeded/), note],
    ['Failed', count(/failed/), note],
  ]);
}
