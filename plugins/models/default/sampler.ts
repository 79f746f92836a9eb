import { normalQuantile, seededRandom } from 'mapek/plugin';
import type { Reading } from './cell.js';
import type { Design, Place, Term } from './design.js';
import { Evidence } from './evidence.js';
import type { Curve, Law } from './laws.js';
import { PRIORS } from './priors.js';
import { Spreads } from './spreads.js';
import { unknowns, type Move, type Unknown } from './unknown.js';
import type { Work } from './work.js';

export interface Question {
  design: Design;
  /** `usesDonors` says whether other applications are of any use. */
  law(usesDonors: Unknown): Law;
  /** The terms that other applications have measured. */
  taught: ReadonlySet<Term>;
  /** Multiplies the priors' small effects. */
  roughness: number;
  /** The variance between repeats. */
  repeat: number;
  /** How many curves are wanted, and how many steps to take for them. */
  curves: number;
  steps: number;
}

/** Draws of the curve, and the posterior means of the variances. */
export interface Beliefs {
  curves: Curve[];
  variances: Float64Array;
  quirk: number;
  /** For each row, the variance that it has beyond the others for being an outlier. */
  excesses: number[];
}

const WARM_UP = 0.15;
const STEPS_A_PAUSE = 20;
/** The shares of the steps that change the curve and the variances. The rest change one row. */
const SHARES = { curve: 0.65, variances: 0.2 };
/** How far a step goes, where 1 is a fresh draw from the prior. */
const STRIDES = [1, 0.35, 0.35, 0.12];
/**
 * A bounded value is proposed `mean` above its bound, and is all but free to lie anywhere above. A bound that is more
 * than `slack` below the curve says nothing more for being lower still.
 */
const OVERSHOOT = { mean: 0.5, freedom: 0.8, slack: 0.7 };
const NORMALS = Array.from({ length: 512 }, (_, i) => normalQuantile((i + 0.5) / 512));

/** Samples the posterior by Metropolis steps that leave the prior unchanged (preconditioned Crank-Nicolson). */
export function* sample(question: Question, places: readonly Place[], readings: readonly Reading[]): Work<Beliefs> {
  const chain = new Chain(question, places, readings);
  const beliefs: Beliefs = { curves: [], variances: new Float64Array(chain.variances.length), quirk: 0, excesses: [] };
  const precisions = places.map(() => 0);
  const warmUp = Math.round(WARM_UP * question.steps);
  const gap = Math.ceil((question.steps - warmUp) / question.curves);
  for (let step = 1; beliefs.curves.length < question.curves; step++) {
    chain.step();
    if (step % STEPS_A_PAUSE === 0) yield;
    if (step <= warmUp || (step - warmUp) % gap) continue;
    const quirk = chain.spread();
    beliefs.curves.push(chain.law.curve());
    beliefs.quirk += quirk / question.curves;
    chain.variances.forEach((variance, i) => (beliefs.variances[i]! += variance / question.curves));
    chain.noises.forEach((noise, i) => (precisions[i]! += quirk / noise / question.curves));
  }
  // A row keeps the weight that it had on average.
  beliefs.excesses = precisions.map((share, i) =>
    Math.max(0, beliefs.quirk * (1 / share - 1) - question.repeat / readings[i]!.count),
  );
  return beliefs;
}

class Chain {
  readonly law: Law;
  readonly variances: Float64Array;
  readonly noises: Float64Array;
  // A fit depends on its runs alone, so that every controller on one history predicts the same.
  private readonly random = seededRandom('model');
  private readonly evidence: Evidence;
  private readonly spreads: Spreads;
  /** For a measured row, whether it is an outlier; for a bounded one, how far above the bound it lies. */
  private readonly rows: Unknown[];
  private readonly bounded: number[];
  private residuals: Float64Array;
  private spare: Float64Array;
  /** The part of the log posterior that the centred residuals do not show. */
  private credit = 0;
  private logPosterior: number;

  constructor(
    private readonly question: Question,
    private readonly places: readonly Place[],
    private readonly readings: readonly Reading[],
  ) {
    const { terms } = question.design;
    const features = places.map((place) => place.features);
    this.evidence = new Evidence(terms, features);
    const seen = terms.map((_, term) => this.evidence.sees(term));
    this.spreads = new Spreads(terms, seen, question.taught, question.roughness);
    this.law = question.law(this.spreads.usesDonors);
    this.rows = unknowns(places.length);
    this.bounded = [...readings.keys()].filter((i) => readings[i]!.isBound);
    this.variances = new Float64Array(terms.length);
    this.noises = new Float64Array(places.length);
    this.residuals = new Float64Array(places.length);
    this.spare = new Float64Array(places.length);
    this.logPosterior = this.weigh(true, true);
  }

