import { InputError, quoted } from 'mapek/plugin';
import { slurmSeconds } from '../slurm/values.js';
import { parseNumber, type DecimalMark } from './number.js';

/** For each unit's name, the factor that converts it to the stored unit. */
export type Units = ReadonlyMap<string, number>;

const defineUnits = (factors: Record<string, number>): Units =>
  new Map(Object.entries(factors).flatMap(([names, factor]) => names.split(' ').map((name) => [name, factor])));

export const SECONDS = defineUnits({
  's sec secs second seconds': 1,
  'ms msec millis milliseconds': 1e-3,
  'm min mins minute minutes': 60,
  'h hr hrs hour hours': 3600,
  'd day days': 86_400,
});
/** Memory is sold and requested in powers of 1,024, whichever way the unit is spelt. */
export const GIB = defineUnits({
  'b bytes': 2 ** -30,
  'k kb ki kib': 2 ** -20,
  'm mb mi mib': 2 ** -10,
  'g gb gi gib': 1,
  't tb ti tib': 2 ** 10,
});
export const BYTES: Units = new Map([...GIB].map(([name, gib]) => [name, gib * 2 ** 30]));
export const MONEY = defineUnits({ '$ € £ usd eur gbp chf': 1 });
export const MONEY_AN_HOUR = new Map(
  [...MONEY.keys()].flatMap((money) => ['', '/h', '/hr', '/hour'].map((per) => [money + per, 1] as const)),
);
export const WATTS = defineUnits({ 'w watts': 1, kw: 1000 });
export const NO_UNITS: Units = new Map();

export interface QuantityFormat {
  units: Units;
  /** The factor for a number with no unit. Without it such a number is an error. */
  factor?: number;
  decimal?: DecimalMark;
}

/** Reads an amount such as `12,5`, `90 min`, `$0.40`, or for durations `1:30:00` and `1h 30m`. */
export function parseQuantity(text: string, { units, factor, decimal }: QuantityFormat): number {
  const bare = parseNumber(text, decimal);
  if (bare !== undefined) return scaled(bare, factor);

  const [, before, digits = '', after] = /^([$€£]?) ?([^a-z$€£]{1,40}?)\s?([a-z$€£/]*)$/i.exec(text) ?? [];
  const amount = parseNumber(digits, decimal);
  const worth = units.get(`${before}${after}`.toLowerCase());
  if (amount !== undefined && worth) return scaled(amount, worth);
  const seconds = units === SECONDS ? parseDuration(text) : undefined;
  if (seconds === undefined) throw new InputError(`${quoted(text)} is not a number`);
  return seconds;
}

export function scaled(amount: number, factor: number | undefined): number {
  if (factor === undefined) throw new InputError(`${amount} has no unit; add one to the column's name, such as MB`);
  // Rounding removes the error of a decimal factor, as in 1100 × 0.001.
  return factor === 1 ? amount : Number((amount * factor).toPrecision(15));
}

function parseDuration(text: string): number | undefined {
  if (/^\d+:\d\d$/.test(text)) throw new InputError(`${quoted(text)} may start with hours or minutes; write H:MM:SS`);
  if (text.includes(':')) return slurmSeconds(text.replace(/ days?,? /, '-').replace(',', '.'));
  text = text.replace(/(?<=\d),(?=\d)/g, '.');
  if (text.length > 40 || !/^(PT)?(\d+(\.\d+)? ?[a-z]+ ?)+$/i.test(text)) return undefined;
  const parts = [...text.toLowerCase().matchAll(/([\d.]+) ?([a-z]+)/g)];
  const seconds = parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * (SECONDS.get(unit!) ?? NaN), 0);
  return Number.isNaN(seconds) ? undefined : seconds;
}
