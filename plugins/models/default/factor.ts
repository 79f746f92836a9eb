import type { Value } from 'mapek/plugin';
import type { ModelInput } from './observation.js';

export type Role = 'cores' | 'hardware' | 'resource' | 'tunable' | 'input' | 'indicator' | 'version' | 'era';
export type Reader = (input: ModelInput) => Value | undefined;

export interface NumericPrior {
  mean: number;
  sd: number;
  bend: number;
}

export interface Scale {
  isLog: boolean;
  /** The midpoint and half-width of the observed values, after any logarithm. */
  centre: number;
  half: number;
  /** The distance that the prior's slope is for. */
  unit: number;
  /** The number of cosine basis functions for the nonlinear part. */
  bends: number;
}

/** The amplitude of the k-th cosine is k to minus this power. */
const SMOOTHNESS = 1.7;
/** The nonlinear part is constant beyond this many half-widths from the centre, so only the slope extrapolates. */
const REACH = 1.3;
/** The weight of a level in a pair, which makes it as strong as a typical number. */
const LEVEL_WEIGHT = 0.8;
const NO_SCALE: Scale = { isLog: false, centre: 0, half: 0, unit: 1, bends: 0 };

/**
 * One predictor and its encoding: a slope and cosines for a number, one-hot columns for a category. The last value is
 * cached, since neighbouring candidates differ in few factors.
 */
export class Factor {
  /** Its first column. */
  at = 0;
  /** The distance from the centre, and the same in units. */
  offset = 0;
  x = 0;
  level = 0;
  /** A number that differs between values. */
  code = 0;
  /** Whether it measures the amount of work. */
  isSize = false;
  private last: Value | undefined | null = null;
  private readonly codes: Map<Value | undefined, number>;
  private readonly amplitudes: number[];

  /** `levels` are those with a column of their own. One more column stands for all the others. */
  constructor(
    readonly name: string,
    readonly role: Role,
    readonly read: Reader,
    readonly prior: NumericPrior,
    readonly scale: Scale = NO_SCALE,
    readonly levels: readonly (Value | undefined)[] | undefined = undefined,
  ) {
    this.codes = new Map(levels?.map((value, i) => [value, i]));
    this.amplitudes = Array.from({ length: scale.bends }, (_, i) => (i + 1) ** -SMOOTHNESS);
  }

  /** Whether the job fixes it, and not the planner. */
  get isSetting(): boolean {
    return this.role === 'input' || this.role === 'indicator' || this.role === 'version';
  }

  /** The columns of its main effect. */
  get width(): number {
    return this.levels ? this.levels.length + 1 : 1;
  }

  get varies(): boolean {
    return this.levels ? this.levels.length > 1 : this.scale.half > 0;
  }

  write(value: Value | undefined, features: Float64Array): void {
    if (value === this.last) return;
    this.last = value;
    if (this.levels) this.writeLevel(value, features);
    else this.writeNumber(value, features);
  }

  private writeLevel(value: Value | undefined, features: Float64Array): void {
    if (!this.codes.has(value)) this.codes.set(value, this.codes.size);
    features[this.at + this.level] = 0;
    this.code = this.codes.get(value)!;
    this.level = Math.min(this.code, this.width - 1);
    this.x = LEVEL_WEIGHT;
    features[this.at + this.level] = 1;
  }

  private writeNumber(value: Value | undefined, features: Float64Array): void {
    const { isLog, centre, half, unit, bends } = this.scale;
    // A missing number is placed at the centre, and 0 on a log scale below every observed value.
    const position =
      typeof value !== 'number' ? centre : !isLog ? value : value > 0 ? Math.log(value) : centre - half - 2;
    this.code = this.offset = position - centre;
    features[this.at] = this.x = this.offset / unit;
    if (!bends) return;
    const cosine = -Math.sin(Math.max(-REACH, Math.min(REACH, this.offset / half)));
    // Chebyshev's recurrence gives the higher cosines from the first, which the slope already stands for.
    for (let i = 0, before = 1, now = cosine; i < bends; i++) {
      const next = 2 * cosine * now - before;
      features[this.at + 1 + i] = next * this.amplitudes[i]!;
      before = now;
      now = next;
    }
  }
}
