export { backtest, type ApplicationScore, type Backtest, type BacktestOptions } from './backtest.js';
export type { BacktestPrediction } from './replay.js';
export type { Score } from './score.js';
export { backtestReport } from './report.js';
export { scoreTable, summarize } from './summary.js';
