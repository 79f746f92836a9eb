import { mean, median, quantile } from 'mapek/plugin';
import { PRIORS } from './priors.js';
import type { Observation } from './observation.js';

/** The latest runs of one configuration on one input, oldest first. */
export type Cell = Observation[];

/** Extracts one quantity from a cell: its measured logs, and its greatest censored log (a lower bound). */
export type Measure = (cell: Cell) => { values: number[]; bound: number };

/** The summary of one quantity in one cell, in logs. */
export interface CellSummary {
  value: number;
  /** How many runs it averages. */
  count: number;
  /** Whether the value is right-censored: the true value is greater. */
  isCensored: boolean;
  /** A robust estimate of the variance between the cell's runs. */
  scatter: number;
  /** For a pseudo-observation, which is inferred from another cell: the variance of that inference. */
  impliedVariance?: number;
}

/** The variance of a summary's value about the cell's true value, given the variance between repeats. */
export const summaryNoise = ({ count, impliedVariance = 0 }: CellSummary, repeat: number): number =>
  repeat / count + impliedVariance;

/** The half-width of a standard normal's central 80%. */
const Z_80 = 1.282;

/** Failed runs are ignored. A timeout counts as a measurement only if it exceeds the median of the cell's successes. */
export const runtimes: Measure = (cell) => {
  const done = cell.filter(({ status }) => status === 'succeeded').map(({ logRuntime }) => logRuntime);
  if (done.length === cell.length) return { values: done, bound: -Infinity };
  const usual = done.length ? median(done) : Infinity;
  const counts = ({ status, logRuntime }: Observation): boolean =>
    status === 'succeeded' || (status === 'timeout' && logRuntime > usual);
  return {
    values: cell.filter(counts).map(({ logRuntime }) => logRuntime),
    bound: Math.max(...cell.filter(({ status }) => status === 'timeout').map(({ logRuntime }) => logRuntime)),
  };
};

/** The memory that was available to a run that ran out of it. */
export const availableMemory = ({ peakMemoryGib, parameters }: Observation): number =>
  peakMemoryGib || Number(parameters.memoryGib ?? 0);

export const peaks: Measure = (cell) => {
  const isSound = ({ status, peakMemoryGib }: Observation): boolean => status === 'succeeded' && Boolean(peakMemoryGib);
  return {
    values: cell.filter(isSound).map(({ peakMemoryGib }) => Math.log(peakMemoryGib!)),
    bound: Math.log(Math.max(0, ...cell.filter(({ status }) => status === 'out-of-memory').map(availableMemory))),
  };
};

/** The variance between repeats, estimated from successive differences so that drift does not inflate it. */
export function repeatVariance(series: readonly number[][]): { variance: number; steps: number } {
  const squares = series.flatMap((values) => values.slice(1).map((value, i) => (value - values[i]!) ** 2 / 2));
  const prior = PRIORS.repeat ** 2;
  // Cap each squared difference, so that an outlier cannot dominate.
  const cap = Math.max(20 * median([prior, ...squares]), 0.25 ** 2);
  const sum = squares.reduce((total, square) => total + Math.min(square, cap), prior);
  return { variance: sum / (squares.length + 1), steps: squares.length };
}

/** Returns the mean of the values near the median, else the censored value, else nothing. */
export function summariseCell({ values, bound }: ReturnType<Measure>, repeat: number): CellSummary | undefined {
  if (!values.length) return bound > -Infinity ? { value: bound, count: 1, isCensored: true, scatter: 0 } : undefined;
  // The lower median is one of the values, so `near` is never empty.
  const middle = values.toSorted((a, b) => a - b)[(values.length - 1) >> 1]!;
  const reach = Math.max(0.1, 3 * Math.sqrt(repeat));
  const near = values.filter((value) => Math.abs(value - middle) <= reach);
  const distances = values.map((value) => Math.abs(value - middle));
  const scatter = (quantile(distances, 0.8) / Z_80) ** 2;
  return { value: mean(near), count: near.length, isCensored: false, scatter };
}
