let numbers: Intl.NumberFormat | undefined;

/** A number to three significant digits, or whole where it has more before the point. */
export function formatNumber(value: number): string {
  numbers ??= new Intl.NumberFormat('en', { maximumFractionDigits: 12 });
  return numbers.format(Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
}

/** Rounds up to three significant digits. */
export const roundUpSignificant = (value: number): number =>
  Number((value + 10 ** (Math.floor(Math.log10(value)) - 2) / 2).toPrecision(3));

/** A length of time in the unit that a person would choose. */
export function formatDuration(seconds: number): string {
  if (seconds < 120) return `${formatNumber(Number(seconds.toFixed(3)))} s`;
  if (seconds < 7200) return `${formatNumber(seconds / 60)} min`;
  return seconds < 3 * 86_400 ? `${formatNumber(seconds / 3600)} h` : `${formatNumber(seconds / 86_400)} d`;
}

export function formatPercent(share: number): string {
  return `${Math.round(100 * share)}%`;
}

/** A percentage with as many digits as it takes not to round to 0% or 100%. */
export function formatProbability(probability: number): string {
  const tail = Math.min(probability, 1 - probability);
  const digits = tail > 0 ? Math.max(0, Math.ceil(-Math.log10(100 * tail) - 1e-9)) : 0;
  return `${(100 * probability).toFixed(digits)}%`;
}

/** `1 run`, `3 runs` */
export function pluralize(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;
}
