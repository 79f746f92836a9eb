import { mean, median } from '../../../core/index.js';
import type { Interval } from '../../../core/index.js';
import type { BacktestPrediction } from './replay.js';

/** Errors are shares of the measured value: 0.1 is 10%. With no prediction, only `predicted` is there. */
export interface Score {
  predicted: number;
  medianError?: number;
  meanError?: number;
  /** The median of predicted over measured, less 1. Above 0, the model expects runs to take longer than they do. */
  bias?: number;
  /** The share of runs inside their 90% interval. */
  coverage?: number;
  /** The share of runs above it, which matter most: time limits follow from the interval's upper end. */
  above?: number;
  /** The median of p95 over p05. */
  width?: number;
  /** The median error of expecting each run to take as long as the one before. */
  baselineError?: number;
  /** For the runs whose peak memory was both predicted and measured. */
  memory?: Omit<Score, 'baselineError' | 'memory'>;
}

const errorOf = (predicted: number, measured: number): number => Math.abs(predicted / measured - 1);

function compare(pairs: [Interval, number][]): Score {
  const errors = pairs.map(([{ p50 }, measured]) => errorOf(p50, measured));
  return {
    predicted: pairs.length,
    medianError: median(errors),
    meanError: mean(errors),
    bias: median(pairs.map(([{ p50 }, measured]) => p50 / measured)) - 1,
    coverage: mean(pairs.map(([{ p05, p95 }, measured]) => Number(p05 <= measured && measured <= p95))),
    above: mean(pairs.map(([{ p95 }, measured]) => Number(measured > p95))),
    width: median(pairs.map(([{ p05, p95 }]) => p95 / p05)),
  };
}

export function scoreOf(predictions: readonly BacktestPrediction[]): Score {
  if (predictions.length === 0) return { predicted: 0 };
  const peaks = predictions.flatMap(({ predictedGib, peakMemoryGib }): [Interval, number][] =>
    predictedGib && peakMemoryGib ? [[predictedGib, peakMemoryGib]] : [],
  );
  return {
    ...compare(predictions.map(({ predictedS, runtimeS }) => [predictedS, runtimeS])),
    baselineError: median(predictions.map(({ previousS, runtimeS }) => errorOf(previousS, runtimeS))),
    memory: peaks.length ? compare(peaks) : undefined,
  };
}
