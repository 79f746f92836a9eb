const UNITS = [
  { name: 'days', seconds: 86_400 },
  { name: 'hours', seconds: 3600 },
  { name: 'minutes', seconds: 60 },
  { name: 'seconds', seconds: 1 },
];

/** The unit for an axis that reaches `longestS`. */
export function timeUnitFor(longestS: number): { name: string; seconds: number } {
  return UNITS.find(({ seconds }) => longestS >= 3 * seconds) ?? UNITS.at(-1)!;
}
