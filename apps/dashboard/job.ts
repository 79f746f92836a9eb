import { describeConfiguration, formatDuration, hasEnded } from '../../core/index.js';
import type { JobDetail } from '../http/views.js';
import { download, get, post, send } from './client.js';
import { h, redraw, type Child } from './dom.js';
import { keepFresh } from './live.js';
import type { View } from './view.js';
import {
  badge,
  button,
  card,
  heading,
  maybe,
  moment,
  notice,
  placeOf,
  size,
  small,
  spanOf,
  table,
  tiles,
} from './widgets.js';

const STREAMS = { stdout: 'Standard output', stderr: 'Standard error' };
const MAX_OUTPUTS = 1000;

export function showJob({ root, query, signal }: View): Promise<void> {
  const path = `jobs/${encodeURIComponent(query.get('id')!)}`;
  // A backend that is away has no logs to give, but the job is still worth showing.
  const logOf = (stream: string): Promise<string> =>
    send(`${path}/logs?stream=${stream}&mostBytes=65536`).then(
      (response) => response.text(),
      () => '',
    );
  const load = (): Promise<[JobDetail, ...string[]]> =>
    Promise.all([get<JobDetail>(path), ...Object.keys(STREAMS).map(logOf)]);

  return keepFresh(signal, load, ([job, ...logs]) => {
    const { estimate, configuration, stale, reason } = job;
    redraw(
      root,
      heading(job.name, badge(job.status), !hasEnded(job.status) && button('Cancel job', () => post(`${path}/cancel`))),
      small([job.application, job.owner, `submitted ${moment(job.submittedAtS)}`, job.id].filter(Boolean).join(' · ')),
      stale && notice('warn', `The backend cannot be reached: ${stale.reason}`),
      reason && notice(job.status === 'failed' ? 'bad' : 'warn', reason),
      tiles([
        ['Runs on', configuration ? placeOf(configuration) : '–'],
        estimate?.runs
          ? ['Estimate', formatDuration(estimate.runtimeS.p50), spanOf(estimate.runtimeS)]
          : ['Estimate', '–', estimate && 'no earlier runs'],
        ['Runtime', maybe(job.runtimeS, formatDuration) ?? '–'],
        ['Cost', maybe(job.cost) ?? '–'],
      ]),
      outputsOf(job, path),
      Object.values(STREAMS).map(
        (title, i) => logs[i] && card(title, h('pre', { tabindex: 0, role: 'region', 'aria-label': title }, logs[i])),
      ),
      attemptsOf(job),
    );
  });
}

function outputsOf({ outputs }: JobDetail, path: string): Child {
  const save = (name: string): HTMLElement =>
    button('Download', () => download(`${path}/outputs/${encodeURIComponent(name)}`, name.split('/').at(-1)!), {
      'aria-label': `Download ${name}`,
    });
  const list = table('Outputs', outputs.slice(0, MAX_OUTPUTS), [
    ['File', ({ name }) => name],
    ['Size', ({ bytes }) => size(bytes), 'figure'],
    ['Save', ({ name }) => save(name), 'figure'],
  ]);
  const rest = outputs.length > MAX_OUTPUTS && small(`The first ${MAX_OUTPUTS} of ${outputs.length}.`);
  return outputs.length > 0 && card('Outputs', list, rest);
}

function attemptsOf({ attempts }: JobDetail): Child {
  const list = table('Attempts', attempts, [
    ['#', ({ number, kind }) => `${number}${kind === 'merge' ? ' (merge)' : ''}`, 'whole'],
    [
      'Configuration',
      ({ configuration: used, reason }) => [describeConfiguration(used, Object.keys(used.parameters)), small(reason)],
    ],
    [
      'Parts done',
      ({ parts }) => `${parts.filter(({ status }) => status === 'succeeded').length} of ${parts.length}`,
      'figure wide',
    ],
    ['Outcome', ({ end, phase }) => badge(end ?? phase), 'figure'],
  ]);
  return attempts.length > 0 && card('Attempts', list);
}
