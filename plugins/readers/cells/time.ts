import { InputError, quoted } from 'mapek/plugin';

export type DateOrder = 'dmy' | 'mdy';

export interface TimeOptions {
  /** Settles `01/02/2024`, which without it is an error. */
  dateOrder?: DateOrder;
  /** The IANA zone of times that name none. Default UTC. */
  timeZone?: string;
}

type Day = [year: number, month: number, day: number];

const DAY_S = 86_400;
const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
const ZERO = 48;
const ISO = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?Z?$/;
const EPOCH = /^1\d{9}(\d{3}){0,2}$/;
const CTIME = /^[A-Z][a-z]{2} ([A-Z][a-z]{2}) +(\d\d?) (\d\d):(\d\d):(\d\d) (\d{4})$/;
const COMPACT = /^((?:19|20)\d\d)(\d\d)(\d\d)(?:T?(\d\d)(\d\d)(\d\d)(Z|[-+]\d{4})?)?$/;
const CLOCK =
  /[T\s,]\s*(?:at )?(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?\s*(Z|UTC|GMT)?\s*(?:([-+])(\d\d?):?(\d\d)?(?!\d))?/i;
const YEAR_FIRST = /^(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)[.日]?$/;
const YEAR_LAST = /^(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)/;
const WEEKDAY = /^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? /i;

/** The order that a cell proves: `either` for `01/02/2024`, and nothing where the order is not in doubt. */
export function detectOrder(text: string): DateOrder | 'either' | undefined {
  const [, first, mark, second] = YEAR_LAST.exec(text) ?? [];
  if (!first || mark === '.' || Number(first) === Number(second)) return undefined;
  return Number(first) > 12 ? 'dmy' : Number(second) > 12 ? 'mdy' : 'either';
}

/**
 * Reads an instant, in seconds since 1970: ISO 8601, numeric and English dates with or without a time of day, Unix
 * time in seconds, milliseconds or microseconds, or a spreadsheet's day number. Returns nothing for other text.
 */
export function parseTime(text: string, { dateOrder, timeZone }: TimeOptions = {}): number | undefined {
  if (ISO.test(text)) {
    // Logs have three of these a job, so the digits are read in place.
    const pair = (at: number): number => 10 * text.charCodeAt(at) + text.charCodeAt(at + 1) - 11 * ZERO;
    const second = text[19] === '.' ? parseFloat(text.slice(17)) : pair(17);
    const wallS = toEpochS([100 * pair(0) + pair(2), pair(5), pair(8)], pair(11), pair(14), second);
    return text.endsWith('Z') ? wallS : inZone(wallS, timeZone);
  }
  if (EPOCH.test(text)) return Number(text) / 10 ** (text.length - 10);
  // A fast path: qacct writes this form three times for each job.
  const ctime = CTIME.exec(text);
  if (ctime) {
    const day: Day = [+ctime[6]!, monthNumber(ctime[1]!), +ctime[2]!];
    return inZone(toEpochS(day, +ctime[3]!, +ctime[4]!, +ctime[5]!), timeZone);
  }
  if (text.length > 80) return undefined;
  const compact = COMPACT.exec(text);
  if (compact) {
    const [, year, month, day, hour = '00', minute = '00', second = '00', zone = ''] = compact;
    return parseTime(`${year}-${month}-${day}T${hour}:${minute}:${second}${zone}`, { timeZone });
  }
  if (/^\d+([.,]\d+)?$/.test(text)) return fromCount(Number(text.replace(',', '.')), timeZone);

  const [clock = '', hour = 0, minute = 0, second = '0', half, utc, sign, hours, minutes = 0] = CLOCK.exec(text) ?? [];
  const day = parseDay(text.replace(clock, ' ').trim().replace(/,$/, ''), dateOrder);
  if (!day || (half && Number(hour) > 12)) return undefined;
  const hour24 = half ? (Number(hour) % 12) + (half.toLowerCase() === 'p' ? 12 : 0) : Number(hour);
  const wallS = toEpochS(day, hour24, Number(minute), Number(second.replace(',', '.')));
  if (!sign || wallS === undefined) return utc ? wallS : inZone(wallS, timeZone);
  return wallS - (sign === '-' ? -60 : 60) * (60 * Number(hours) + Number(minutes));
}

function fromCount(count: number, timeZone?: string): number | undefined {
  // Spreadsheets count days, and 25,569 is 1 January 1970.
  if (count > 30_000 && count < 80_000) return inZone(Math.round((count - 25_569) * DAY_S), timeZone);
  return [count, count / 1e3, count / 1e6].find((seconds) => seconds >= 1e8 && seconds < 1e10);
}

function parseDay(text: string, dateOrder?: DateOrder): Day | undefined {
  const yearFirst = YEAR_FIRST.exec(text);
  if (yearFirst) return yearFirst.slice(1).map(Number) as Day;

  const [whole, first, , second, year] = YEAR_LAST.exec(text) ?? [];
  if (whole === text) {
    const shown = detectOrder(text) ?? 'dmy';
    const order = shown === 'either' ? dateOrder : shown;
    if (!order) throw new InputError(`${quoted(text)} may have the day or the month first; say which (--date-order)`);
    return order === 'dmy' ? [fullYear(year!), +second!, +first!] : [fullYear(year!), +first!, +second!];
  }

  const words = text.replace(WEEKDAY, '').split(/[\s,./-]+/);
  const named = words.findIndex(monthNumber);
  const numbers = words.filter((word) => /^\d+(st|nd|rd|th)?$/.test(word));
  if (named < 0 || words.length !== 3 || numbers.length !== 2) return undefined;
  if (/^\d{4}$/.test(numbers[0]!)) numbers.reverse();
  return [fullYear(numbers[1]!), monthNumber(words[named]!), parseInt(numbers[0]!)];
}

/** From 1; 0 for a word that is no month. */
const monthNumber = (word: string): number => MONTHS.indexOf(word.slice(0, 3).toLowerCase()) + 1;

const fullYear = (text: string): number => Number(text) + (text.length > 2 ? 0 : Number(text) < 70 ? 2000 : 1900);

function toEpochS([year, month, day]: Day, hour: number, minute: number, second: number): number | undefined {
  const midnightMs = Date.UTC(year, month - 1, day);
  const exists =
    year >= 1900 && month >= 1 && month <= 12 && day >= 1 && (day <= 28 || midnightMs < Date.UTC(year, month, 1));
  if (!exists || hour > 24 || minute > 59 || second >= 61) return undefined;
  return midnightMs / 1000 + 3600 * hour + 60 * minute + second;
}

const zones = new Map<string, (atS: number) => number>();

function inZone(wallS: number | undefined, timeZone?: string): number | undefined {
  if (wallS === undefined || timeZone === undefined) return wallS;
  if (!zones.has(timeZone)) zones.set(timeZone, offsetsIn(timeZone));
  const offsetAt = zones.get(timeZone)!;
  return wallS - offsetAt(wallS - offsetAt(wallS));
}

/** `Intl` takes microseconds a call, so offsets are cached by day, except on days when clocks change. */
function offsetsIn(timeZone: string): (atS: number) => number {
  const format = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  const ask = (atS: number): number => {
    const [, sign, hours = 0, minutes = 0] = /GMT([-+])(\d+):(\d+)/.exec(format.format(atS * 1000)) ?? [];
    return (sign === '-' ? -60 : 60) * (60 * Number(hours) + Number(minutes));
  };
  const atMidnight = new Map<number, number>();
  const onDay = (day: number): number => atMidnight.get(day) ?? atMidnight.set(day, ask(day * DAY_S)).get(day)!;
  return (atS) => {
    const day = Math.floor(atS / DAY_S);
    return onDay(day) === onDay(day + 1) ? onDay(day) : ask(atS);
  };
}

export function isTimeZone(name: string): boolean {
  try {
    return Boolean(offsetsIn(name));
  } catch {
    return false;
  }
}
