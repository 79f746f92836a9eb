import { counted, describeConfiguration, duration, figure, percent } from '../../core/index.js';
import type { DryRun, Rehearsed } from '../../core/index.js';
import type { Rehearsal, RehearsedJob, Totals } from '../../plugins/simulator/jobs/index.js';
import { printable, table } from '../text.js';
import { spanOf } from './plan-text.js';

const ROWS_SHOWN = 20;

const maybe = (value: number | undefined, word: (value: number) => string): string =>
  value === undefined ? '-' : word(value);

export function describeDryRun({ candidates, draws, runs, guess, tunable, costUnit, warnings }: DryRun): string {
  const all: [string, (candidate: Rehearsed) => string][] = [
    ['configuration', (c) => describeConfiguration(c.configuration, tunable)],
    ['time', (c) => duration(c.timeS.p50)],
    ['90% interval', (c) => spanOf(c.timeS)],
    [`mean ${costUnit === 'price' ? 'cost' : costUnit}`, (c) => maybe(c.cost?.mean, figure)],
    ['mean kWh', (c) => maybe(c.energyKwh?.mean, figure)],
    ['attempts', (c) => c.meanAttempts.toFixed(2)],
    ['succeeds', (c) => percent(c.success)],
    ['in time', (c) => maybe(c.withinDeadline, percent)],
    ['in budget', (c) => maybe(c.withinBudget, percent)],
  ];
  const columns = all.filter(([, cell]) => candidates.some((candidate) => cell(candidate) !== '-'));
  return [
    table(
      columns.map(([title]) => title),
      candidates.map((candidate) => columns.map(([, cell]) => cell(candidate))),
    ),
    '',
    guess
      ? `${counted(draws, 'draw')} each. No real run stands behind them, so they only repeat a guess.`
      : `${counted(draws, 'draw')} each, with ${counted(runs, 'real run')} behind them.`,
    ...warnings.map((warning) => `Warning: ${printable(warning)}`),
  ].join('\n');
}

export function describeRehearsal({ jobs, totals, real }: Rehearsal): string {
  const stride = Math.ceil(jobs.length / ROWS_SHOWN);
  const rowOf = (job: RehearsedJob, i: number): string[] => [
    `${i + 1}`,
    job.application,
    job.configuration ? describeConfiguration(job.configuration, ['nodes', 'vcpus', 'splits']) : '-',
    ...[job.estimateS, job.runtimeS, job.waitS].map((seconds) => maybe(seconds, duration)),
    maybe(job.cost, figure),
    job.reason ? `${job.status}: ${job.reason}` : job.status,
  ];
  const sumOf = (who: string, { jobs, cost, meanWaitS, meanRuntimeS }: Totals): string[] => [
    who,
    figure(jobs),
    maybe(cost, figure),
    maybe(meanWaitS, duration),
    maybe(meanRuntimeS, duration),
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
    `${figure(totals.succeeded)} of ${counted(jobs.length, 'job')} succeeded.${stride > 1 ? ' --json lists them all.' : ''}`,
  ].join('\n\n');
}
