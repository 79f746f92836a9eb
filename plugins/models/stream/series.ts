import { Calibration } from './calibration.js';
import type { Feature } from './features.js';
import { KernelDensity, type Kernels } from './kernel-density.js';
import { fitLocally } from './local-regression.js';
import type { Priors } from './priors.js';
import { Similarity, type Neighbours, type Measurement } from './similarity.js';
import { dot, normalize, tabulate } from './vectors.js';

export interface DensityForecast extends Kernels {
  neighbours: Neighbours;
  mean: number;
  scatter: number;
  /** Set where a parameter lies outside the runs, and is neither a size in bytes nor a request. */
  isExtrapolated: boolean;
}

/** Once a series has been scored on a window's worth of runs, only one run in this many is scored, for speed. */
const SCORING_STRIDE = 7;
/** The mean forecast error is over about this many scored runs. */
const ERROR_MEMORY = 100;
/** A kernel's bandwidth is this share of the scatter, and shrinks as this power of the number of runs. */
const BANDWIDTH = { share: 0.2, power: -0.3 };
/** A run that differs in request or hardware counts as this share of one that does not. */
const MISMATCH_WORTH = 0.1;
/** The kernel for a run unlike any so far: its weight in runs, and its bandwidth over the scatter. */
const NOVELTY = { runs: 0.5, width: 2 };
/**
 * The kernel for a job of which only the request is known: its weight in runs, its base share and its bandwidth. Where
 * the runs spread less than `steadySpread` times the prior's scatter, the share falls as the square of their spread.
 */
const REQUEST = { runs: 0.2, baseShare: 0.02, bandwidth: 1, steadySpread: 0.5 };
/** A censored run is taken to have needed at least this much more than it was seen to, in logs. */
const MIN_CENSORED_EXCESS = 0.2;
/** No forecast exceeds both the request and every past run by more than this, in logs. */
const MAX_OVERRUN = 0.1;

/** A conditional kernel density estimate of one quantity, from one owner's latest runs of an application. */
export class RunSeries {
  readonly calibration: Calibration;
  private readonly similarity: Similarity;
  private readonly runs: Measurement[] = [];
  private learnt = 0;
  private scored = 0;
  private meanError = 0;

  constructor(
    private readonly priors: Priors,
    features: readonly Feature[],
    site: Calibration,
  ) {
    this.calibration = new Calibration(site);
    this.similarity = new Similarity(priors, features);
  }

  /** First scores the forecast that this run would have had, from the runs that had ended when it was submitted. */
  learn(run: Measurement, submittedAtS: number): void {
    const { runs } = this;
    const known = runs.findLastIndex(({ endedAtS }) => endedAtS < submittedAtS) + 1;
    run.previous = runs[known - 1]?.logValue ?? run.logValue;
    if (!run.isCensored && (this.scored < this.priors.window || this.learnt++ % SCORING_STRIDE === 0)) {
      const forecast = this.forecastFrom(runs.slice(0, known), run.features);
      if (forecast) this.score(forecast, run.logValue);
    }
    runs.splice(runs.findLastIndex(({ endedAtS }) => endedAtS <= run.endedAtS) + 1, 0, run);
    if (runs.length > this.priors.window) runs.shift();
  }

  /** Returns nothing until a run has given an exact value. `running` are censored runs that have not ended. */
  forecast(query: number[], running: Measurement[] = []): DensityForecast | undefined {
    for (const run of running) run.previous = this.runs.at(-1)?.logValue ?? 0;
    return this.forecastFrom(running.length ? [...this.runs, ...running] : this.runs, query);
  }

