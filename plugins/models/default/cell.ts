import { mean } from 'mapek/plugin';
import { lowerMedian, lowerQuantile } from './order-statistics.js';
import { PRIORS } from './priors.js';
import type { Sample } from './trial.js';

/** The latest runs of one configuration on one input, oldest first. */
export type Cell = Sample[];

export const RUNS_OF_CELL = 24;

/** The logs that a cell measured of one quantity, and the greatest lower bound that it has on it. */
export type Measure = (cell: Cell) => { values: number[]; bound: number };

/** What was measured in one cell, in logs. */
export interface Reading {
  value: number;
  /** How many runs it averages. */
  count: number;
  /** Whether the truth is only known to be greater. */
  isBound: boolean;
  /** The variance of the cell's own runs, but for the wildest. */
  scatter: number;
}

/** Nine in ten of a normal's values lie within this many sds of its middle. */
const NINE_IN_TEN = 1.645;

/** A failed run is no sample of the runtime. A timeout is one only where the cell's other runs were shorter. */
export const runtimes: Measure = (cell) => {
  const done = cell.filter(({ status }) => status === 'succeeded').map(({ logRuntime }) => logRuntime);
  if (done.length === cell.length) return { values: done, bound: -Infinity };
  const usual = done.length ? lowerMedian(done) : Infinity;
  const counts = ({ status, logRuntime }: Sample): boolean =>
    status === 'succeeded' || (status === 'timeout' && logRuntime > usual);
  return {
    values: cell.filter(counts).map(({ logRuntime }) => logRuntime),
    bound: Math.max(...cell.filter(({ status }) => status === 'timeout').map(({ logRuntime }) => logRuntime)),
  };
};

/** What a run that ran out of memory had. */
export const memoryHad = ({ peakMemoryGib, parameters }: Sample): number =>
  peakMemoryGib || Number(parameters.memoryGib ?? 0);

export const peaks: Measure = (cell) => {
  const isSound = ({ status, peakMemoryGib }: Sample): boolean => status === 'succeeded' && Boolean(peakMemoryGib);
  return {
    values: cell.filter(isSound).map(({ peakMemoryGib }) => Math.log(peakMemoryGib!)),
    bound: Math.log(Math.max(0, ...cell.filter(({ status }) => status === 'out-of-memory').map(memoryHad))),
  };
};

/** The variance between repeats, from the steps between successive ones, which neither drift nor a wild run upsets. */
export function repeatVariance(series: readonly number[][]): { variance: number; steps: number } {
  const squares = series.flatMap((values) => values.slice(1).map((value, i) => (value - values[i]!) ** 2 / 2));
  const prior = PRIORS.repeat ** 2;
  // Any step may be a wild one, so none counts for more than the others make plausible.
  const cap = Math.max(20 * lowerMedian([prior, ...squares]), 0.25 ** 2);
  const sum = squares.reduce((total, square) => total + Math.min(square, cap), prior);
  return { variance: sum / (squares.length + 1), steps: squares.length };
}

/** The mean of the values near the median, or else the bound; nothing if the cell has neither. */
export function readingOf({ values, bound }: ReturnType<Measure>, repeat: number): Reading | undefined {
  if (!values.length) return bound > -Infinity ? { value: bound, count: 1, isBound: true, scatter: 0 } : undefined;
  const [middle, reach] = [lowerMedian(values), Math.max(0.1, 3 * Math.sqrt(repeat))];
  const near = values.filter((value) => Math.abs(value - middle) <= reach);
  const distances = values.map((value) => Math.abs(value - middle));
  const scatter = (lowerQuantile(distances, 0.9) / NINE_IN_TEN) ** 2;
  return { value: mean(near), count: near.length, isBound: false, scatter };
}
