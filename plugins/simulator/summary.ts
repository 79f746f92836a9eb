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

export function meanOf(values: ArrayLike<number>): number {
  // Summing from the first value keeps the mean of equal values exact.
  let sum = 0;
  for (let i = 1; i < values.length; i++) sum += values[i]! - values[0]!;
  return values[0]! + sum / values.length;
}

export function summarise(values: ArrayLike<number>): Summary {
  const sorted = Float64Array.from(values).sort();
  const mean = meanOf(sorted);
  const squares = sorted.reduce((sum, value) => sum + (value - mean) ** 2, 0);
  const at = (share: number): number => quantile(sorted, share);
  return {
    mean,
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

export function quantile(sorted: ArrayLike<number>, share: number): number {
  const at = share * (sorted.length - 1);
  const below = sorted[Math.floor(at)]!;
  return below + (at % 1) * (sorted[Math.ceil(at)]! - below);
}
