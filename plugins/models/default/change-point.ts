import { median } from 'mapek/plugin';

/** The number of runs at a new level that confirm a change point. */
export const MIN_RUNS_AFTER_CHANGE = 3;
/** In logs. Smaller shifts are tracked by the window of recent runs. */
const MIN_SHIFT = 0.15;
const MIN_SCORE = 5.5;
const MIN_SD = 0.02;

/** The index of a lasting shift in the mean of a series, if there is one. */
export function findChangePoint(series: readonly number[]): number | undefined {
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
