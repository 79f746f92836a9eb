import { InputError, type PolicyContext } from 'mapek/plugin';

export type Options = PolicyContext['options'];

export function numberOption(options: Options, name: string, fallback: number, least: number, most: number): number {
  const value = options[name] ?? fallback;
  if (typeof value === 'number' && value >= least && value <= most) return value;
  const range = most === Infinity ? `of at least ${least}` : `from ${least} to ${most}`;
  throw new InputError(`the option ${name} must be a number ${range}, not ${JSON.stringify(value)}`);
}
