import { addScaled, dot, normalize, tabulate } from './vectors.js';

/** One numeric feature, with a prior on its slope. A positive prior also keeps the slope from going below 0. */
export interface Regressor {
  /** For each run, the query's value less the run's. */
  offsets: number[];
  priorSlope: number;
  priorSd: number;
}

export interface LocalFit {
  /** Each run's value, moved along the fitted slopes to the query. */
  adjusted: number[];
  /** The variance that uncertain slopes add to each. */
  variances: number[];
  /** The mean absolute residual, shrunk towards the prior's as if that were one more run. */
  scatter: number;
  /** Kish's effective sample size. */
  effectiveRuns: number;
  /** For each regressor, how far the query lies outside the runs; 0 within them. */
  extrapolations: number[];
}

const SWEEPS = { perRegressor: 3, max: 9 };
/** A residual of this many times the scatter halves a run's weight. */
const CAUCHY_SCALE = 1;
/** A query is outside the runs beyond this many standard deviations of their values. */
const REACH = 2;
/** The share of a slope's excess over its prior that continues above the runs. */
const CONTINUED_SHARE = 0.3;

/**
 * Robust locally weighted regression, with a heavy-tailed prior on each slope. It is fitted by backfitting and
 * iteratively reweighted least squares. The `weights` add up to 1.
 */
export function fitLocally(
  values: number[],
  weights: number[],
  regressors: Regressor[],
  priorScatter: number,
): LocalFit {
  const count = values.length;
  const effectiveRuns = 1 / dot(weights, weights);
  const adjusted = values.slice();
  const terms = regressors.map((regressor) => ({ regressor, slope: regressor.priorSlope, variance: 0, outside: 0 }));
  for (const { regressor, slope } of terms) addScaled(adjusted, slope, regressor.offsets);

  const robust = weights.slice();
  // Given enough runs, the first sweep assumes almost no noise, to find steep slopes that the prior would hide.
  let scatter = count > regressors.length + 2 ? priorScatter / 100 : priorScatter;
  for (let sweeps = Math.min(SWEEPS.perRegressor * terms.length, SWEEPS.max) || 1; sweeps > 0; sweeps--) {
    for (const term of terms) {
      const { offsets, priorSlope, priorSd } = term.regressor;
      const meanOffset = dot(robust, offsets);
      let squares = 0;
      let products = 0;
      for (let i = 0; i < count; i++) {
        const centred = offsets[i]! - meanOffset;
        squares += robust[i]! * centred * centred;
        products += robust[i]! * centred * adjusted[i]!;
      }
      const precision = effectiveRuns / scatter ** 2;
      const priorVariance = priorSd ** 2 + (term.slope - priorSlope) ** 2 / 2;
      term.variance = 1 / (squares * precision + 1 / priorVariance);
      const step = term.variance * ((priorSlope - term.slope) / priorVariance - products * precision);
      const change = priorSlope > 0 ? Math.max(step, -term.slope) : step;
      addScaled(adjusted, change, offsets);
      term.slope += change;
      term.outside = Math.sign(meanOffset) * Math.max(0, Math.abs(meanOffset) - REACH * Math.sqrt(squares));
    }
    const centre = dot(robust, adjusted);
    let deviation = 0;
    for (let i = 0; i < count; i++) deviation += weights[i]! * Math.abs(adjusted[i]! - centre);
    scatter = deviation + priorScatter / effectiveRuns;
    for (let i = 0; i < count; i++) {
      const residual = (adjusted[i]! - centre) / (CAUCHY_SCALE * scatter);
      robust[i] = weights[i]! / (1 + residual * residual);
    }
    normalize(robust);
  }

  const variances = tabulate(count, () => 0);
  for (const { regressor, slope, variance, outside } of terms) {
    const { offsets, priorSlope, priorSd } = regressor;
    const correction = priorSlope > 0 ? extrapolate(slope, priorSlope, outside) - slope * outside : 0;
    const slopeVariance = Math.min(variance, (2 * priorSd) ** 2);
    for (let i = 0; i < count; i++) {
      adjusted[i]! += correction;
      variances[i]! += slopeVariance * offsets[i]! * offsets[i]! + (priorSd * outside) ** 2 / 2;
    }
  }
  return { adjusted, variances, scatter, effectiveRuns, extrapolations: terms.map(({ outside }) => Math.abs(outside)) };
}

/** The change over a distance outside the runs, where the prior takes over. A steep slope continues in part, linearly. */
function extrapolate(slope: number, priorSlope: number, distance: number): number {
  if (distance <= 0 || slope <= priorSlope) return priorSlope * distance;
  return Math.log1p((priorSlope + CONTINUED_SHARE * (slope - priorSlope)) * Math.expm1(distance));
}
