import { formatDuration, formatNumber, formatPercent, type StoredRun } from '../../core/index.js';
import { chart, Plot, scaleFor, unitFor } from './chart.js';
import { download, get } from './client.js';
import { h, redraw, type Child } from './dom.js';
import { keepFresh } from './live.js';
import { withQuery, type View } from './view.js';
import {
  badge,
  button,
  card,
  empty,
  heading,
  legend,
  maybe,
  moment,
  notice,
  placeOf,
  select,
  table,
  tiles,
} from './widgets.js';

type Estimated = StoredRun & Required<Pick<StoredRun, 'estimate'>>;

interface Page {
  runs: StoredRun[];
  next?: string;
}

const isInside = ({ runtimeS, estimate: { runtimeS: expected } }: Estimated): boolean =>
  runtimeS >= expected.p05 && runtimeS <= expected.p95;

export function showHistory({ root, query, signal }: View): Promise<void> {
  const [application, after] = [query.get('application'), query.get('after')];
  const load = (): Promise<Page> => get(withQuery('history', { application, after, limit: '200' }));
  return keepFresh(signal, load, ({ runs, next }) => {
    if (!runs.length) {
      return redraw(
        root,
        heading('History'),
        empty('No runs yet', 'Each job that ends adds one, and the estimates learn from it.'),
      );
    }
    const names = [...new Set(runs.map((run) => run.application))].sort();
    const choice = select(
      'Application',
      [['', 'All applications'], ...names.map((name): [string, string] => [name, name])],
      application ?? '',
    );
    choice.addEventListener('change', () => (location.hash = withQuery('history', { application: choice.value })));
    const save = (): Promise<void> => download(withQuery('history/export', { application }), 'history.csv');
    const list = table('Runs', runs, [
      [
        'Application',
        (run) => [
          run.jobId ? h('a', { href: withQuery('#jobs', { id: run.jobId }) }, run.application) : run.application,
        ],
      ],
      ['Ran on', placeOf, 'wide'],
      ['Status', (run) => badge(run.status)],
      ['Estimate', (run) => maybe(run.estimate?.runtimeS.p50, formatDuration), 'figure wide'],
      ['Runtime', (run) => formatDuration(run.runtimeS), 'figure'],
      ['Cost', (run) => maybe(run.cost), 'figure wide'],
      ['Ended', (run) => moment(run.endedAtS), 'figure wide'],
    ]);
    redraw(
      root,
      heading('History', choice, button('Export CSV', save)),
      accuracyOf(runs),
      card('Runs', list, next && h('a', { href: withQuery('#history', { application, after: next }) }, 'Older runs')),
    );
  });
}

/** Runtimes of different applications would not fit one scale, so this is about the one that ran most. */
function accuracyOf(all: StoredRun[]): Child {
  const judged = all.filter(
    (run): run is Estimated => run.status === 'succeeded' && run.runtimeS > 0 && !!run.estimate,
  );
  const [runs] = [...new Set(judged.map(({ application }) => application))]
    .map((name) => judged.filter(({ application }) => application === name))
    .sort((a, b) => b.length - a.length);
  if (!runs) return notice('', 'None of these runs both had an estimate and succeeded.');
  const { application } = runs[0]!;
  const title = `Estimate against measurement for ${application}`;
  const errors = runs
    .map(({ runtimeS, estimate }) => Math.abs(estimate.runtimeS.p50 / runtimeS - 1))
    .sort((a, b) => a - b);
  return [
    tiles([
      ['Estimated runs', formatNumber(runs.length), `of ${application}`],
      ['Median error', formatPercent(errors[errors.length >> 1]!)],
      ['Inside the 90% interval', formatPercent(runs.filter(isInside).length / runs.length)],
    ]),
    card(
      title,
      legend([
        ['', 'estimate and its 90% interval'],
        ['accent', 'measured, inside'],
        ['bad', 'measured, outside'],
      ]),
      plotOf(runs),
    ),
  ];
}

function plotOf(runs: Estimated[]): HTMLElement {
  const unit = unitFor(runs.map(({ runtimeS }) => runtimeS));
  const x = ({ endedAtS }: Estimated): Date => new Date(endedAtS * 1000);
  const y = ({ runtimeS }: Estimated): number => unit.of(runtimeS);
  const [y1, median, y2] = (['p05', 'p50', 'p95'] as const).map(
    (p) => (run: Estimated) => unit.of(run.estimate.runtimeS[p]),
  );
  const title = (run: Estimated): string =>
    `${run.application} on ${placeOf(run)}\n${formatDuration(run.runtimeS)}, against ${formatDuration(run.estimate.runtimeS.p50)}`;
  // The wide interval of a first guess is cut off, or it would flatten the rest.
  const domain = [Math.min(...runs.map(y)) / 1.5, Math.max(...runs.map(y)) * 1.5];
  return chart('Estimated and measured runtimes over time', 300, (width) => ({
    x: { type: 'time', label: null, inset: 12, ticks: width / 130 },
    y: { ...scaleFor(domain, `Runtime (${unit.name})`), domain, clamp: true },
    marks: [
      Plot.ruleX(runs, {
        x,
        y1,
        y2,
        stroke: 'var(--quiet)',
        strokeOpacity: 0.28,
        strokeWidth: 5,
        strokeLinecap: 'round',
      }),
      Plot.dot(runs, { x, y: median, r: 2.5, fill: 'var(--quiet)' }),
      Plot.dot(runs.filter(isInside), { x, y, r: 3.5, fill: 'var(--accent)' }),
      Plot.dot(
        runs.filter((run) => !isInside(run)),
        { x, y, r: 3.5, fill: 'var(--bad)', symbol: 'diamond' },
      ),
      Plot.tip(runs, Plot.pointer({ x, y, title })),
    ],
  }));
}
