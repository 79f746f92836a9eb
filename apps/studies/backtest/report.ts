import type * as Plot from '@observablehq/plot';
import { pluralize, formatDuration, formatNumber, formatPercent } from '../../../core/index.js';
import { renderReport, type Section } from '../../report/index.js';
import type { ApplicationScore, Backtest } from './backtest.js';
import type { BacktestPrediction } from './replay.js';
import { scoreOf } from './score.js';
import { scoreTable, summarize } from './summary.js';

type DrawPlot = (plot: typeof Plot, width: number) => Plot.PlotOptions;

const MAX_ROWS = 200;
const MAX_PLOTTED = 12;
const MAX_POINTS = { overall: 1000, each: 150 };
const [INSIDE, OUTSIDE] = ['#4c84d6', '#e0612f'];
const TICKS_S = [0.01, 0.1, 1, 10, 60, 600, 3600, 6 * 3600, 86_400, 7 * 86_400];

const colourOf = ({ runtimeS, predictedS: { p05, p95 } }: BacktestPrediction): string =>
  p05 <= runtimeS && runtimeS <= p95 ? INSIDE : OUTSIDE;

/** A backtest as one HTML page that needs no other file. */
export function backtestReport(result: Backtest): Promise<string> {
  const { runs, overall, applications } = result;
  const all = applications.flatMap(({ predictions }) => predictions);
  const plotted = applications.filter(({ predicted }) => predicted).slice(0, MAX_PLOTTED);
  const { header, rows, notes } = scoreTable(result, MAX_ROWS);
  const overview: Section[] = [
    {
      figures: [
        ['Predictions', formatNumber(overall.predicted)],
        ['Median error', formatPercent(overall.medianError!)],
        ["Baseline's error", formatPercent(overall.baselineError!)],
        ['In the 90% interval', formatPercent(overall.coverage!)],
        ['Longer than the interval', formatPercent(overall.above!)],
      ],
    },
    {
      title: 'Predicted against measured',
      note: 'Perfect predictions lie on the line. Orange runs fell outside their 90% interval; one in ten should.',
      plot: scatter(thin(all, MAX_POINTS.overall)),
    },
    {
      title: 'Learning curve',
      note: "The median error, by how many of the application's runs were known. The baseline is grey.",
      plot: learningCurve(all),
    },
  ];
  return renderReport({
    title: 'Backtest',
    subtitle: `${pluralize(runs, 'run')} replayed in order of time. ${summarize(result).join(' ')}`,
    sections: [
      ...(all.length ? overview : []),
      {
        title: 'Applications',
        note: notes.join(' '),
        header,
        rows,
      },
      ...plotted.map(applicationSection),
    ],
  });
}

function thin<T>(items: T[], max: number): T[] {
  const step = Math.max(1, items.length / max);
  return Array.from({ length: Math.min(max, items.length) }, (_, i) => items[Math.floor(i * step)]!);
}

/** A logarithmic scale for these runtimes, with ticks at round times where it spans enough of them. */
function runtimeScale(label: string, seconds: number[]): { scale: Plot.ScaleOptions; axis: Plot.AxisOptions } {
  const [least, most] = [Math.min(...seconds) / 1.15, Math.max(...seconds) * 1.15];
  const round = TICKS_S.filter((tick) => tick >= least && tick <= most);
  const spread = [0.1, 0.5, 0.9].map((share) => Number((least * (most / least) ** share).toPrecision(2)));
  const ticks = round.length >= 3 ? round : spread;
  return {
    scale: { type: 'log', domain: [least, most], grid: ticks, clamp: true },
    // With a `tickFormat`, a logarithmic axis would label only powers of ten.
    axis: { label, ticks, text: (tick: number) => formatDuration(tick) },
  };
}

function scatter(points: BacktestPrediction[]): DrawPlot {
  const seconds = points.flatMap(({ runtimeS, predictedS }) => [runtimeS, predictedS.p50]);
  const diagonal = [Math.min(...seconds), Math.max(...seconds)];
  const [x, y] = [runtimeScale('measured', seconds), runtimeScale('predicted', seconds)];
  return (plot) => ({
    height: 420,
    marginLeft: 75,
    x: x.scale,
    y: y.scale,
    marks: [
      plot.axisX(x.axis),
      plot.axisY(y.axis),
      plot.line(diagonal, { x: plot.identity, y: plot.identity, strokeOpacity: 0.4, strokeWidth: 1 }),
      plot.dot(points, {
        x: 'runtimeS',
        y: (p: BacktestPrediction) => p.predictedS.p50,
        fill: colourOf,
        r: 2.2,
        opacity: 0.7,
      }),
    ],
  });
}

function learningCurve(predictions: BacktestPrediction[]): DrawPlot {
  const bands: BacktestPrediction[][] = [];
  for (const one of predictions) (bands[Math.floor(Math.log2(one.known))] ??= []).push(one);
  const points = bands.flatMap((band, i) => ({
    known: i ? `${formatNumber(2 ** i)}–${formatNumber(2 ** (i + 1) - 1)}` : '1',
    ...scoreOf(band),
  }));
  const domain = points.map(({ known }) => known);
  // A label is up to 7 px wide for each character.
  const every = (width: number): number => Math.ceil((7 * domain.at(-1)!.length * domain.length) / (width - 80));
  return (plot, width) => ({
    x: { type: 'point', label: 'runs known', domain, ticks: domain.filter((_, i) => i % every(width) === 0) },
    marginRight: 40,
    y: { label: 'median error', zero: true, grid: true, tickFormat: '~%', ticks: 5 },
    marks: [
      plot.line(points, { x: 'known', y: 'baselineError', stroke: 'grey', marker: 'dot' }),
      plot.line(points, { x: 'known', y: 'medianError', stroke: INSIDE, strokeWidth: 2, marker: 'dot' }),
    ],
  });
}

function applicationSection({ name, predictions, medianError, coverage }: ApplicationScore): Section {
  const inOrder = predictions.toSorted((a, b) => a.endedAtS - b.endedAtS);
  const points = thin(inOrder, MAX_POINTS.each).map((one, order) => ({ ...one, ...one.predictedS, order }));
  const seconds = points.flatMap(({ runtimeS, p05, p95 }) => [runtimeS, p05, p95]);
  const y = runtimeScale('runtime', seconds);
  const [first, last] = [inOrder[0]!, inOrder.at(-1)!].map(({ endedAtS }) =>
    new Date(endedAtS * 1000).toISOString().slice(0, 10),
  );
  return {
    title: name,
    note: `Error ${formatPercent(medianError!)}, ${formatPercent(coverage!)} in the interval. Dots are measured runtimes; bars are the 90% intervals given beforehand.`,
    plot: (plot) => ({
      height: 200,
      marginLeft: 75,
      x: { label: `runs in order, ${first === last ? first : `${first} to ${last}`}`, ticks: [], inset: 8 },
      y: y.scale,
      marks: [
        plot.axisY(y.axis),
        plot.ruleX(points, { x: 'order', y1: 'p05', y2: 'p95', stroke: INSIDE, strokeOpacity: 0.25, strokeWidth: 4 }),
        plot.dot(points, { x: 'order', y: 'runtimeS', fill: colourOf, r: 2.2 }),
      ],
    }),
  };
}
