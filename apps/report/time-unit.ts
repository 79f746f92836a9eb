export interface TimeUnit {
  name: string;
  symbol: string;
  seconds: number;
}

const UNITS: TimeUnit[] = [
  { name: 'days', symbol: 'd', seconds: 86_400 },
  { name: 'hours', symbol: 'h', seconds: 3600 },
  { name: 'minutes', symbol: 'min', seconds: 60 },
  { name: 'seconds', symbol: 's', seconds: 1 },
];

/** The unit for an axis that reaches `maxS`. */
export function timeUnitFor(maxS: number): TimeUnit {
  return UNITS.find(({ seconds }) => maxS >= 3 * seconds) ?? UNITS.at(-1)!;
}
