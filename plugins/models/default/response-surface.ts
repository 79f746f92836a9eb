import { mean, median } from 'mapek/plugin';
import { summariseCell, summaryNoise, repeatVariance, type Cell, type Measure, type CellSummary } from './cell.js';
import { copyRow, type FeatureRow } from './design.js';
import { summariseDraws, type Predictive } from './predictive.js';
import { PRIORS } from './priors.js';
import { sample, type Posterior, type SamplerInput } from './mcmc.js';
import { truncation, KalmanFilter } from './kalman-filter.js';
import type { Resumable } from './resumable.js';

export interface SurfaceSpec extends Omit<SamplerInput, 'repeat'> {
  measure: Measure;
  /** A cell's feature row, valid until the next call. */
  locate(cell: Cell): FeatureRow;
  /** How many cells MCMC sees. The others only update the linear weights. */
  sampled: number;
}

export interface Row {
  cell: Cell;
  summary: CellSummary;
}

/** A cell further off than this many sds is an outlier. */
const OUTLIER_SDS = 3;
/** Without repeats, this share of the random effect's variance is attributed to run-to-run noise. */
const NOISE_SHARE = 0.15;
/** Inflates the random effect's variance for untried cells, some of which will be outliers. */
const OUTLIER_INFLATION = 1.3;
/**
 * No real application has exactly the model's form, so the posterior grows too narrow as the cells outweigh the prior.
 * An untried cell's variance gains up to this share, which is reached at this many cells.
 */
const MISFIT = { share: 0.35, cells: 12 };
/** With few rows the posterior is close to the prior, and the chain mixes in fewer steps. */
const STEPS = { min: 3000, perRow: 1000 };
/** The centre is a trimmed mean, of this share of the draws. */
const TRIMMED_SHARE = 0.3;

/**
 * A log quantity over all configurations: a mean function, a linear model of its residuals, and a random effect for
 * each cell.
 */
export class ResponseSurface {
  private weights!: KalmanFilter;
  private randomEffect: number;
  private readonly known = new Map<number, CellSummary & { excess: number }>();
  private readonly offsets: number[];
  private readonly values: Float64Array;

  private constructor(
    private readonly spec: SurfaceSpec,
    private readonly posterior: Posterior,
    private readonly repeats: { variance: number; steps: number },
  ) {
    this.randomEffect = posterior.randomEffect;
    this.offsets = posterior.curves.map(() => 0);
    this.values = new Float64Array(posterior.curves.length);
  }

  /** `cells` are in the order of their latest runs. `implied` are pseudo-observations. */
  static *fit(spec: SurfaceSpec, cells: readonly Cell[], implied: readonly Row[] = []): Resumable<ResponseSurface> {
    const measured = cells.map(spec.measure);
    yield;
    const repeats = repeatVariance(measured.map(({ values }) => values));
    const rows = cells.flatMap((cell, i) => {
      const summary = summariseCell(measured[i]!, repeats.variance);
      return summary ? { cell, summary } : [];
    });
    rows.unshift(...implied);
    yield;
    const chosen = subsample(rows, spec.sampled);
    const featureRows = chosen.map(({ cell }) => copyRow(spec.locate(cell)));
    const summaries = chosen.map(({ summary }) => summary);
    const steps = Math.min(spec.steps, STEPS.min + STEPS.perRow * rows.length);
    const posterior = yield* sample({ ...spec, steps, repeat: repeats.variance }, featureRows, summaries);
    const surface = new ResponseSurface(spec, posterior, repeats);
    surface.level(
      featureRows,
      summaries.map(({ value }) => value),
    );

    const excesses = new Map(chosen.map((row, i) => [row, posterior.excesses[i]!]));
    // Add the sampled rows first, so that outliers among the others can be detected, and censored rows last.
    const turn = (row: Row): number => (row.summary.isCensored ? 2 : excesses.has(row) ? 0 : 1);
    const ordered = rows.toSorted((a, b) => turn(a) - turn(b));
    const errors = yield* surface.condition(ordered, excesses);
    if (errors.length >= 2 * spec.sampled) {
      // With many rows, one-step-ahead errors estimate the random effect's variance better than MCMC on a subset.
      surface.randomEffect = randomEffectVariance(errors.slice(errors.length >> 1));
      yield* surface.condition(ordered, excesses);
    }
    return surface;
  }

  get isEmpty(): boolean {
    return this.known.size === 0;
  }

  /** Shifts each curve to pass through these values on average. */
  level(featureRows: readonly FeatureRow[], values: readonly number[]): void {
    if (!featureRows.length) return;
    this.posterior.curves.forEach(
      (curve, i) => (this.offsets[i] = mean(featureRows.map((point, row) => values[row]! - curve(point)))),
    );
  }

  /** Updates a cell that has a new run, without resampling. */
  update(cell: Cell): void {
    const summary = summariseCell(this.spec.measure(cell), this.repeats.variance);
    if (!summary) return;
    const point = this.spec.locate(cell);
    const known = this.known.get(point.key);
    if (known && !known.isCensored) Object.assign(known, summary);
    else this.observe(point, summary);
  }

