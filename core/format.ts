import type { Interval } from './distributions.js';

let numbers: Intl.NumberFormat | undefined;

/** A number to three significant digits, or whole where it has more before the point. */
export function formatNumber(value: number): string {
  numbers ??= new Intl.NumberFormat('en', { maximumFractionDigits: 12 });
  return numbers.format(Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
}

/** Rounds up to three significant digits. */
export const roundUpSignificant = (value: number): number =>
  Number((value + 10 ** (Math.floor(Math.log10(value)) - 2) / 2).toPrecision(3));

/** The unit of time that a person would choose, and its length in seconds. */
function unitFor(seconds: number): [name: string, seconds: number] {
  if (seconds < 7200) return seconds < 120 ? ['s', 1] : ['min', 60];
  return seconds < 3 * 86_400 ? ['h', 3600] : ['d', 86_400];
}

const inUnit = (seconds: number, unitS: number): string => formatNumber(Number(seconds.toFixed(3)) / unitS);

export function formatDuration(seconds: number): string {
  const [unit, unitS] = unitFor(seconds);
  return `${inUnit(seconds, unitS)} ${unit}`;
}

/** An interval of time in the unit of its median, such as `1.92 to 2.45 h`. */
export function formatInterval({ p05, p50, p95 }: Interval): string {
  const [unit, unitS] = unitFor(p50);
  return `${inUnit(p05, unitS)} to ${inUnit(p95, unitS)} ${unit}`;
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

/** An estimated chance. No estimate is certain, so the ends read `under 0.1%` and `over 99.9%`. */
export function formatChance(chance: number): string {
  return chance < 0.001 ? 'under 0.1%' : chance > 0.999 ? 'over 99.9%' : formatProbability(chance);
}

/** `1 run`, `3 runs` */
export function pluralize(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;
}
