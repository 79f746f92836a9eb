import { logNormal, mean, type Distribution } from 'mapek/plugin';
import { lowerMedian } from './order-statistics.js';
import { readingOf, repeatVariance, type Cell, type Measure, type Reading } from './cell.js';
import { kept, type Place } from './design.js';
import { PRIORS } from './priors.js';
import { sample, type Beliefs, type Question } from './sampler.js';
import { truncation, Weights } from './weights.js';
import type { Work } from './work.js';

export interface Survey extends Omit<Question, 'roughness' | 'repeat'> {
  measure: Measure;
  /** The place of a cell, until the next call. */
  locate(cell: Cell): Place;
  /** How many cells the sampler sees. The rest only refine the weights. */
  sampled: number;
  /** Multiplies the priors' small effects, given the mean of the readings. */
  roughness(mean: number): number;
}

/** A log quantity: its centre, the variance that running it would remove, and the variance of one more run. */
export interface Belief {
  centre: number;
  learnable: number;
  scatter: number;
  /** How much more variance there is above the centre, and less below. */
  skew: number;
}

interface Row {
  cell: Cell;
  reading: Reading;
}

/** A reading further off than this many sds is an outlier. */
const FAR = 3;
/** Until repeats say otherwise, this share of what looks like a quirk is taken for scatter between runs. */
const PASSING = 0.15;
/** Some untried configurations will be outliers, so a quirk's variance must be this much greater to hold 90%. */
const WITH_OUTLIERS = 1.8;
/** The fewer the rows, the nearer the posterior is to the prior, and the sooner it is sampled. */
const STEPS = { fewest: 1500, aRow: 700 };
/** The centre is the mean of this share of the curves, those in the middle. */
const MIDDLE = 0.3;

export function distributionOf({ centre, learnable, scatter, skew }: Belief): Distribution {
  const [below, above] = [Math.sqrt(learnable + scatter - skew), Math.sqrt(learnable + scatter + skew)];
  return logNormal(Math.exp(centre), { below, above, tail: PRIORS.tail });
}

/** One quantity, in logs, over all configurations: a curve, a linear model of what it misses, and each cell's quirk. */
export class Surface {
  private weights!: Weights;
  private quirk: number;
  private readonly known = new Map<number, Reading & { excess: number }>();
  private readonly offsets: number[];
  private readonly values: Float64Array;

  private constructor(
    private readonly survey: Survey,
    private readonly beliefs: Beliefs,
    private readonly repeats: { variance: number; steps: number },
  ) {
    this.quirk = beliefs.quirk;
    this.offsets = beliefs.curves.map(() => 0);
    this.values = new Float64Array(beliefs.curves.length);
  }

  /** `cells` are in the order of their latest runs. */
  static *fit(survey: Survey, cells: readonly Cell[]): Work<Surface> {
    const measured = cells.map(survey.measure);
    yield;
    const repeats = repeatVariance(measured.map(({ values }) => values));
    const rows = cells.flatMap((cell, i) => {
      const reading = readingOf(measured[i]!, repeats.variance);
      return reading ? { cell, reading } : [];
    });
    yield;
    const chosen = spreadOver(rows, survey.sampled);
    const places = chosen.map(({ cell }) => kept(survey.locate(cell)));
    const readings = chosen.map(({ reading }) => reading);
    const roughness = rows.length ? survey.roughness(mean(readings.map(({ value }) => value))) : 1;
    const steps = Math.min(survey.steps, STEPS.fewest + STEPS.aRow * rows.length);
    const beliefs = yield* sample({ ...survey, steps, roughness, repeat: repeats.variance }, places, readings);
    const surface = new Surface(survey, beliefs, repeats);
    surface.level(
      places,
      readings.map(({ value }) => value),
    );

    const excesses = new Map(chosen.map((row, i) => [row, beliefs.excesses[i]!]));
    // The sampled rows go first, so that the rest meet a fit that can tell an outlier. Bounds are best judged last.
    const turn = (row: Row): number => (row.reading.isBound ? 2 : excesses.has(row) ? 0 : 1);
    const ordered = rows.toSorted((a, b) => turn(a) - turn(b));
    const misses = yield* surface.condition(ordered, excesses);
    if (misses.length >= 2 * survey.sampled) {
      // With many rows, how well the later ones were foreseen says more of the quirks than the sample does.
      surface.quirk = quirkOf(misses.slice(misses.length >> 1));
      yield* surface.condition(ordered, excesses);
    }
    return surface;
  }

  get isEmpty(): boolean {
    return this.known.size === 0;
  }

  /** Shifts each curve to pass through these values on average. */
  level(places: readonly Place[], values: readonly number[]): void {
    if (!places.length) return;
    this.beliefs.curves.forEach(
      (curve, i) => (this.offsets[i] = mean(places.map((place, row) => values[row]! - curve(place)))),
    );
  }

  /** Takes in a cell that has a new run, without sampling again. */
  update(cell: Cell): void {
    const reading = readingOf(this.survey.measure(cell), this.repeats.variance);
    if (!reading) return;
    const place = this.survey.locate(cell);
    const known = this.known.get(place.key);
    if (known && !known.isBound) Object.assign(known, reading);
    else this.observe(place, reading);
  }