  /** The mean without the cell's random effect, over `curves` evenly spaced draws. */
  smooth(point: FeatureRow, curves = this.values.length): number {
    const stride = Math.floor(this.values.length / curves);
    let sum = 0;
    for (let i = 0; i < curves; i++) sum += this.valueOfDraw(i * stride, point);
    return sum / curves;
  }

  /** A rough centre, from a few of the draws. */
  quickEstimate(point: FeatureRow, curves: number): number {
    const [centre, known] = [this.smooth(point, curves), this.known.get(point.key)];
    if (!known) return centre;
    if (known.isCensored) return Math.max(centre, known.value);
    const lasting = this.randomEffect + known.excess;
    return centre + ((known.value - centre) * lasting) / (lasting + this.repeats.variance / known.count);
  }

  at(point: FeatureRow): Predictive {
    const { values, repeats } = this;
    for (let i = 0; i < values.length; i++) values[i] = this.valueOfDraw(i, point);
    values.sort();
    // Trim the draws, so that a cliff in only a few of them widens the interval without moving the centre.
    const trimmed = Math.floor((values.length * (1 - TRIMMED_SHARE)) / 2);
    let centre = 0;
    for (let i = trimmed; i < values.length - trimmed; i++) centre += values[i]! / (values.length - 2 * trimmed);
    const draws = summariseDraws(values, centre);
    const uncertainty = draws.variance + this.weights.variance(point.features);
    const transient = (NOISE_SHARE * this.randomEffect) / (repeats.steps + 1);
    const scatter = repeats.variance + transient;
    const known = this.known.get(point.key);
    if (!known) {
      const learnable = uncertainty + OUTLIER_INFLATION * this.randomEffect - transient;
      const misfit = MISFIT.share * Math.min(1, this.known.size / MISFIT.cells) ** 2;
      return { centre, learnable, scatter: scatter + misfit * learnable, draws };
    }
    if (known.isCensored) {
      const variance = uncertainty + this.randomEffect;
      const { mean: rise, loss } = truncation((known.value - centre) / Math.sqrt(variance));
      return { centre: centre + rise * Math.sqrt(variance), learnable: variance * (1 - loss), scatter };
    }
    // A single outlying run may be noise rather than a property of the cell.
    const accident = known.count > 1 ? 0 : known.excess * PRIORS.accident;
    const [lasting, noise] = [
      this.randomEffect - transient + known.excess - accident,
      scatter / known.count + accident,
    ];
    const share = lasting / (lasting + noise);
    return {
      centre: centre + share * (known.value - centre),
      learnable: share * noise + (1 - share) ** 2 * uncertainty,
      scatter: Math.max(scatter, known.scatter, known.count > 1 ? PRIORS.wander ** 2 : 0),
    };
  }

  /** The variance of the linear part, which is least in the middle of the space. */
  linearVariance(point: FeatureRow): number {
    return this.weights.variance(point.features);
  }

  private valueOfDraw(curve: number, point: FeatureRow): number {
    return this.offsets[curve]! + this.posterior.curves[curve]!(point) + this.weights.mean(point.features, curve);
  }

  /** Refits the linear weights, and returns the one-step-ahead errors of the rows that MCMC did not see. */
  private *condition(rows: readonly Row[], excesses: ReadonlyMap<Row, number>): Resumable<ForecastError[]> {
    this.weights = new KalmanFilter(this.spec.design.terms, this.posterior.variances, this.values.length);
    const errors: ForecastError[] = [];
    for (const row of rows) {
      const error = this.observe(this.spec.locate(row.cell), row.summary, excesses.get(row));
      if (error) errors.push(error);
      yield;
    }
    return errors;
  }

  private observe(point: FeatureRow, summary: CellSummary, excess?: number): ForecastError | undefined {
    const noise = summaryNoise(summary, this.repeats.variance);
    let error: ForecastError | undefined;
    if (excess === undefined && !summary.isCensored) {
      error = { square: (summary.value - this.smooth(point)) ** 2, explained: this.linearVariance(point) + noise };
      excess = Math.max(0, error.square - OUTLIER_SDS ** 2 * (error.explained + this.randomEffect));
    }
    this.posterior.curves.forEach((curve, i) => (this.values[i] = summary.value - this.offsets[i]! - curve(point)));
    this.weights.observe(
      point.features,
      this.values,
      this.randomEffect + noise + (excess ?? 0),
      Number(summary.isCensored),
    );
    if (!summary.impliedVariance) this.known.set(point.key, { ...summary, excess: excess ?? 0 });
    return error;
  }
}

/** A row's squared one-step-ahead error, and the part of it expected without a random effect. */
interface ForecastError {
  square: number;
  explained: number;
}

function randomEffectVariance(errors: readonly ForecastError[]): number {
  const cap = 25 * median(errors.map(({ square }) => square));
  const square = mean(errors.map((error) => Math.min(error.square, cap)));
  return Math.max(square - median(errors.map(({ explained }) => explained)), square / 4, 1e-6);
}

/** At most `count` items: the latest few, and a low-discrepancy sample of the others. */
function subsample<T>(items: readonly T[], count: number): T[] {
  const rank = (i: number): number => (i >= items.length - count / 8 ? -1 : (i * 0.6180339887) % 1);
  if (items.length <= count) return [...items];
  return [...items.keys()]
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, count)
    .map((i) => items[i]!);
}
