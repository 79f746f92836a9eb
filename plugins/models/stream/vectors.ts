export function dot(a: readonly number[], b: readonly number[]): number {
  let total = 0;
  for (let i = 0; i < a.length; i++) total += a[i]! * b[i]!;
  return total;
}

/** Adds `factor` times `source` to `target`, in place. */
export function addScaled(target: number[], factor: number, source: readonly number[]): void {
  for (let i = 0; i < source.length; i++) target[i]! += factor * source[i]!;
}

/** Scales the weights in place, so that they add up to `total`. */
export function normalize(weights: number[], total = 1): number[] {
  let sum = 0;
  for (let i = 0; i < weights.length; i++) sum += weights[i]!;
  for (let i = 0; i < weights.length; i++) weights[i]! *= total / sum;
  return weights;
}

/** `valueAt` for each index. Unlike `map`, it gives the engine an array of doubles from the start, which is much faster. */
export function tabulate(count: number, valueAt: (index: number) => number): number[] {
  const values = DOUBLES.slice(0, count);
  for (let i = 0; i < count; i++) values[i] = valueAt(i);
  return values;
}

const DOUBLES = Array.from({ length: 256 }, () => NaN);
