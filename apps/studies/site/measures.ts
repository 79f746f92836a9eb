import { formatDuration, formatNumber } from '../../../core/index.js';
import type { Totals } from '../../../plugins/simulator/site/totals.js';

/** The label and format of one of a run's totals. */
export interface Measure {
  key: keyof Totals;
  label: string;
  format: (value: number) => string;
}

const tenths = (value: number): string =>
  value >= 100
    ? value.toLocaleString('en', { minimumFractionDigits: 1, maximumFractionDigits: 1 })
    : formatNumber(value);
export const formatShare = (value: number): string => `${formatNumber(100 * value)}%`;
export const formatMoney = (value: number): string =>
  value >= 1 ? value.toLocaleString('en', { minimumFractionDigits: 2, maximumFractionDigits: 2 }) : formatNumber(value);

const MEASURES: [key: keyof Totals, label: string, format: Measure['format'], isAlwaysShown?: true][] = [
  ['finished', 'Finished', formatNumber, true],
  ['rejected', 'Rejected', formatNumber, true],
  ['abandoned', 'Abandoned', formatNumber],
  ['unfinished', 'Unfinished', formatNumber],
  ['downVms', 'VMs that were down', formatNumber],
  ['downVmHours', 'VM-hours down', tenths],
  ['outsourced', 'Sent to the cloud', formatNumber],
  ['migrations', 'Migrations', formatNumber, true],
  ['hostHours', 'Host-hours', tenths, true],
  ['boundHostHours', 'Host-hours if perfectly packed', tenths],
  ['peakHosts', 'Most hosts in use', formatNumber],
  ['utilisation', 'Utilisation of hosts in use', formatShare, true],
  ['siteUtilisation', 'Utilisation of the site', formatShare, true],
  ['overloadedShare', 'Time overloaded', formatShare],
  ['energyKwh', 'Energy (kWh)', tenths, true],
  ['cost', 'Cost', formatMoney],
  ['meanWaitS', 'Mean wait', formatDuration],
  ['medianWaitS', 'Median wait', formatDuration],
  ['p95WaitS', '95th percentile of waits', formatDuration],
  ['p99WaitS', '99th percentile of waits', formatDuration],
  ['longestWaitS', 'Longest wait', formatDuration],
  ['boundedSlowdown', 'Bounded slowdown', formatNumber],
  ['hostFailures', 'Host failures', formatNumber],
  ['restarts', 'Restarts', formatNumber],
  ['requests', 'Requests', formatNumber],
  ['droppedRequests', 'Requests dropped', formatNumber],
  ['meanResponseS', 'Mean response', formatDuration],
  ['durationS', 'Simulated time', formatDuration, true],
];

/** The measures worth showing: the main ones, and the others where some run is above zero. */
export function selectMeasures(all: readonly Totals[]): Measure[] {
  const shown = MEASURES.filter(
    ([key, , , isAlwaysShown]) => isAlwaysShown ?? all.some((totals) => totals[key] > 1e-9),
  );
  return shown.map(([key, label, format]) => ({ key, label, format }));
}
