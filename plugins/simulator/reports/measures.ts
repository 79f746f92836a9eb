import { duration, figure } from '../../../core/site/index.js';
import type { Totals } from '../site/totals.js';

/** One of a run's totals as people are shown it. */
export interface Measure {
  key: keyof Totals;
  label: string;
  show: (value: number) => string;
}

const tenths = (value: number): string =>
  value >= 100 ? value.toLocaleString('en', { minimumFractionDigits: 1, maximumFractionDigits: 1 }) : figure(value);
const share = (value: number): string => `${figure(100 * value)}%`;
export const money = (value: number): string =>
  value >= 1 ? value.toLocaleString('en', { minimumFractionDigits: 2, maximumFractionDigits: 2 }) : figure(value);

const MEASURES: [key: keyof Totals, label: string, show: Measure['show'], isAlwaysShown?: true][] = [
  ['finished', 'Finished', figure, true],
  ['rejected', 'Rejected', figure, true],
  ['abandoned', 'Abandoned', figure],
  ['unfinished', 'Unfinished', figure],
  ['outsourced', 'Sent to the cloud', figure],
  ['migrations', 'Migrations', figure, true],
  ['hostHours', 'Host-hours', tenths, true],
  ['boundHostHours', 'Host-hours if perfectly packed', tenths],
  ['peakHosts', 'Most hosts in use', figure],
  ['utilisation', 'Utilisation', share, true],
  ['overloadedShare', 'Time overloaded', share],
  ['energyKwh', 'Energy (kWh)', tenths, true],
  ['cost', 'Cost', money],
  ['meanWaitS', 'Mean wait', duration],
  ['longestWaitS', 'Longest wait', duration],
  ['hostFailures', 'Host failures', figure],
  ['restarts', 'Restarts', figure],
  ['requests', 'Requests', figure],
  ['droppedRequests', 'Requests dropped', figure],
  ['meanResponseS', 'Mean response', duration],
  ['durationS', 'Simulated time', duration, true],
];

/** The measures worth showing: the main ones, and the others where some run has more than none. */
export function measuresOf(all: readonly Totals[]): Measure[] {
  const shown = MEASURES.filter(
    ([key, , , isAlwaysShown]) => isAlwaysShown ?? all.some((totals) => totals[key] > 1e-9),
  );
  return shown.map(([key, label, show]) => ({ key, label, show }));
}
