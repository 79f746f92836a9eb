export const sumOf = (values: readonly number[]): number => values.reduce((sum, value) => sum + value, 0);

export function meanOf(values: ArrayLike<number>): number {
  // Summing from the first value keeps the mean of equal values exact.
  let sum = 0;
  for (let i = 1; i < values.length; i++) sum += values[i]! - values[0]!;
  return values[0]! + sum / values.length;
}

/** Between two values it is interpolated. */
export function quantileOfSorted(sorted: ArrayLike<number>, share: number): number {
  const at = share * (sorted.length - 1);
  const below = sorted[Math.floor(at)]!;
  return at % 1 ? below + (at % 1) * (sorted[Math.ceil(at)]! - below) : below;
}

export const medianOf = (values: readonly number[]): number => quantileOfSorted(Float64Array.from(values).sort(), 0.5);

/** The greatest value that is not above the quantile. */
export const lowerQuantileOf = (values: readonly number[], share: number): number =>
  values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1))]!;

export const lowerMedianOf = (values: readonly number[]): number => lowerQuantileOf(values, 0.5);
