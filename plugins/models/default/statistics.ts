export const mean = (values: readonly number[]): number =>
  values.reduce((sum, value) => sum + value, 0) / values.length;

/** The greatest value that is not above the quantile. */
export const lowerQuantile = (values: readonly number[], p: number): number =>
  values.toSorted((a, b) => a - b)[Math.floor(p * (values.length - 1))]!;

export const lowerMedian = (values: readonly number[]): number => lowerQuantile(values, 0.5);
