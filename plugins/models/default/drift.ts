import { lowerMedian } from './order-statistics.js';

/** A change is believed after this many runs. */
export const RUNS_TO_BELIEVE = 3;
/** In logs. A smaller shift is left to the window of recent runs. */
const LEAST_SHIFT = 0.15;
const LEAST_SCORE = 5.5;
const LEAST_SD = 0.02;

/** The index at which a series shifts to a new level and stays there, if it does. */
export function changeIn(series: readonly number[]): number | undefined {
  const count = series.length;
  if (count < RUNS_TO_BELIEVE + 2) return undefined;
  // A running median of three takes out the lone wild values.
  const calm = series.map((_, i) => {
    const from = Math.min(Math.max(0, i - 1), count - 3);
    return lowerMedian(series.slice(from, from + 3));
  });
  const total = calm.reduce((sum, value) => sum + value);
  let best = { at: 0, score: 0 };
  for (let at = 2, before = calm[0]! + calm[1]!; at <= count - RUNS_TO_BELIEVE; before += calm[at++]!) {
    const score = Math.abs((total - before) / (count - at) - before / at) / Math.sqrt(1 / at + 1 / (count - at));
    if (score > best.score) best = { at, score };
  }
  if (!best.score) return undefined;
  const { at } = best;
  const [old, recent] = [lowerMedian(series.slice(0, at)), lowerMedian(series.slice(at))];
  const shift = Math.abs(recent - old);
  const offs = series.map((value, i) => Math.min(Math.abs(value - (i < at ? old : recent)), shift));
  const sd = Math.max(LEAST_SD, Math.sqrt(offs.reduce((sum, off) => sum + off * off, 0) / (count - 2)));
  const hasStayed = series.slice(-RUNS_TO_BELIEVE).every((value) => Math.abs(value - recent) < Math.abs(value - old));
  // In a short series the sd is itself unsure.
  const needed = LEAST_SCORE * (1 + 4 / count) * sd * Math.sqrt(1 / at + 1 / (count - at));
  return hasStayed && shift > Math.max(LEAST_SHIFT, needed) ? at : undefined;
}