  private forecastFrom(runs: Measurement[], query: number[]): DensityForecast | undefined {
    if (runs.every(({ isCensored }) => isCensored)) return undefined;
    const { priors, meanError } = this;
    const count = runs.length;
    const neighbours = this.similarity.neighbours(query, runs);
    const { regressors, matches, request, requestAt } = neighbours;
    const hasOnlyRequest = !neighbours.hasInput && !Number.isNaN(request);
    const exact = normalize(tabulate(count, (i) => (runs[i]!.isCensored ? 0 : neighbours.weights[i]!)));
    const values = tabulate(count, (i) => runs[i]!.logValue);
    // Each further regressor narrows the weights, yet needs more runs for its slope, so the fit takes flatter ones.
    const flatter = regressors.length > 1 ? normalize(exact.map((weight) => weight ** (1 / regressors.length))) : exact;
    const fit = fitLocally(values, flatter, regressors, hasOnlyRequest ? priors.requestScatter : priors.scatter);
    const { adjusted: centres, variances, scatter } = fit;

    // A run counts as needing more than this job's request only by as much as it exceeded its own.
    for (let i = 0; i < count && !Number.isNaN(request); i++) {
      const overrun = Math.max(0, values[i]! - (runs[i]!.features[requestAt] ?? request) || 0);
      centres[i] = Math.min(centres[i]!, request + overrun);
    }
    const mean = dot(exact, centres);
    const weights = neighbours.weights.slice();
    let highestExact = -Infinity;
    let highest = request;
    for (let i = 0; i < count; i++) {
      const { isCensored, endedAtS } = runs[i]!;
      // A lower bound below the mean says next to nothing. Long runs are overrepresented among those that are still
      // running, so one of these counts only when it has outlasted every ended run.
      if (!isCensored) highestExact = Math.max(highestExact, centres[i]!);
      else if (centres[i]! < (endedAtS < Infinity ? mean : highestExact)) weights[i] = 0;
      else centres[i]! += Math.max(scatter, MIN_CENSORED_EXCESS);
      highest = Math.max(highest, centres[i]!);
    }
    const shrunk = BANDWIDTH.share * scatter * fit.effectiveRuns ** BANDWIDTH.power;
    const bandwidth = shrunk + priors.minBandwidth + priors.errorShare * meanError;
    const bandwidths = tabulate(count, (i) => Math.sqrt(bandwidth * bandwidth + variances[i]! / 2));

    const addKernel = (centre: number, width: number, share: number): void => {
      normalize(weights, 1 - share).push(share);
      centres.push(centre);
      bandwidths.push(width);
    };
    const evidence = matches + MISMATCH_WORTH * (count - matches);
    const spread = Math.sqrt(Math.max(scatter, meanError) ** 2 + dot(exact, variances));
    addKernel(mean, NOVELTY.width * spread, NOVELTY.runs / (NOVELTY.runs + evidence));
    if (hasOnlyRequest) {
      const unsteadiness = matches ? Math.min(1, spread / (REQUEST.steadySpread * priors.requestScatter)) ** 2 : 1;
      const share = unsteadiness * (REQUEST.baseShare + REQUEST.runs / (REQUEST.runs + evidence));
      addKernel(request + Math.log(priors.requestShare), REQUEST.bandwidth, share);
    }
    const isExtrapolated = regressors.some(
      ({ name }, k) => fit.extrapolations[k]! > 0.1 && !/Bytes$|^requested/.test(name),
    );
    const max = Math.exp(highest + MAX_OVERRUN) || Infinity;
    return { centres, bandwidths, weights, max, neighbours, mean, scatter, isExtrapolated };
  }

  private score(forecast: DensityForecast, logValue: number): void {
    const { centres, bandwidths, neighbours, mean, scatter } = forecast;
    this.calibration.observe(new KernelDensity(forecast).cdf(Math.exp(logValue)));
    this.meanError += (Math.abs(logValue - mean) - this.meanError) / Math.min(++this.scored, ERROR_MEMORY);
    // The scatter widens the kernels here, so that a near miss also counts in a run's favour.
    const likelihoods = tabulate(neighbours.weights.length, (i) => {
      const residual = (logValue - centres[i]!) / (scatter / 2 + bandwidths[i]! / 3);
      return 1 / ((2 + residual * residual) * Math.sqrt(2 + residual * residual));
    });
    this.similarity.learn(neighbours, likelihoods);
  }
}
