import { formatNumber, pluralize } from '../../../core/index.js';
import type { TimelinePoint } from '../../../plugins/simulator/site/timeline.js';
import { renderReport, type Section } from '../../report/index.js';
import { timeUnitFor } from '../../report/time-unit.js';
import { selectMeasures, type Measure } from './measures.js';
import type { PolicyOutcome, SimulationResult } from './outcome.js';
import type { ReplayResult } from './replay.js';
import { differenceTable, outcomeLabel, outcomeTable, runTable, winnerNotes } from './tables.js';

const MAX_LINES = 10;
const MAX_BARS = 60;
const MAX_RUN_ROWS = 500;
const MAX_HOST_POINTS = 400;
const COMPARED = ['energyKwh', 'hostHours', 'cost', 'meanWaitS'];
const TIME_SERIES: [key: keyof TimelinePoint, title: string, unit: string][] = [
  ['hostsInUse', 'Hosts in use', 'hosts'],
  ['watts', 'Power', 'W'],
  ['usedCores', 'Busy cores', 'cores'],
  ['waiting', 'Waiting for a host', 'jobs and VMs'],
];

/** Converts a replay to a simulation with one outcome. */
export function asSimulation(result: SimulationResult | ReplayResult): SimulationResult {
  if ('outcomes' in result) return result;
  const { name, policy, warnings, hosts, timeline, series, ...totals } = result;
  const outcomes = [{ policy, totals, hosts, timeline, series }];
  return { name, runs: 1, seed: 1, warnings, outcomes, comparisons: [], winners: [] };
}

/** A self-contained HTML page. It has plots over time if the run was asked for its `timeline`. */
export function siteReport(given: SimulationResult | ReplayResult): Promise<string> {
  const result = asSimulation(given);
  const { name = 'Simulation', runs, seed, outcomes, warnings } = result;
  const measures = selectMeasures(outcomes.map(({ totals }) => totals));
  const [only, second] = outcomes as [PolicyOutcome, PolicyOutcome?];
  const drawn = outcomes.filter(({ timeline }) => timeline?.length).slice(0, MAX_LINES);
  const scope = [runs > 1 && 'The first run', outcomes.length > MAX_LINES && `Of the first ${MAX_LINES} outcomes`];
  return renderReport({
    title: name,
    subtitle: `${second ? pluralize(outcomes.length, 'outcome') : outcomeLabel(only)}${runs > 1 ? `; means of ${runs} runs, seed ${seed}` : ''}`,
    warnings,
    sections: [
      ...winnerNotes(result).map((note) => ({ note })),
      second
        ? outcomeTable(result)
        : { figures: measures.map(({ key, label, format }) => [label, format(only.totals[key])]) },
      ...[differenceTable(result) ?? []].flat(),
      ...measures.filter(({ key }) => second && COMPARED.includes(key)).map((measure) => barPlot(outcomes, measure)),
      ...TIME_SERIES.filter(([key]) => drawn.some(({ timeline }) => timeline!.some((point) => point[key] > 0))).map(
        (series) => timePlot(drawn, series, scope.filter(Boolean).join('. ') || undefined),
      ),
      ...(drawn.length ? [hostPlot(drawn)] : []),
      ...(runs > 1 && only.runs ? [runSection(result)] : []),
    ],
  });
}

function runSection(result: SimulationResult): Section {
  const { header, rows } = runTable(result);
  const cut = `The first ${MAX_RUN_ROWS} of ${formatNumber(rows.length)}; --csv writes them all.`;
  return {
    title: 'Each run',
    note: rows.length > MAX_RUN_ROWS ? cut : undefined,
    header,
    rows: rows.slice(0, MAX_RUN_ROWS),
  };
}

function barPlot(all: PolicyOutcome[], { key, label, format }: Measure): Section {
  const outcomes = all.slice(0, MAX_BARS);
  const bars = outcomes.map((outcome) => {
    const value = outcome.totals[key];
    const { p05 = value, p95 = value } = outcome.spread?.[key] ?? {};
    return { name: outcomeLabel(outcome), value, p05, p95 };
  });
  const longest = Math.max(...bars.map(({ name }) => name.length));
  return {
    title: label,
    note: outcomes[0]!.spread && 'Bars are means; lines hold 90% of the runs.',
    plot: (Plot, width) => ({
      height: 32 * bars.length + 10,
      marginTop: 5,
      marginBottom: 5,
      marginLeft: Math.min(0.4 * width, 7 * longest + 20),
      marginRight: 70,
      x: { axis: null },
      y: { label: null, domain: bars.map(({ name }) => name) },
      color: { domain: bars.map(({ name }) => name) },
      marks: [
        Plot.axisY({ tickSize: 0, lineWidth: (0.4 * width - 20) / 13 }),
        Plot.barX(bars, { x: 'value', y: 'name', fill: 'name' }),
        Plot.ruleY(bars, { x1: 'p05', x2: 'p95', y: 'name', strokeWidth: 1.5 }),
        Plot.text(bars, {
          x: bars.map(({ value, p95 }) => Math.max(value, p95)),
          y: 'name',
          text: bars.map(({ value }) => format(value)),
          textAnchor: 'start',
          dx: 6,
        }),
      ],
    }),
  };
}

const colours = (outcomes: PolicyOutcome[]): { domain: string[]; legend: boolean } => ({
  domain: outcomes.map(outcomeLabel),
  legend: outcomes.length > 1,
});

function timePlot(
  outcomes: PolicyOutcome[],
  [key, title, unit]: (typeof TIME_SERIES)[number],
  note: string | undefined,
): Section {
  const time = timeUnitFor(Math.max(...outcomes.map(({ timeline }) => timeline!.at(-1)!.atS)));
  const points = outcomes.flatMap((outcome) =>
    outcome.timeline!.map((point) => ({ name: outcomeLabel(outcome), x: point.atS / time.seconds, y: point[key] })),
  );
  return {
    title,
    note,
    plot: (Plot) => ({
      x: { label: time.name },
      y: { label: unit, grid: true, zero: true },
      color: colours(outcomes),
      marks: [Plot.line(points, { x: 'x', y: 'y', stroke: 'name', strokeWidth: 1.3 }), Plot.ruleY([0])],
    }),
  };
}

function hostPlot(outcomes: PolicyOutcome[]): Section {
  const points = outcomes.flatMap((outcome) => {
    const hours = (outcome.hosts ?? []).map((host) => host.hours).sort((a, b) => b - a);
    const every = Math.ceil(hours.length / MAX_HOST_POINTS);
    return [...hours, hours.at(-1)].flatMap((y, x) => (x % every ? [] : [{ name: outcomeLabel(outcome), x, y }]));
  });
  return {
    title: 'Hours in use for each host',
    plot: (Plot) => ({
      x: { label: 'hosts, busiest first' },
      y: { label: 'hours', grid: true, zero: true },
      color: colours(outcomes),
      marks: [Plot.line(points, { x: 'x', y: 'y', stroke: 'name', curve: 'step-after' }), Plot.ruleY([0])],
    }),
  };
}
