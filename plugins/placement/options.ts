import { InputError, type PolicyContext } from 'mapek/plugin';

export type PolicyOptions = PolicyContext['options'];

export function numberOption(options: PolicyOptions, name: string, fallback: number, min: number, max: number): number {
  const value = options[name] ?? fallback;
  if (typeof value === 'number' && value >= min && value <= max) return value;
  const range = max === Infinity ? `of at least ${min}` : `from ${min} to ${max}`;
  throw new InputError(`the option ${name} must be a number ${range}, not ${JSON.stringify(value)}`);
}