  /** The centre without the cell's own runs, by the first `curves` of an even spread of them. */
  smooth(place: Place, curves = this.values.length): number {
    const stride = Math.floor(this.values.length / curves);
    let sum = 0;
    for (let i = 0; i < curves; i++) sum += this.along(i * stride, place);
    return sum / curves;
  }

  /** A quick centre, from a few of the curves. */
  glance(place: Place, curves: number): number {
    const [centre, known] = [this.smooth(place, curves), this.known.get(place.key)];
    if (!known) return centre;
    if (known.isBound) return Math.max(centre, known.value);
    const lasting = this.quirk + known.excess;
    return centre + ((known.value - centre) * lasting) / (lasting + this.repeats.variance / known.count);
  }

  at(place: Place): Belief {
    const { values, repeats } = this;
    for (let i = 0; i < values.length; i++) values[i] = this.along(i, place);
    values.sort();
    // A cliff that a few curves suspect should widen the interval but not move it.
    const trimmed = Math.floor((values.length * (1 - MIDDLE)) / 2);
    let centre = 0;
    for (let i = trimmed; i < values.length - trimmed; i++) centre += values[i]! / (values.length - 2 * trimmed);
    let doubt = this.weights.variance(place.features);
    let skew = 0;
    for (const value of values) {
      doubt += (value - centre) ** 2 / values.length;
      skew += ((value - centre) * Math.abs(value - centre)) / values.length;
    }
    const passing = (PASSING * this.quirk) / (repeats.steps + 1);
    const scatter = repeats.variance + passing;
    const known = this.known.get(place.key);
    if (!known) return { centre, learnable: doubt + WITH_OUTLIERS * this.quirk - passing, scatter, skew };
    if (known.isBound) {
      const variance = doubt + this.quirk;
      const { mean: rise, loss } = truncation((known.value - centre) / Math.sqrt(variance));
      return { centre: centre + rise * Math.sqrt(variance), learnable: variance * (1 - loss), scatter, skew: 0 };
    }
    // One run that is far off may be the configuration's doing, or an accident. A second says which.
    const accident = known.count > 1 ? 0 : known.excess * PRIORS.accident;
    const [lasting, noise] = [this.quirk - passing + known.excess - accident, scatter / known.count + accident];
    const share = lasting / (lasting + noise);
    return {
      centre: centre + share * (known.value - centre),
      learnable: share * noise + (1 - share) ** 2 * doubt,
      scatter: Math.max(scatter, known.scatter, known.count > 1 ? PRIORS.wander ** 2 : 0),
      skew: 0,
    };
  }

  /** The variance of the linear part, which is least in the middle of the space. */
  remoteness(place: Place): number {
    return this.weights.variance(place.features);
  }

  private along(curve: number, place: Place): number {
    return this.offsets[curve]! + this.beliefs.curves[curve]!(place) + this.weights.mean(place.features, curve);
  }

  /** Fits the weights afresh, and gives what each row that was not sampled says of the quirks' variance. */
  private *condition(rows: readonly Row[], excesses: ReadonlyMap<Row, number>): Work<Miss[]> {
    this.weights = new Weights(this.survey.design.terms, this.beliefs.variances, this.values.length);
    const misses: Miss[] = [];
    for (const row of rows) {
      const miss = this.observe(this.survey.locate(row.cell), row.reading, excesses.get(row));
      if (miss) misses.push(miss);
      yield;
    }
    return misses;
  }

  private observe(place: Place, reading: Reading, excess?: number): Miss | undefined {
    const noise = this.repeats.variance / reading.count;
    let miss: Miss | undefined;
    if (excess === undefined && !reading.isBound) {
      miss = { square: (reading.value - this.smooth(place)) ** 2, explained: this.remoteness(place) + noise };
      excess = Math.max(0, miss.square - FAR ** 2 * (miss.explained + this.quirk));
    }
    this.beliefs.curves.forEach((curve, i) => (this.values[i] = reading.value - this.offsets[i]! - curve(place)));
    this.weights.observe(place.features, this.values, this.quirk + noise + (excess ?? 0), Number(reading.isBound));
    this.known.set(place.key, { ...reading, excess: excess ?? 0 });
    return miss;
  }
}

/** A row's squared error before it was learnt, and how much of that was expected without any quirk. */
interface Miss {
  square: number;
  explained: number;
}

function quirkOf(misses: readonly Miss[]): number {
  const cap = 25 * lowerMedian(misses.map(({ square }) => square));
  const square = mean(misses.map((miss) => Math.min(miss.square, cap)));
  return Math.max(square - lowerMedian(misses.map(({ explained }) => explained)), square / 4, 1e-6);
}

/** At most `count` items: the latest few, and the others scattered so that no period in their order is followed. */
function spreadOver<T>(items: readonly T[], count: number): T[] {
  const rank = (i: number): number => (i >= items.length - count / 8 ? -1 : (i * 0.6180339887) % 1);
  if (items.length <= count) return [...items];
  return [...items.keys()]
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, count)
    .map((i) => items[i]!);
}
