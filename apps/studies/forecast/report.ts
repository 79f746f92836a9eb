import { formatDuration, formatNumber, formatPercent, pluralize } from '../../../core/index.js';
import { renderReport, type Section } from '../../report/index.js';
import type { Forecast, ScheduledTask } from './forecast.js';
import type { Summary } from '../summary.js';
import { money } from '../site/measures.js';
import { timeUnitFor } from '../../report/time-unit.js';

const BINS = 40;
const MAX_TASKS_DRAWN = 5000;
const [BLUE, PALE_BLUE, ORANGE] = ['#4269d0', '#97bbf5', '#e8710a'];
const COLUMNS: [keyof Summary, string][] = [
  ['mean', 'mean'],
  ['sd', 'sd'],
  ['p025', '2.5%'],
  ['p05', '5%'],
  ['p50', 'median'],
  ['p95', '95%'],
  ['p975', '97.5%'],
];

export function forecastTable({ makespanS, btus, cost }: Forecast): { header: string[]; rows: string[][] } {
  const row = (label: string, summary: Summary | undefined, show: (value: number) => string): string[][] =>
    summary ? [[label, ...COLUMNS.map(([key]) => show(summary[key]))]] : [];
  return {
    header: ['', ...COLUMNS.map(([, label]) => label)],
    rows: [
      ...row('Makespan (s)', makespanS, formatNumber),
      ...row('Billing units', btus, formatNumber),
      ...row('Cost', cost, money),
    ],
  };
}

/** What was forecast, and on what grounds, a sentence a line. */
export function forecastNotes(forecast: Forecast): string[] {
  const { tasks, cloud, strategy, runs, seed, method, perturbation, replays, deadline } = forecast;
  const within = `within ${formatNumber(100 * perturbation)}%`;
  const past = pluralize(replays.length, 'run');
  return [
    `${pluralize(tasks, 'task')} on up to ${pluralize(cloud.vms, 'VM')} under ${strategy.toUpperCase()}, billed in units of ${formatDuration(cloud.billingUnitS)}; ${pluralize(runs, 'draw')}, seed ${seed}.`,
    method === 'learnt'
      ? `How runtimes vary is learnt from ${past}.`
      : replays.length > 1
        ? `Each runtime is drawn evenly ${within} of its mean in ${past}.`
        : `Each runtime is drawn evenly ${within} of the given one. That is an assumption: give past runs to learn it.`,
    ...(deadline
      ? [`${formatPercent(deadline.probability)} of the draws end within ${formatNumber(deadline.withinS)} s.`]
      : []),
  ];
}

/** A self-contained HTML page. It has plots if the forecast was asked for its `details`. */
export function forecastReport(forecast: Forecast): Promise<string> {
  const { name, draws, schedule, warnings } = forecast;
  return renderReport({
    title: name,
    subtitle: forecastNotes(forecast).join(' '),
    sections: [
      ...warnings.map((note) => ({ note: `Warning: ${note}` })),
      forecastTable(forecast),
      ...(draws ? [makespans(forecast), units(forecast)] : []),
      ...(schedule && schedule.length <= MAX_TASKS_DRAWN ? [gantt(schedule)] : []),
    ],
  });
}

function makespans({ draws = [], replays, makespanS }: Forecast): Section {
  const time = timeUnitFor(makespanS.max / 20);
  const scaled = (runs: typeof draws): number[] => runs.map((run) => run.makespanS / time.seconds);
  return {
    title: 'Makespan',
    note: 'Dashed lines hold 95% of the draws. Orange ticks are the given runs, replayed.',
    plot: (Plot) => ({
      x: { label: time.name },
      y: { label: '% of draws', percent: true, grid: true },
      marks: [
        Plot.rectY(scaled(draws), { ...Plot.binX({ y: 'proportion' }, { thresholds: BINS }), fill: BLUE }),
        Plot.ruleX([makespanS.p025 / time.seconds, makespanS.p975 / time.seconds], { strokeDasharray: '4 3' }),
        Plot.ruleY([0]),
        Plot.ruleX(scaled(replays), { stroke: ORANGE, strokeWidth: 2, insetTop: 176 }),
      ],
    }),
  };
}

function units({ draws = [], btus }: Forecast): Section {
  const counts = draws.map((draw) => draw.btus);
  const width = Math.ceil((btus.max - btus.min + 1) / BINS);
  return {
    title: 'Billing units',
    plot: (Plot) => ({
      height: 200,
      x: { type: 'band', label: null, interval: width, tickFormat: 'd', padding: 0.3 },
      y: { label: '% of draws', percent: true, grid: true },
      marks: [Plot.barY(counts, { ...Plot.groupX({ y: 'proportion' }), fill: BLUE }), Plot.ruleY([0])],
    }),
  };
}

function gantt(schedule: ScheduledTask[]): Section {
  const time = timeUnitFor(Math.max(...schedule.map(({ endS }) => endS)));
  const turns: number[] = [];
  const bars = schedule.map(({ task, vm, startS, endS }) => {
    turns[vm] = (turns[vm] ?? 0) + 1;
    return { task, vm, from: startS / time.seconds, to: endS / time.seconds, fill: turns[vm] % 2 ? BLUE : PALE_BLUE };
  });
  return {
    title: 'The first draw',
    plot: (Plot) => ({
      height: 70 + Math.min(22 * turns.length, 600),
      x: { label: time.name, zero: true },
      y: {
        type: 'band',
        label: 'VM',
        ticks: [...turns.keys()].filter((vm) => vm % Math.ceil(turns.length / 30) === 0),
      },
      marks: [Plot.barX(bars, { x1: 'from', x2: 'to', y: 'vm', fill: 'fill', title: 'task' })],
    }),
  };
}
