import {
  pluralize,
  describeConfiguration,
  formatDuration,
  formatInterval,
  formatNumber,
  formatProbability,
} from '../../../core/index.js';
import type { DryRun, DryRunCandidate } from '../../../core/index.js';
import { orDash, printable, tableOf, type TextColumn } from '../text.js';

export function describeDryRun({ candidates, draws, runs, guess, tunable, costUnit, warnings }: DryRun): string {
  const all: TextColumn<DryRunCandidate>[] = [
    ['configuration', (c) => describeConfiguration(c.configuration, tunable)],
    ['time', (c) => formatDuration(c.timeS.p50)],
    ['90% interval', (c) => formatInterval(c.timeS)],
    [`mean ${costUnit === 'price' ? 'cost' : costUnit}`, (c) => orDash(c.cost?.mean, formatNumber)],
    ['mean kWh', (c) => orDash(c.energyKwh?.mean, formatNumber)],
    ['attempts', (c) => c.meanAttempts.toFixed(2)],
    ['succeeds', (c) => formatProbability(c.success)],
    ['in time', (c) => orDash(c.withinDeadline, formatProbability)],
    ['in budget', (c) => orDash(c.withinBudget, formatProbability)],
  ];
  const columns = all.filter(([, cell]) => candidates.some((candidate) => cell(candidate) !== '-'));
  return [
    tableOf(columns, candidates),
    '',
    guess
      ? `${pluralize(draws, 'draw')} each. The application has no successful runs, so these figures are a guess.`
      : `${pluralize(draws, 'draw')} each, based on ${pluralize(runs, 'real run')}.`,
    ...warnings.map((warning) => `Warning: ${printable(warning)}`),
  ].join('\n');
}
