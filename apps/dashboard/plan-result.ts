import { pluralize, describeConfiguration, formatDuration, formatNumber } from '../../core/index.js';
import type { Candidate, Configuration, Plan } from '../../core/index.js';
import { chart, Plot, scaleFor, unitFor } from './chart.js';
import { h, type Child } from './dom.js';
import { badge, button, card, costTitle, legend, maybe, notice, small, spanOf, table } from './widgets.js';

type Namer = (candidate: Candidate) => string;

export function planResult(plan: Plan, run: (configuration: Configuration) => Promise<void>): Child {
  const { ranked, frontier, reasons, rejected, warnings } = plan;
  const nameOf: Namer = ({ configuration }) => describeConfiguration(configuration, plan.tunable);
  const candidates = [...new Map([...ranked, ...frontier].map((c) => [nameOf(c), c])).values()];
  const isOne = (one: Candidate | undefined, c: Candidate): boolean => one !== undefined && nameOf(one) === nameOf(c);
  const marksOf = (c: Candidate): Child => [
    isOne(plan.best, c) && badge('best'),
    frontier.length > 1 && [isOne(frontier[0], c) && badge('fastest'), isOne(frontier.at(-1), c) && badge('cheapest')],
    c.experiment && badge('experiment'),
    c.deferred && badge('must wait'),
  ];
  const list = table('Candidates', candidates, [
    ['Configuration', (c) => [`${nameOf(c)} `, marksOf(c)]],
    ['Time', (c) => formatDuration(c.timeS.p50), 'figure'],
    ['90% interval', (c) => spanOf(c.timeS), 'figure wide'],
    [costTitle(plan.costUnit), (c) => maybe(c.cost?.p50), 'figure'],
    ['Utility', (c) => c.utility.toFixed(3), 'figure wide'],
    ['Submit', (c) => button('Run', () => run(c.configuration), { 'aria-label': `Run on ${nameOf(c)}` }), 'figure'],
  ]);
  const refusals = rejected.map(({ by, reason, count }) =>
    h('li', {}, `${pluralize(count, 'configuration')}: ${reason} `, small(`(${by})`)),
  );
  return [
    warnings.map((warning) => notice('warn', warning)),
    card(
      'Time against cost',
      plotOf(plan, candidates, nameOf),
      h(
        'ul',
        {},
        reasons.map((reason) => h('li', {}, reason)),
      ),
    ),
    card(`${candidates.length} of ${pluralize(plan.size, 'configuration')}, for "${plan.goal}"`, list),
    rejected.length > 0 && card('Rejected', h('ul', {}, refusals)),
  ];
}

function plotOf({ best, frontier, costUnit }: Plan, candidates: Candidate[], nameOf: Namer): Child {
  const priced = candidates.filter(({ cost }) => cost);
  if (!priced.length) return small('No candidate has a price.');
  const unit = unitFor(priced.map(({ timeS }) => timeS.p50));
  const at = { x: (c: Candidate) => unit.of(c.timeS.p50), y: (c: Candidate) => c.cost?.p50 };
  const title = (c: Candidate): string =>
    `${nameOf(c)}\n${formatDuration(c.timeS.p50)}, ${costTitle(costUnit).toLowerCase()} ${formatNumber(c.cost!.p50)}`;
  const plot = chart('Each candidate by its time and cost', 300, () => ({
    x: scaleFor(priced.map(at.x), `Time to result (${unit.name})`),
    y: scaleFor(
      priced.map(({ cost }) => cost!.p50),
      costTitle(costUnit),
    ),
    marks: [
      Plot.dot(priced, { ...at, r: 4, fill: 'var(--quiet)', fillOpacity: 0.45 }),
      Plot.line(frontier, { ...at, stroke: 'var(--busy)', strokeOpacity: 0.5 }),
      Plot.dot(frontier, { ...at, r: 4.5, fill: 'var(--busy)' }),
      Plot.dot([best], { ...at, r: 7, fill: 'var(--accent)', stroke: 'var(--card)', strokeWidth: 2 }),
      Plot.dot([best], { ...at, r: 10, stroke: 'var(--accent)' }),
      Plot.tip(priced, Plot.pointer({ ...at, title })),
    ],
  }));
  return [
    legend([
      ['accent', 'best'],
      ['busy', 'unbeaten on both'],
      ['', 'others'],
    ]),
    plot,
  ];
}
