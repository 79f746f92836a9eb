// Published sizing methods, re-implemented. Each takes a job and its application's ended jobs, oldest first.
import { mean, median, quantile, sum } from 'mapek/plugin';

const column = (runs, name) => runs.map((run) => run[name]);
const peaks = (runs) => column(runs, 'peakMemoryGib');
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const weightedMean = (values, weights) => sum(values.map((value, i) => value * weights[i])) / sum(weights);

function covariance(xs, ys, weights) {
  const [x0, y0] = [weightedMean(xs, weights), weightedMean(ys, weights)];
  return weightedMean(
    xs.map((x, i) => (x - x0) * (ys[i] - y0)),
    weights,
  );
}

function fitLine(xs, ys, weights = xs.map(() => 1)) {
  const variance = covariance(xs, xs, weights);
  const slope = variance > 0 ? covariance(xs, ys, weights) / variance : 0;
  const [x0, y0] = [weightedMean(xs, weights), weightedMean(ys, weights)];
  return (x) => y0 + slope * (x - x0);
}

/** Witt et al., HPCS 2019: linear regression on input size, plus the residuals' standard deviation. */
function witt({ inputBytes }, past) {
  if (past.length < 3) return undefined;
  const line = fitLine(column(past, 'inputBytes'), peaks(past));
  const squares = sum(past.map((run) => (run.peakMemoryGib - line(run.inputBytes)) ** 2));
  return Math.max(line(inputBytes) + Math.sqrt(squares / (past.length - 2)), Math.min(...peaks(past)));
}

/** Tovar et al., TPDS 2018: the first allocation that would have wasted least, if a retry gets the largest peak. */
function tovar(_, past) {
  const ascending = past.toSorted((a, b) => a.peakMemoryGib - b.peakMemoryGib);
  const totalS = sum(column(past, 'runtimeS'));
  let retriedS = totalS;
  const costs = ascending.map(
    (run) => run.peakMemoryGib * totalS + ascending.at(-1).peakMemoryGib * (retriedS -= run.runtimeS),
  );
  return ascending[costs.indexOf(Math.min(...costs))].peakMemoryGib;
}

/** After Ponder (Lehmann et al., e-Science 2024): an asymmetric regression, with rules for few or uncorrelated runs. */
function ponder({ inputBytes }, past) {
  const [sizes, gibs, equal] = [column(past, 'inputBytes'), peaks(past), past.map(() => 1)];
  const [largest, isNewSize, offsetGib] = [Math.max(...gibs), inputBytes > Math.max(...sizes), 1 / 8];
  if (past.length < 5 && isNewSize) return undefined;
  const correlation =
    covariance(sizes, gibs, equal) / Math.sqrt(covariance(sizes, sizes, equal) * covariance(gibs, gibs, equal));
  if (past.length < 5 || !(correlation >= 0.3)) return largest + offsetGib;
  let line = fitLine(sizes, gibs);
  const residuals = () => gibs.map((gib, i) => gib - line(sizes[i]));
  for (let i = 0; i < 8; i++)
    line = fitLine(
      sizes,
      gibs,
      residuals().map((residual) => (residual > 0 ? 1 : 0.02)),
    );
  const closeness = sizes.map((size) => Math.min(size, inputBytes) / Math.max(size, inputBytes));
  const sd = Math.sqrt(covariance(residuals(), residuals(), closeness));
  const [low, high] = isNewSize ? [largest, Infinity] : [Math.min(...gibs), largest];
  return clamp(line(inputBytes), low, high) + Math.max(2 * sd, offsetGib);
}

/** Each returns a first allocation in GiB, or nothing to leave the job its request. */
export const MEMORY_PEERS = {
  requests: () => undefined,
  'largest peak plus 10%': (_, past) => 1.1 * Math.max(...peaks(past)),
  '95th percentile': (_, past) => quantile(peaks(past), 0.95),
  Witt: witt,
  Tovar: tovar,
  Ponder: ponder,
};

const logSize = (job) => Math.log(job.inputBytes ?? job.requestedTimeS);

/** Each returns a runtime in seconds. */
export const RUNTIME_PEERS = {
  'last two (Tsafrir)': (_, past) => mean(column(past.slice(-2), 'runtimeS')),
  median: (_, past) => median(column(past.slice(-50), 'runtimeS')),
  'log-linear'(job, past) {
    const logs = column(past.slice(-200), 'runtimeS').map(Math.log);
    const line = fitLine(past.slice(-200).map(logSize), logs);
    return Math.exp(clamp(line(logSize(job)), Math.min(...logs) - 1, Math.max(...logs) + 1));
  },
  'three nearest'(job, past) {
    const distance = (run) => Math.abs(logSize(run) - logSize(job)) + Math.abs(Math.log(run.vcpus / job.vcpus));
    const ranked = past
      .slice(-200)
      .reverse()
      .map((run) => [distance(run), run.runtimeS])
      .sort(([a], [b]) => a - b);
    return median(column(ranked.slice(0, 3), 1));
  },
};
