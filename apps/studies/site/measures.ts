import { formatDuration, formatNumber } from '../../../core/index.js';
import type { Totals } from '../../../plugins/simulator/site/totals.js';

/** One of a run's totals as people are shown it. */
export interface Measure {
  key: keyof Totals;
  label: string;
  show: (value: number) => string;
}

const tenths = (value: number): string =>
  value >= 100
    ? value.toLocaleString('en', { minimumFractionDigits: 1, maximumFractionDigits: 1 })
    : formatNumber(value);
const share = (value: number): string => `${formatNumber(100 * value)}%`;
export const formatMoney = (value: number): string =>
  value >= 1 ? value.toLocaleString('en', { minimumFractionDigits: 2, maximumFractionDigits: 2 }) : formatNumber(value);

const MEASURES: [key: keyof Totals, label: string, show: Measure['show'], isAlwaysShown?: true][] = [
  ['finished', 'Finished', formatNumber, true],
  ['rejected', 'Rejected', formatNumber, true],
  ['abandoned', 'Abandoned', formatNumber],
  ['unfinished', 'Unfinished', formatNumber],
  ['outsourced', 'Sent to the cloud', formatNumber],
  ['migrations', 'Migrations', formatNumber, true],
  ['hostHours', 'Host-hours', tenths, true],
  ['boundHostHours', 'Host-hours if perfectly packed', tenths],
  ['peakHosts', 'Most hosts in use', formatNumber],
  ['utilisation', 'Utilisation', share, true],
  ['overloadedShare', 'Time overloaded', share],
  ['energyKwh', 'Energy (kWh)', tenths, true],
  ['cost', 'Cost', formatMoney],
  ['meanWaitS', 'Mean wait', formatDuration],
  ['longestWaitS', 'Longest wait', formatDuration],
  ['hostFailures', 'Host failures', formatNumber],
  ['restarts', 'Restarts', formatNumber],
  ['requests', 'Requests', formatNumber],
  ['droppedRequests', 'Requests dropped', formatNumber],
  ['meanResponseS', 'Mean response', formatDuration],
  ['durationS', 'Simulated time', formatDuration, true],
];

/** The measures worth showing: the main ones, and the others where some run has more than none. */
export function measuresOf(all: readonly Totals[]): Measure[] {
  const shown = MEASURES.filter(
    ([key, , , isAlwaysShown]) => isAlwaysShown ?? all.some((totals) => totals[key] > 1e-9),
  );
  return shown.map(([key, label, show]) => ({ key, label, show }));
}
