import { mean, quantileSorted } from '../../core/index.js';

/** The spread of a figure over a study's draws. */
export interface Summary {
  mean: number;
  sd: number;
  min: number;
  /** With `p975`, the 95% interval. */
  p025: number;
  p05: number;
  p50: number;
  p95: number;
  p975: number;
  max: number;
}

export function summarise(values: ArrayLike<number>): Summary {
  const sorted = Float64Array.from(values).sort();
  const average = mean(sorted);
  const squares = sorted.reduce((sum, value) => sum + (value - average) ** 2, 0);
  const at = (share: number): number => quantileSorted(sorted, share);
  return {
    mean: average,
    sd: Math.sqrt(squares / Math.max(1, sorted.length - 1)),
    min: at(0),
    p025: at(0.025),
    p05: at(0.05),
    p50: at(0.5),
    p95: at(0.95),
    p975: at(0.975),
    max: at(1),
  };
}
