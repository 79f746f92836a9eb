import type { Parameter, Value } from '../../../descriptors/index.js';

/** The values of one parameter, without listing them. Those of a range ascend; a choice keeps its written order. */
export interface Axis {
  name: string;
  size: number;
  at(index: number): Value;
  /** -1 for a value that is not on the axis. */
  indexOf(value: Value): number;
}

export type Listed = Exclude<Parameter, { formula: string }>;

export const isFormula = (parameter: Parameter): parameter is { formula: string } =>
  typeof parameter === 'object' && 'formula' in parameter;

/** Lets 0.1 + 0.2 count as three steps of 0.1. */
export const ROUNDING = 1e-9;

export function axisOf(name: string, parameter: Listed): Axis {
  if (typeof parameter !== 'object' || 'values' in parameter) {
    const values = typeof parameter === 'object' ? [...new Set(parameter.values)] : [parameter];
    return { name, size: values.length, at: (index) => values[index]!, indexOf: (value) => values.indexOf(value) };
  }
  const { min, max, step = 1 } = parameter;
  const size = Math.max(0, Math.floor((max - min) / step + ROUNDING) + 1);
  const isWhole = Number.isInteger(min) && Number.isInteger(step);
  const at = (index: number): number => (isWhole ? min + index * step : Number((min + index * step).toPrecision(14)));
  const indexOf = (value: Value): number => {
    const index = Math.round((Number(value) - min) / step);
    return index >= 0 && index < size && at(index) === value ? index : -1;
  };
  return { name, size, at, indexOf };
}
