import { pluralize } from '../../../core/index.js';
import { renderReport, type Section } from '../../report/index.js';
import type { ReplayResult } from './replay.js';
import type { Outcome, SimulationResult } from './simulate.js';
import type { TimelinePoint } from '../../../plugins/simulator/site/timeline.js';
import { measuresOf, type Measure } from './measures.js';
import { timeUnitFor } from '../../report/time-unit.js';

const MAX_COLUMNS = 6;
const MAX_LINES = 10;
const MAX_BARS = 60;
const MAX_HOST_POINTS = 400;
const COMPARED = ['energyKwh', 'hostHours', 'cost', 'meanWaitS'];
const COURSES: [keyof TimelinePoint, string, string][] = [
  ['hostsInUse', 'Hosts in use', 'hosts'],
  ['watts', 'Power', 'W'],
  ['usedCores', 'Busy cores', 'cores'],
  ['waiting', 'Waiting for a host', 'jobs and VMs'],
];

const labelOf = ({ variant, policy }: Outcome): string => (variant ? `${variant}: ${policy}` : policy);

/** A replay as the study of one policy that it is. */
export function asSimulation(result: SimulationResult | ReplayResult): SimulationResult {
  if ('outcomes' in result) return result;
  const { name, policy, warnings, hosts, timeline, series, ...totals } = result;
  return { name, runs: 1, seed: 1, warnings, outcomes: [{ policy, totals, hosts, timeline, series }] };
}

/** The outcomes side by side: a column each if they are few, and otherwise a row each. */
export function outcomeTable({ outcomes }: SimulationResult): { header: string[]; rows: string[][] } {
  const measures = measuresOf(outcomes.map(({ totals }) => totals));
  const byOutcome = [
    ['', ...measures.map(({ label }) => label)],
    ...outcomes.map((outcome) => [labelOf(outcome), ...measures.map(({ key, show }) => show(outcome.totals[key]))]),
  ];
  const isFew = outcomes.length <= MAX_COLUMNS;
  const [header, ...rows] = isFew ? byOutcome[0]!.map((_, i) => byOutcome.map((row) => row[i]!)) : byOutcome;
  return { header: header!, rows };
}

/** A self-contained HTML page. It has plots over time if the run was asked for its `timeline`. */
export function siteReport(given: SimulationResult | ReplayResult): Promise<string> {
  const result = asSimulation(given);
  const { name = 'Simulation', runs, seed, outcomes, warnings } = result;
  const measures = measuresOf(outcomes.map(({ totals }) => totals));
  const [only, second] = outcomes as [Outcome, Outcome?];
  const drawn = outcomes.filter(({ timeline }) => timeline?.length).slice(0, MAX_LINES);
  const scope = [runs > 1 && 'The first run', outcomes.length > MAX_LINES && `Of the first ${MAX_LINES} outcomes`];
  return renderReport({
    title: name,
    subtitle: `${second ? pluralize(outcomes.length, 'outcome') : labelOf(only)}${runs > 1 ? `; means of ${runs} runs, seed ${seed}` : ''}`,
    sections: [
      ...warnings.map((note) => ({ note: `Warning: ${note}` })),
      second
        ? outcomeTable(result)
        : { figures: measures.map(({ key, label, show }) => [label, show(only.totals[key])]) },
      ...measures.filter(({ key }) => second && COMPARED.includes(key)).map((measure) => comparison(outcomes, measure)),
      ...COURSES.filter(([key]) => drawn.some(({ timeline }) => timeline!.some((point) => point[key] > 0))).map(
        (course) => courseOf(drawn, course, scope.filter(Boolean).join('. ') || undefined),
      ),
      ...(drawn.length ? [hostShares(drawn)] : []),
    ],
  });
}

function comparison(all: Outcome[], { key, label, show }: Measure): Section {
  const outcomes = all.slice(0, MAX_BARS);
  const bars = outcomes.map((outcome) => {
    const value = outcome.totals[key];
    const { p05 = value, p95 = value } = outcome.spread?.[key] ?? {};
    return { name: labelOf(outcome), value, p05, p95 };
  });
  const longest = Math.max(...bars.map(({ name }) => name.length));
  return {
    title: label,
    note: outcomes[0]!.spread && 'Bars are means; lines hold 90% of the runs.',
    plot: (Plot) => ({
      height: 26 * bars.length + 10,
      marginTop: 5,
      marginBottom: 5,
      marginLeft: Math.min(360, 7 * longest + 20),
      marginRight: 90,
      x: { axis: null },
      y: { label: null, domain: bars.map(({ name }) => name), tickSize: 0 },
      color: { domain: bars.map(({ name }) => name) },
      marks: [
        Plot.barX(bars, { x: 'value', y: 'name', fill: 'name' }),
        Plot.ruleY(bars, { x1: 'p05', x2: 'p95', y: 'name', strokeWidth: 1.5 }),
        Plot.text(bars, {
          x: bars.map(({ value, p95 }) => Math.max(value, p95)),
          y: 'name',
          text: bars.map(({ value }) => show(value)),
          textAnchor: 'start',
          dx: 6,
        }),
      ],
    }),
  };
}

const coloursOf = (outcomes: Outcome[]): { domain: string[]; legend: boolean } => ({
  domain: outcomes.map(labelOf),
  legend: outcomes.length > 1,
});

function courseOf(
  outcomes: Outcome[],
  [key, title, unit]: (typeof COURSES)[number],
  note: string | undefined,
): Section {
  const time = timeUnitFor(Math.max(...outcomes.map(({ timeline }) => timeline!.at(-1)!.atS)));
  const points = outcomes.flatMap((outcome) =>
    outcome.timeline!.map((point) => ({ name: labelOf(outcome), x: point.atS / time.seconds, y: point[key] })),
  );
  return {
    title,
    note,
    plot: (Plot) => ({
      x: { label: time.name },
      y: { label: unit, grid: true, zero: true },
      color: coloursOf(outcomes),
      marks: [Plot.line(points, { x: 'x', y: 'y', stroke: 'name', strokeWidth: 1.3 }), Plot.ruleY([0])],
    }),
  };
}

function hostShares(outcomes: Outcome[]): Section {
  const points = outcomes.flatMap((outcome) => {
    const hours = (outcome.hosts ?? []).map((host) => host.hours).sort((a, b) => b - a);
    const every = Math.ceil(hours.length / MAX_HOST_POINTS);
    return [...hours, hours.at(-1)].flatMap((y, x) => (x % every ? [] : [{ name: labelOf(outcome), x, y }]));
  });
  return {
    title: 'Hours in use for each host',
    plot: (Plot) => ({
      x: { label: 'hosts, busiest first' },
      y: { label: 'hours', grid: true, zero: true },
      color: coloursOf(outcomes),
      marks: [Plot.line(points, { x: 'x', y: 'y', stroke: 'name', curve: 'step-after' }), Plot.ruleY([0])],
    }),
  };
}
