import { pluralize, formatNumber, formatPercent } from '../../../core/index.js';
import type { Backtest } from './backtest.js';
import type { Score } from './score.js';

const HEADER = ['application', 'runs', 'predicted', 'error', 'baseline', 'bias', 'in 90%', 'above', 'p95/p05'];
/** Below this many predictions, a low coverage may well be chance. */
const ENOUGH = 20;
const LOW_COVERAGE = 0.75;

const shown = (value: number | undefined, as: (value: number) => string = formatPercent): string =>
  value === undefined ? '-' : as(value);
const signed = (share: number): string => `${Math.round(100 * share) > 0 ? '+' : ''}${formatPercent(share)}`;

/** The scores of the `most` applications with the most runs, below them those of all, and notes on what is missing. */
export function scoreTable(
  { applications, overall }: Backtest,
  most: number,
): { header: string[]; rows: string[][]; notes: string[] } {
  const row = (name: string, runs: number, score: Score): string[] => [
    name,
    formatNumber(runs),
    formatNumber(score.predicted),
    shown(score.medianError),
    shown(score.baselineError),
    shown(score.bias, signed),
    shown(score.coverage),
    shown(score.above),
    shown(score.width, (width) => (width < 100 ? width.toFixed(2) : formatNumber(width))),
  ];
  const scored = applications.filter(({ predicted }) => predicted);
  const rows = scored.slice(0, most).map((one) => row(one.name, one.runs, one));
  const runs = applications.reduce((sum, one) => sum + one.runs, 0);
  const [cut, unscored] = [scored.length - rows.length, applications.length - scored.length];
  const notes = [
    ...(cut ? [`Not shown: ${pluralize(cut, 'application')} with fewer runs.`] : []),
    ...(unscored ? [`No run was predicted for ${pluralize(unscored, 'application')}.`] : []),
  ];
  return { header: HEADER, rows: applications.length > 1 ? [...rows, row('(all)', runs, overall)] : rows, notes };
}

/** What the scores come to, in a few sentences. */
export function verdictOf({ overall, applications }: Backtest): string[] {
  const { predicted, medianError, baselineError, coverage, memory } = overall;
  if (!predicted) return ['No run could be predicted: that takes an earlier successful run of the same application.'];
  const narrow = applications.filter((one) => one.predicted >= ENOUGH && one.coverage! < LOW_COVERAGE);
  const names = narrow.slice(0, 5).map(({ name }) => name);
  if (narrow.length > names.length) names.push(`and ${narrow.length - names.length} more`);
  return [
    `Over ${pluralize(predicted, 'prediction')}, the median error is ${shown(medianError)}. ` +
      `The baseline, which expects each run to take as long as the one before, has ${shown(baselineError)}.`,
    `The 90% intervals hold ${shown(coverage)} of the runs.`,
    narrow.length > 0 &&
      `They hold under ${formatPercent(LOW_COVERAGE)} for ${names.join(', ')}; do not rely on them there.`,
    memory &&
      `For peak memory the error is ${shown(memory.medianError)}, and the intervals hold ${shown(memory.coverage)}.`,
  ].filter((sentence) => typeof sentence === 'string');
}
