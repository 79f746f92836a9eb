import { normalQuantile, seededRandom } from '../../../core/index.js';
import type { Design, Place, Term } from './design.js';
import { Evidence } from './evidence.js';
import { Latents } from './latents.js';
import type { Curve, Law } from './laws.js';
import { PRIORS } from './priors.js';

/** Work that pauses now and then, so that its caller can yield to the event loop. */
export type Work<T> = Generator<void, T, void>;

/** What was measured in one cell, in logs. */
export interface Reading {
  value: number;
  /** How many runs it averages. */
  count: number;
  /** Whether the truth is only known to be greater. */
  isBound: boolean;
}

export interface Question {
  design: Design;
  /** `usesDonors` is the unknown that says whether other applications are of any use. */
  law(latents: Latents, usesDonors: number): Law;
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
const STEPS_A_PAUSE = 250;
/** The shares of the steps that change the curve, the variances, and one row. */
const SHARES = { curve: 0.62, variances: 0.23 };
/** How far a step goes, where 1 is a fresh draw from the prior. */
const STRIDES = [1, 0.35, 0.35, 0.12];
/** A bounded value is proposed this far above its bound, on average, and is all but free to lie anywhere above. */
const OVERSHOOT = { mean: 0.5, freedom: 0.8 };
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
  private readonly latents = new Latents();
  private readonly random = seededRandom('model', PRIORS.seed);
  private readonly evidence: Evidence;
  private readonly usesDonors = this.latents.add();
  private readonly left = this.latents.add();
  private readonly roughness = this.latents.add();
  private readonly quirk = this.latents.add();
  private readonly scales: number[];
  /** For a measured row, whether it is an outlier; for a bounded one, how far above the bound it lies. */
  private readonly rows: number[];
  private readonly varianceMoves: number[][];
  private residuals: Float64Array;
  private spare: Float64Array;
  private freedom = 0;
  private logLikelihood: number;

  constructor(
    private readonly question: Question,
    private readonly places: readonly Place[],
    private readonly readings: readonly Reading[],
  ) {
    const { terms } = question.design;
    this.law = question.law(this.latents, this.usesDonors);
    this.evidence = new Evidence(
      terms,
      places.map(({ features }) => features),
    );
    this.scales = this.latents.addMany(terms.length);
    this.rows = this.latents.addMany(places.length);
    const shared = [this.roughness, this.quirk, ...(question.taught.size ? [this.usesDonors, this.left] : [])];
    const seen = this.scales.filter((_, term) => term > 0 && this.evidence.sees(term));
    const often = Math.ceil(seen.length / 5);
    this.varianceMoves = [...Array.from({ length: often }, () => shared).flat(), ...shared, ...seen].map((index) => [
      index,
    ]);
    this.variances = new Float64Array(terms.length);
    this.noises = new Float64Array(places.length);
    this.residuals = new Float64Array(places.length);
    this.spare = new Float64Array(places.length);
    this.spread();
    this.evidence.propose(this.variances, this.noises);
    this.subtractCurve();
    this.logLikelihood = this.evidence.logLikelihood(this.residuals) + this.freedom;
  }

  step(): void {
    const kind = this.random();
    if (kind < SHARES.curve) this.attempt(this.any(this.law.moves), true, false);
    else if (kind < SHARES.curve + SHARES.variances || !this.rows.length) {
      const move = this.any(this.varianceMoves);
      this.attempt(move, move[0] === this.usesDonors, true);
    } else {
      const row = Math.floor(this.random() * this.rows.length);
      const { isBound } = this.readings[row]!;
      this.attempt([this.rows[row]!], isBound, !isBound);
    }
  }

  /** Sets the variances and the noises from the unknowns, and gives the variance of a quirk. */
  spread(): number {
    const { question, latents, variances, noises } = this;
    const { normal, uniform } = latents;
    const { doubt, transfer, outlier } = PRIORS;
    const isTaught = question.taught.size > 0 && !latents.happens(this.usesDonors, transfer.uselessChance);
    const left = isTaught ? Math.min(1, transfer.left * Math.exp(transfer.leftDoubt * normal[this.left]!)) : 1;
    const roughness = question.roughness * Math.exp(doubt.roughness * normal[this.roughness]!);
    const { terms } = question.design;
    for (let i = 0; i < terms.length; i++) {
      const term = terms[i]!;
      const own = term.kind === 'main' ? doubt.main : doubt.detail;
      // A term that no row sees is never moved, and stands at its mean under the prior.
      const logScale = this.evidence.sees(i) ? own * normal[this.scales[i]!]! : own * own;
      const scale =
        Math.exp(logScale) *
        (term.kind === 'detail' ? roughness : 1) *
        (isTaught && question.taught.has(term) ? left : 1);
      variances[i] = (term.sd * scale) ** 2;
    }
    const quirk =
      (PRIORS.quirk * (isTaught ? transfer.quirkLeft : 1) * roughness * Math.exp(doubt.detail * normal[this.quirk]!)) **
      2;
    for (let i = 0; i < noises.length; i++) {
      const { count, isBound } = this.readings[i]!;
      const rarity = outlier.chance / uniform[this.rows[i]!]!;
      noises[i] = quirk + question.repeat / count + (rarity > 1 && !isBound ? outlier.sd ** 2 * rarity : 0);
    }
    return quirk;
  }

  private attempt(move: number[], movesCurve: boolean, movesVariances: boolean): void {
    const { latents, freedom } = this;
    const before = move.map((index) => latents.normal[index]!);
    const wasOrdinary = !latents.happens(move[0]!, PRIORS.outlier.chance);
    const stride = move.length > 1 ? 1 : this.any(STRIDES);
    for (const index of move) {
      latents.set(index, Math.sqrt(1 - stride * stride) * latents.normal[index]! + stride * this.any(NORMALS));
    }
    const isRow = move[0]! >= this.rows[0]! && !movesCurve;
    if (isRow && wasOrdinary && !latents.happens(move[0]!, PRIORS.outlier.chance)) return;
    if (movesCurve) this.subtractCurve();
    if (movesVariances) {
      this.spread();
      this.evidence.propose(this.variances, this.noises);
    }
    const logLikelihood = this.evidence.logLikelihood(this.residuals) + this.freedom;
    if (Math.log(this.random()) < logLikelihood - this.logLikelihood) {
      this.logLikelihood = logLikelihood;
      return;
    }
    move.forEach((index, i) => latents.set(index, before[i]!));
    this.freedom = freedom;
    if (movesCurve) this.swapResiduals();
    if (movesVariances) this.evidence.revert();
  }

  private subtractCurve(): void {
    this.swapResiduals();
    const { residuals, readings, places } = this;
    const curve = this.law.curve();
    let sum = 0;
    this.freedom = 0;
    for (let i = 0; i < residuals.length; i++) {
      const overshoot = readings[i]!.isBound ? -Math.log(this.latents.uniform[this.rows[i]!]!) : 0;
      this.freedom += OVERSHOOT.freedom * overshoot;
      residuals[i] = readings[i]!.value + OVERSHOOT.mean * overshoot - curve(places[i]!);
      sum += residuals[i]!;
    }
    for (let i = 0; i < residuals.length; i++) residuals[i]! -= sum / residuals.length;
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
