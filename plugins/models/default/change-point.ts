import { median } from 'mapek/plugin';
import type { Cell } from './cell.js';
import type { Observation } from './observation.js';

/** The number of runs at a new level that confirm a change point. */
export const MIN_RUNS_AFTER_CHANGE = 3;
/** In logs. Smaller shifts are tracked by the window of recent runs. */
const MIN_SHIFT = 0.15;
const MIN_SCORE = 5.5;
const MIN_SD = 0.02;
/** Residuals are searched for a change only over this many cells or more. */
const MIN_CELLS = 12;

/** The index in `runs` of the first run after a new change point, if there is one. `cells` group those runs. */
export function firstRunAfterChange(
  runs: readonly Observation[],
  cells: readonly Cell[],
  residualOf: (run: Observation) => number,
): number | undefined {
  const isCurrent = ({ status, isOld }: Observation): boolean => status === 'succeeded' && !isOld;
  const current = cells.map((cell) => cell.filter(isCurrent)).filter((cell) => cell.length);
  const startIn = (series: Observation[], valueOf: (run: Observation) => number): number => {
    const at = findChangePoint(series.map(valueOf));
    return at === undefined ? -1 : runs.indexOf(series[at]!);
  };
  // Look for the change in each cell's repeats first, then in the residuals of the cells' latest runs.
  const repeated = Math.max(-1, ...current.map((cell) => startIn(cell, ({ logRuntime }) => logRuntime)));
  if (repeated > 0) return repeated;
  const latest = current.map((cell) => cell.at(-1)!);
  if (latest.length < MIN_CELLS) return undefined;
  const residuals = new Map(latest.map((run) => [run, residualOf(run)]));
  const resources = [...new Set(latest.map(({ resource }) => resource))];
  return [latest, ...resources.map((name) => latest.filter(({ resource }) => resource === name))]
    .filter(({ length }) => length >= MIN_CELLS)
    .map((series) => startIn(series, (run) => residuals.get(run)!))
    .find((at) => at > 0);
}

/** The index of a lasting shift in the mean of a series, if there is one. */
function findChangePoint(series: readonly number[]): number | undefined {
  const count = series.length;
  if (count < MIN_RUNS_AFTER_CHANGE + 2) return undefined;
  // A running median of three removes isolated outliers.
  const filtered = series.map((_, i) => {
    const from = Math.min(Math.max(0, i - 1), count - 3);
    return median(series.slice(from, from + 3));
  });
  const total = filtered.reduce((sum, value) => sum + value);
  let best = { at: 0, score: 0 };
  for (
    let at = 2, before = filtered[0]! + filtered[1]!;
    at <= count - MIN_RUNS_AFTER_CHANGE;
    before += filtered[at++]!
  ) {
    const score = Math.abs((total - before) / (count - at) - before / at) / Math.sqrt(1 / at + 1 / (count - at));
    if (score > best.score) best = { at, score };
  }
  if (!best.score) return undefined;
  const { at } = best;
  const [old, recent] = [median(series.slice(0, at)), median(series.slice(at))];
  const shift = Math.abs(recent - old);
  const offs = series.map((value, i) => Math.min(Math.abs(value - (i < at ? old : recent)), shift));
  const sd = Math.max(MIN_SD, Math.sqrt(offs.reduce((sum, off) => sum + off * off, 0) / (count - 2)));
  const hasStayed = series
    .slice(-MIN_RUNS_AFTER_CHANGE)
    .every((value) => Math.abs(value - recent) < Math.abs(value - old));
  // The threshold is higher for a short series, whose sd is uncertain.
  const needed = MIN_SCORE * (1 + 4 / count) * sd * Math.sqrt(1 / at + 1 / (count - at));
  return hasStayed && shift > Math.max(MIN_SHIFT, needed) ? at : undefined;
}
