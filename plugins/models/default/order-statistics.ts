/** The greatest value that is not above the quantile. */
export const lowerQuantile = (values: readonly number[], share: number): number =>
  values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1))]!;

export const lowerMedian = (values: readonly number[]): number => lowerQuantile(values, 0.5);