  step(): void {
    const kind = this.random();
    if (kind < SHARES.curve) this.attempt(this.any(this.law.moves), true, false);
    else if (kind < SHARES.curve + SHARES.variances || !this.rows.length) {
      const move = this.any(this.spreads.moves);
      this.attempt(move, move[0] === this.spreads.usesDonors, true);
    } else this.stepRow(Math.floor(this.random() * this.rows.length));
  }

  /** Sets the variances and the noises from the unknowns, and gives the variance of a quirk. */
  spread(): number {
    const { outlier } = PRIORS;
    const quirk = this.spreads.write(this.variances);
    this.readings.forEach(({ count, isBound }, i) => {
      const rarity = outlier.chance / this.rows[i]!.share;
      this.noises[i] = quirk + this.question.repeat / count + (rarity > 1 && !isBound ? outlier.sd ** 2 * rarity : 0);
    });
    return quirk;
  }

  private stepRow(index: number): void {
    const row = this.rows[index]!;
    if (this.readings[index]!.isBound) return this.attempt([row], true, false);
    const wasOutlier = row.happens(PRIORS.outlier.chance);
    const before = this.nudge([row]);
    // From one ordinary value to another, nothing changes.
    if (wasOutlier || row.happens(PRIORS.outlier.chance)) this.judge([row], before, false, true);
  }

  private attempt(move: Move, movesCurve: boolean, movesVariances: boolean): void {
    this.judge(move, this.nudge(move), movesCurve, movesVariances);
  }

  /** Changes the unknowns, and gives what they were. */
  private nudge(move: Move): number[] {
    const before = move.map(({ z }) => z);
    const stride = move.length > 1 ? 1 : this.any(STRIDES);
    for (const unknown of move) unknown.set(Math.sqrt(1 - stride * stride) * unknown.z + stride * this.any(NORMALS));
    return before;
  }

  /** Keeps a change or undoes it. */
  private judge(move: Move, before: number[], movesCurve: boolean, movesVariances: boolean): void {
    const { credit } = this;
    const logPosterior = this.weigh(movesCurve, movesVariances);
    if (Math.log(this.random()) < logPosterior - this.logPosterior) {
      this.logPosterior = logPosterior;
      return;
    }
    move.forEach((unknown, i) => unknown.set(before[i]!));
    this.credit = credit;
    if (movesCurve) this.swapResiduals();
    if (movesVariances) this.evidence.revert();
  }

  private weigh(isNewCurve: boolean, areNewVariances: boolean): number {
    if (isNewCurve) this.subtractCurve();
    if (areNewVariances) {
      this.spread();
      this.evidence.propose(this.variances, this.noises);
    }
    return this.evidence.logLikelihood(this.residuals) + this.credit;
  }

  private subtractCurve(): void {
    this.swapResiduals();
    const { residuals, readings, places, bounded } = this;
    const curve = this.law.curve();
    let sum = 0;
    for (let i = 0; i < residuals.length; i++) {
      residuals[i] = readings[i]!.value - curve(places[i]!);
      if (!readings[i]!.isBound) sum += residuals[i]!;
    }
    const measured = residuals.length - bounded.length;
    const floor = measured ? sum / measured - OVERSHOOT.slack : -Infinity;
    let overshoots = 0;
    for (const i of bounded) {
      const overshoot = -Math.log(this.rows[i]!.share);
      overshoots += overshoot;
      residuals[i] = Math.max(residuals[i]!, floor) + OVERSHOOT.mean * overshoot;
      sum += residuals[i];
    }
    const level = sum / (residuals.length || 1);
    for (let i = 0; i < residuals.length; i++) residuals[i]! -= level;
    this.credit = OVERSHOOT.freedom * overshoots - this.law.pull * Math.sqrt(1 + level * level);
  }

  private swapResiduals(): void {
    const { residuals } = this;
    this.residuals = this.spare;
    this.spare = residuals;
  }

  private any<T>(items: readonly T[]): T {
    return items[Math.floor(this.random() * items.length)]!;
  }
}
