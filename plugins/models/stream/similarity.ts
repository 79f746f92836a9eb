import type { Feature } from './features.js';
import type { Regressor } from './local-regression.js';
import type { Priors } from './priors.js';
import { addScaled, dot, normalize, tabulate } from './vectors.js';

/** One run's measurement of a quantity. */
export interface Measurement {
  features: number[];
  logValue: number;
  /** Set where the true value is only known to be at least `logValue`. */
  isCensored: boolean;
  logRuntime: number;
  /** Infinity for an attempt that is still running. */
  endedAtS: number;
  /** The latest value that was known when the run was submitted. */
  previous: number;
}

/** Each run's distance from the query in one feature. A run's weight is `exp(-rate * distance)`. */
interface Distance {
  rate: Rate;
  values: number[];
}

interface Rate {
  value: number;
  squaredGradients: number;
}

/** The past runs' weights and distances for one query. */
export interface Neighbours {
  /** They add up to 1. */
  weights: number[];
  distances: Distance[];
  /** The numeric features on which some run differs from the query. */
  regressors: (Regressor & { name: string })[];
  /** How many runs have the query's request, hardware and other categories. */
  matches: number;
  hasInput: boolean;
  /** The log of the query's request, or NaN, and its index among the features. */
  request: number;
  requestAt: number;
}

const INITIAL_RATES = { previous: 1, numeric: 1, categorical: 3.5 };
const LEARNING_RATE = 0.3;
/** Numeric distances are counted in this share of the runs' mean distance, so that they have no unit. */
const DISTANCE_UNIT = 0.2;
/** The distance between a number and a missing one. */
const MISSING_DISTANCE = 3;
/** The standard deviation of the slope on a parameter that is neither the input's size nor a request. */
const PARAMETER_SLOPE_SD = 0.7;
const LOG_AGES = tabulate(256, (i) => Math.log(i + 1));

const rateOf = (value: number): Rate => ({ value, squaredGradients: 1 });

/** Weighs past runs by their similarity to a query, and learns the distance metric online. */
export class Similarity {
  private readonly age: Rate;
  private readonly previous = rateOf(INITIAL_RATES.previous);
  private readonly rates: Rate[] = [];

  constructor(
    private readonly priors: Priors,
    private readonly features: readonly Feature[],
  ) {
    this.age = rateOf(priors.ageDecay);
  }

  /** `runs` are in the order of their ends. */
  neighbours(query: number[], runs: Measurement[]): Neighbours {
    const { priors, features } = this;
    const count = runs.length;
    const requestAt = features.findIndex(({ name }) => name === priors.request);
    const hasInput = features.some(({ name }, k) => name === 'inputBytes' && !Number.isNaN(query[k]));
    const distances = [{ rate: this.age, values: LOG_AGES.slice(0, count).reverse() }];
    if (!hasInput) {
      // With no input to tell modes apart, runs that followed a value like the latest one get more weight.
      const latest = runs.findLast(({ isCensored }) => !isCensored)!.logValue;
      const values = tabulate(count, (i) => Math.log(1 + Math.abs(runs[i]!.previous - latest)));
      distances.push({ rate: this.previous, values });
    }

    const regressors: Neighbours['regressors'] = [];
    const mismatches = tabulate(count, () => 0);
    features.forEach(({ name, isNumeric, constant }, k) => {
      const value = query[k]!;
      // Running attempts come last, and are not counted in `constant`.
      if (value === constant && runs.at(-1)!.endedAtS < Infinity) return;
      const column = tabulate(count, (i) => runs[i]!.features[k] ?? NaN);
      const values = tabulate(count, (i) => (Object.is(column[i], value) ? 0 : 1));
      if (!values.includes(1)) return;
      if (!isNumeric || k === requestAt) addScaled(mismatches, 1, values);
      distances.push({
        rate: (this.rates[k] ??= rateOf(INITIAL_RATES[isNumeric ? 'numeric' : 'categorical'])),
        values,
      });
      if (!isNumeric) return;
      const offsets = tabulate(count, (i) => value - column[i]! || 0);
      const unit = (DISTANCE_UNIT * offsets.reduce((total, offset) => total + Math.abs(offset), 0)) / count;
      for (let i = 0; i < count; i++) {
        values[i] = offsets[i] ? Math.log(1 + Math.abs(offsets[i]!) / unit) : MISSING_DISTANCE * values[i]!;
      }
      const priorSlope =
        name === 'inputBytes' ? priors.inputSlope : k === requestAt && !hasInput ? priors.requestSlope : 0;
      const priorSd = priorSlope || name.startsWith('requested') ? priors.slopeSd : PARAMETER_SLOPE_SD;
      regressors.push({ name, offsets, priorSlope, priorSd });
    });

    const weights = tabulate(count, (i) => priors.lengthBias * runs[i]!.logRuntime);
    for (const { rate, values } of distances) addScaled(weights, -rate.value, values);
    for (let i = 0; i < count; i++) weights[i] = Math.exp(Math.max(weights[i]!, -300));
    const matches = mismatches.reduce((total, mismatch) => total + Number(!mismatch), 0);
    const request = query[requestAt] ?? NaN;
    return { weights: normalize(weights), distances, regressors, matches, hasInput, request, requestAt };
  }

  /** One AdaGrad step on the log score. `likelihoods` has the new value's likelihood under each run's kernel. */
  learn({ weights, distances }: Neighbours, likelihoods: number[]): void {
    const posterior = normalize(tabulate(weights.length, (i) => weights[i]! * likelihoods[i]!));
    for (const { rate, values } of distances) {
      const gradient = dot(weights, values) - dot(posterior, values);
      rate.squaredGradients += gradient ** 2;
      rate.value = Math.max(0, rate.value + (LEARNING_RATE * gradient) / Math.sqrt(rate.squaredGradients));
    }
  }
}
