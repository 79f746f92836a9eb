import { formatDuration, formatNumber, formatProbability, pluralize } from '../../../core/index.js';
import { renderReport, type Section } from '../../report/index.js';
import { timeUnitFor, type TimeUnit } from '../../report/time-unit.js';
import { formatMoney } from '../site/measures.js';
import type { TextTable } from '../site/tables.js';
import type { Summary } from '../summary.js';
import { ASSUMED_LOG_SD } from './calibration.js';
import type { Forecast, ScheduledTask } from './forecast.js';

const BINS = 40;
const MAX_TASKS_DRAWN = 5000;
const [BLUE, PALE_BLUE, ORANGE, RED] = ['#4269d0', '#97bbf5', '#e8710a', '#d1242f'];
const COLUMNS: [keyof Summary, string][] = [
  ['mean', 'mean'],
  ['sd', 'sd'],
  ['p025', '2.5%'],
  ['p05', '5%'],
  ['p50', 'median'],
  ['p95', '95%'],
  ['p975', '97.5%'],
];

const timeLabel = ({ isComputeTime }: Forecast): string => (isComputeTime ? 'Compute time' : 'Makespan');
/** The one unit for all times in a forecast's table, notes and plots. */
const timeUnit = ({ makespanS }: Forecast): TimeUnit => timeUnitFor(makespanS.p50 / 3);

export function forecastTable(forecast: Forecast): TextTable {
  const time = timeUnit(forecast);
  const row = (label: string, summary: Summary | undefined, format: (value: number) => string): string[][] =>
    summary ? [[label, ...COLUMNS.map(([key]) => format(summary[key]))]] : [];
  return {
    header: ['', ...COLUMNS.map(([, label]) => label)],
    rows: [
      ...row(`${timeLabel(forecast)} (${time.symbol})`, forecast.makespanS, (s) => formatNumber(s / time.seconds)),
      ...row('Billing units', forecast.btus, formatNumber),
      ...row('Cost', forecast.cost, formatMoney),
    ],
  };
}

/** Sentences that say what was forecast, and under which assumptions. */
export function forecastNotes(forecast: Forecast): string[] {
  const { tasks, cloud, strategy, runs, seed, deadline, delayS, isComputeTime } = forecast;
  const time = timeUnit(forecast);
  const format = (seconds: number): string => `${formatNumber(seconds / time.seconds)} ${time.symbol}`;
  const billing = cloud.billingUnitS === 3600 ? 'by the hour' : `in units of ${formatDuration(cloud.billingUnitS)}`;
  return [
    `${pluralize(tasks, 'task')} on up to ${pluralize(cloud.vms, 'VM')} under ${strategy.toUpperCase()}, billed ${billing}; ${pluralize(runs, 'draw')}, seed ${seed}.`,
    describeMethod(forecast),
    isComputeTime &&
      'This is compute time. Transfers and the delays of a workflow system come on top: give runs with recorded makespans to learn them.',
    delayS !== undefined && `Delays and transfers hold each task back by ${format(delayS)} on average.`,
    deadline && `${formatProbability(deadline.probability)} of the draws end within ${format(deadline.withinS)}.`,
  ].filter((note) => typeof note === 'string');
}

function describeMethod({ method, perturbation, replays }: Forecast): string {
  const past = pluralize(replays.length, 'run');
  const uniform = `Each runtime is drawn evenly within ${formatNumber(100 * perturbation)}%`;
  if (replays.length > 1)
    return method === 'learnt' ? `The variation is learnt from ${past}.` : `${uniform} of its mean in ${past}.`;
  const assumed = method === 'learnt' ? `Runs vary by about ${100 * ASSUMED_LOG_SD}%` : `${uniform} of the given one`;
  return `${assumed}. That is an assumption: give several past runs to learn it.`;
}

/** A self-contained HTML page. It has plots if the forecast was asked for its `details`. */
export function forecastReport(forecast: Forecast): Promise<string> {
  const { name, draws, schedule, warnings } = forecast;
  return renderReport({
    title: name,
    subtitle: forecastNotes(forecast).join(' '),
    warnings,
    sections: [
      forecastTable(forecast),
      ...(draws ? [makespans(forecast), units(forecast)] : []),
      ...(schedule && schedule.length <= MAX_TASKS_DRAWN ? [gantt(schedule, timeUnit(forecast))] : []),
    ],
  });
}

function makespans(forecast: Forecast): Section {
  const { draws = [], replays, makespanS, deadline } = forecast;
  const time = timeUnit(forecast);
  const inUnit = (seconds: number): number => seconds / time.seconds;
  const interval = [makespanS.p025, makespanS.p975];
  // A few draws from a heavy tail would squeeze the rest into one bar.
  const maxS = makespanS.p975 + (makespanS.p975 - makespanS.p025) / 2;
  const shown = draws.map((draw) => draw.makespanS).filter((seconds) => seconds <= maxS);
  const deadlines = deadline ? [inUnit(deadline.withinS)] : [];
  const legend = { draws: BLUE, 'given runs, replayed': ORANGE, ...(deadline && { deadline: RED }) };
  const hidden = draws.length - shown.length;
  return {
    title: timeLabel(forecast),
    note: `Dashed lines hold 95% of the draws.${hidden ? ` Off the plot to the right: ${pluralize(hidden, 'draw')}.` : ''}`,
    plot: (Plot) => ({
      x: { label: time.name },
      y: { label: 'draws', grid: true },
      color: { legend: true, domain: Object.keys(legend), range: Object.values(legend) },
      marks: [
        Plot.rectY(shown.map(inUnit), { ...Plot.binX({ y: 'count' }, { thresholds: BINS }), fill: BLUE }),
        Plot.ruleX(interval.map(inUnit), { strokeDasharray: '4 3' }),
        Plot.ruleX(deadlines, { stroke: RED, strokeWidth: 2 }),
        Plot.ruleY([0]),
        Plot.ruleX(
          replays.map((run) => inUnit(run.makespanS)),
          { stroke: ORANGE, strokeWidth: 2, insetTop: 176 },
        ),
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

function gantt(schedule: ScheduledTask[], time: TimeUnit): Section {
  const counts: number[] = [];
  const bars = schedule.map(({ task, vm, startS, endS }) => {
    counts[vm] = (counts[vm] ?? 0) + 1;
    return { task, vm, from: startS / time.seconds, to: endS / time.seconds, fill: counts[vm] % 2 ? BLUE : PALE_BLUE };
  });
  return {
    title: 'The schedule of the first draw',
    note: 'Each bar is a task; a multi-core task is drawn on one of its VMs. Gaps are boots, delays and idle time.',
    plot: (Plot) => ({
      height: 70 + Math.min(22 * counts.length, 600),
      x: { label: time.name, zero: true },
      y: {
        type: 'band',
        label: 'VM',
        ticks: [...counts.keys()].filter((vm) => vm % Math.ceil(counts.length / 30) === 0),
      },
      color: { legend: true, domain: ["a VM's 1st, 3rd, … task", 'its 2nd, 4th, … task'], range: [BLUE, PALE_BLUE] },
      marks: [Plot.barX(bars, { x1: 'from', x2: 'to', y: 'vm', fill: { value: 'fill', scale: null }, title: 'task' })],
    }),
  };
}
