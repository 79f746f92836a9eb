import { pluralize, formatNumber, formatPercent } from '../../../core/index.js';
import type { Backtest } from './backtest.js';
import type { Score } from './score.js';

const HEADER = ['application', 'runs', 'predicted', 'error', 'baseline', 'bias', 'in 90%', 'above', 'p95/p05'];
const LEGEND = [
  '"error", "baseline" and "bias" are medians, as shares of the measured runtime; a positive bias overestimates it.',
  '"in 90%" is the share of runs inside their 90% interval, and "above" the share that took longer (5% should).',
  '"p95/p05" is the interval\'s upper end over its lower end: the nearer to 1, the sharper the prediction.',
];
/** Below this many predictions, a low coverage may well be chance. */
const MIN_PREDICTIONS = 20;
const LOW_COVERAGE = 0.75;

const formatOptional = (value: number | undefined, as: (value: number) => string = formatPercent): string =>
  value === undefined ? '-' : as(value);
const formatSigned = (share: number): string => `${Math.round(100 * share) > 0 ? '+' : ''}${formatPercent(share)}`;

/** The scores of the `maxRows` applications with the most runs, below them those of all, and notes on what is missing. */
export function scoreTable(
  { applications, overall }: Backtest,
  maxRows: number,
): { header: string[]; rows: string[][]; notes: string[] } {
  const row = (name: string, runs: number, score: Score): string[] => [
    name,
    formatNumber(runs),
    formatNumber(score.predicted),
    formatOptional(score.medianError),
    formatOptional(score.baselineError),
    formatOptional(score.bias, formatSigned),
    formatOptional(score.coverage),
    formatOptional(score.above),
    formatOptional(score.width, (width) => (width < 100 ? width.toFixed(2) : formatNumber(width))),
  ];
  const scored = applications.filter(({ predicted }) => predicted);
  const rows = scored.slice(0, maxRows).map((one) => row(one.name, one.runs, one));
  const runs = applications.reduce((sum, one) => sum + one.runs, 0);
  const [cut, unscored] = [scored.length - rows.length, applications.length - scored.length];
  const notes = [
    ...(rows.length ? LEGEND : []),
    ...(cut ? [`Not shown: ${pluralize(cut, 'application')} with fewer runs.`] : []),
    ...(unscored ? [`No run was predicted for ${pluralize(unscored, 'application')}.`] : []),
  ];
  return { header: HEADER, rows: applications.length > 1 ? [...rows, row('(all)', runs, overall)] : rows, notes };
}

/** A summary of the scores, in a few sentences. */
export function summarize({ overall, applications }: Backtest): string[] {
  const { predicted, medianError, baselineError, coverage, memory } = overall;
  if (!predicted) return ['No run could be predicted: that takes an earlier successful run of the same application.'];
  const narrow = applications.filter((one) => one.predicted >= MIN_PREDICTIONS && one.coverage! < LOW_COVERAGE);
  const names = narrow.slice(0, 5).map(({ name }) => name);
  if (narrow.length > names.length) names.push(`and ${narrow.length - names.length} more`);
  return [
    `Over ${pluralize(predicted, 'prediction')}, the median error is ${formatOptional(medianError)}. ` +
      `The baseline, which expects each run to take as long as the one before, has ${formatOptional(baselineError)}.`,
    `The 90% intervals hold ${formatOptional(coverage)} of the runs.`,
    narrow.length > 0 &&
      `They hold under ${formatPercent(LOW_COVERAGE)} for ${names.join(', ')}; do not rely on them there.`,
    memory &&
      `For peak memory the error is ${formatOptional(memory.medianError)}, and the intervals hold ${formatOptional(memory.coverage)}.`,
  ].filter((sentence) => typeof sentence === 'string');
}
