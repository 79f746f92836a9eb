import { pluralize, describeConfiguration, formatDuration, formatNumber, formatPercent } from '../../../core/index.js';
import type { DryRun, DryRunCandidate } from '../../../core/index.js';
import type { Rehearsal, RehearsedJob, Totals } from '../../studies/rehearsal/index.js';
import { printable, table } from '../text.js';
import { formatInterval } from './plan-text.js';

const ROWS_SHOWN = 20;

const maybe = (value: number | undefined, word: (value: number) => string): string =>
  value === undefined ? '-' : word(value);

export function describeDryRun({ candidates, draws, runs, guess, tunable, costUnit, warnings }: DryRun): string {
  const all: [string, (candidate: DryRunCandidate) => string][] = [
    ['configuration', (c) => describeConfiguration(c.configuration, tunable)],
    ['time', (c) => formatDuration(c.timeS.p50)],
    ['90% interval', (c) => formatInterval(c.timeS)],
    [`mean ${costUnit === 'price' ? 'cost' : costUnit}`, (c) => maybe(c.cost?.mean, formatNumber)],
    ['mean kWh', (c) => maybe(c.energyKwh?.mean, formatNumber)],
    ['attempts', (c) => c.meanAttempts.toFixed(2)],
    ['succeeds', (c) => formatPercent(c.success)],
    ['in time', (c) => maybe(c.withinDeadline, formatPercent)],
    ['in budget', (c) => maybe(c.withinBudget, formatPercent)],
  ];
  const columns = all.filter(([, cell]) => candidates.some((candidate) => cell(candidate) !== '-'));
  return [
    table(
      columns.map(([title]) => title),
      candidates.map((candidate) => columns.map(([, cell]) => cell(candidate))),
    ),
    '',
    guess
      ? `${pluralize(draws, 'draw')} each. No real run stands behind them, so they only repeat a guess.`
      : `${pluralize(draws, 'draw')} each, with ${pluralize(runs, 'real run')} behind them.`,
    ...warnings.map((warning) => `Warning: ${printable(warning)}`),
  ].join('\n');
}

export function describeRehearsal({ jobs, totals, real }: Rehearsal): string {
  const stride = Math.ceil(jobs.length / ROWS_SHOWN);
  const rowOf = (job: RehearsedJob, i: number): string[] => [
    `${i + 1}`,
    job.application,
    job.configuration ? describeConfiguration(job.configuration, ['nodes', 'vcpus', 'splits']) : '-',
    ...[job.estimateS, job.runtimeS, job.waitS].map((seconds) => maybe(seconds, formatDuration)),
    maybe(job.cost, formatNumber),
    job.reason ? `${job.status}: ${job.reason}` : job.status,
  ];
  const sumOf = (who: string, { jobs, cost, meanWaitS, meanRuntimeS }: Totals): string[] => [
    who,
    formatNumber(jobs),
    maybe(cost, formatNumber),
    maybe(meanWaitS, formatDuration),
    maybe(meanRuntimeS, formatDuration),
  ];
  return [
    table(
      ['#', 'application', 'where', 'estimate', 'runtime', 'wait', 'cost', 'status'],
      jobs.map(rowOf).filter((_, i) => i % stride === 0),
    ),
    table(
      ['', 'jobs', 'cost', 'mean wait', 'mean runtime'],
      [sumOf('simulated', totals), ...(real ? [sumOf('real', real)] : [])],
    ),
    `${formatNumber(totals.succeeded)} of ${pluralize(jobs.length, 'job')} succeeded.${stride > 1 ? ' --json lists them all.' : ''}`,
  ].join('\n\n');
}
