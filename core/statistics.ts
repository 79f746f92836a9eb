// Summaries of samples. Unlike simple-statistics, these take typed arrays, and return NaN for no values instead of throwing.
import { quantileSorted as interpolate, sumSimple } from 'simple-statistics';

export const sum = (values: ArrayLike<number>): number => sumSimple(values as number[]);

export function mean(values: ArrayLike<number>): number {
  // Summing the differences from the first value keeps the mean of equal values exact.
  let total = 0;
  for (let i = 1; i < values.length; i++) total += values[i]! - values[0]!;
  return values[0]! + total / values.length;
}

/** Interpolates linearly between ranks, as NumPy and R do by default. */
export const quantileSorted = (sorted: ArrayLike<number>, p: number): number =>
  sorted.length ? interpolate(sorted as number[], p) : NaN;

export const quantile = (values: ArrayLike<number>, p: number): number =>
  quantileSorted(Float64Array.from(values).sort(), p);

export const median = (values: ArrayLike<number>): number => quantile(values, 0.5);
