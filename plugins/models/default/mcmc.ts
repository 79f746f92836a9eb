import { median, normalQuantile, seededRandom } from 'mapek/plugin';
import { summaryNoise, type CellSummary } from './cell.js';
import type { Design, FeatureRow, Term } from './design.js';
import { MarginalLikelihood } from './marginal-likelihood.js';
import type { Curve, MeanFunction } from './mean-function.js';
import { PRIORS } from './priors.js';
import { VarianceComponents } from './variance-components.js';
import { latentVariables, LatentVariable, type Proposal } from './latent-variable.js';
import type { Resumable } from './resumable.js';

export interface SamplerInput {
  design: Design;
  /** `usesTransfer` decides whether the source tasks are relevant. */
  meanFunction(usesTransfer: LatentVariable): MeanFunction;
  /** The terms that the source tasks cover. */
  transferredTerms: ReadonlySet<Term>;
  /** Multiplies the priors' small effects. */
  roughness: number;
  /** The variance between repeats. */
  repeat: number;
  /** How many curves are wanted, and how many steps to take for them. */
  curves: number;
  steps: number;
}

/** Draws of the curve, and the posterior means of the variances. */
export interface Posterior {
  curves: Curve[];
  variances: Float64Array;
  randomEffect: number;
  /** Each row's extra variance as an outlier. */
  excesses: number[];
}

const BURN_IN = 0.15;
const STEPS_PER_YIELD = 20;
/** The shares of the steps that change the curve and the variances. The rest change one row. */
const SHARES = { curve: 0.65, variances: 0.2 };
/**
 * With no rows, this share of the curve's steps redraw all its variables at once. The share falls as rows are added,
 * since more of those steps would be rejected.
 */
const REDRAW_SHARE = 0.5;
/** Step sizes. A step of 1 is an independent draw from the prior. */
const STEP_SIZES = [1, 0.35, 0.35, 0.12];
/**
 * A censored value is imputed `mean` above its bound on average, under a nearly flat prior. A bound more than `slack`
 * below the curve is treated as lying at `slack`.
 */
const OVERSHOOT = { mean: 0.5, freedom: 0.8, slack: 0.7 };
/**
 * A row this far from the others, in logs, starts as an outlier. Otherwise the chain enlarges the variances to fit it,
 * and rarely leaves that mode.
 */
const INITIAL_OUTLIER = { distance: 2.5, z: -3 };
const NORMALS = Array.from({ length: 512 }, (_, i) => normalQuantile((i + 0.5) / 512));

/** Samples the posterior by Metropolis steps that leave the prior unchanged (preconditioned Crank-Nicolson). */
export function* sample(
  problem: SamplerInput,
  featureRows: readonly FeatureRow[],
  summaries: readonly CellSummary[],
): Resumable<Posterior> {
  const chain = new Chain(problem, featureRows, summaries);
  const posterior: Posterior = {
    curves: [],
    variances: new Float64Array(chain.variances.length),
    randomEffect: 0,
    excesses: [],
  };
  const precisions = featureRows.map(() => 0);
  const burnIn = Math.round(BURN_IN * problem.steps);
  const gap = Math.ceil((problem.steps - burnIn) / problem.curves);
  for (let step = 1; posterior.curves.length < problem.curves; step++) {
    chain.step();
    if (step % STEPS_PER_YIELD === 0) yield;
    if (step <= burnIn || (step - burnIn) % gap) continue;
    const randomEffect = chain.spread();
    posterior.curves.push(chain.meanFunction.curve());
    posterior.randomEffect += randomEffect / problem.curves;
    chain.variances.forEach((variance, i) => (posterior.variances[i]! += variance / problem.curves));
    chain.noises.forEach((noise, i) => (precisions[i]! += randomEffect / noise / problem.curves));
  }
  // Each row keeps its posterior mean precision.
  posterior.excesses = precisions.map((share, i) =>
    Math.max(0, posterior.randomEffect * (1 / share - 1) - summaryNoise(summaries[i]!, problem.repeat)),
  );
  return posterior;
}

class Chain {
  readonly meanFunction: MeanFunction;
  readonly variances: Float64Array;
  readonly noises: Float64Array;
  // A fit depends on its runs alone, so that every controller on one history predicts the same.
  private readonly random = seededRandom('model');
  private readonly likelihood: MarginalLikelihood;
  private readonly components: VarianceComponents;
  /** Whether each row is an outlier. A censored one can be too, such as a run that hung. */
  private readonly outliers: LatentVariable[];
  /** For each censored row, by its index: how far above its bound it lies. */
  private readonly overshoots = new Map<number, LatentVariable>();
  private readonly wholeCurve: Proposal;
  private residuals: Float64Array;
  private spare: Float64Array;
  /** The terms of the log posterior other than the likelihood of the centred residuals. */
  private logPrior = 0;
  private logPosterior: number;

  constructor(
    private readonly problem: SamplerInput,
    private readonly featureRows: readonly FeatureRow[],
    private readonly summaries: readonly CellSummary[],
  ) {
    const { terms } = problem.design;
    const features = featureRows.map((point) => point.features);
    this.likelihood = new MarginalLikelihood(terms, features);
    const seen = terms.map((_, term) => this.likelihood.sees(term));
    this.components = new VarianceComponents(terms, seen, problem.transferredTerms, problem.roughness);
    this.meanFunction = problem.meanFunction(this.components.usesTransfer);
    this.wholeCurve = [...new Set(this.meanFunction.moves.flat())];
    this.outliers = latentVariables(featureRows.length);
    for (const [i, { isCensored }] of summaries.entries()) if (isCensored) this.overshoots.set(i, new LatentVariable());
    this.variances = new Float64Array(terms.length);
    this.noises = new Float64Array(featureRows.length);
    this.residuals = new Float64Array(featureRows.length);
    this.spare = new Float64Array(featureRows.length);
    this.markInitialOutliers();
    this.logPosterior = this.evaluate(true, true);
  }

  step(): void {
    const kind = this.random();
    if (kind < (SHARES.curve * REDRAW_SHARE) / (1 + this.outliers.length)) this.attempt(this.wholeCurve, true, false);
    else if (kind < SHARES.curve) this.attempt(this.any(this.meanFunction.moves), true, false);
    else if (kind < SHARES.curve + SHARES.variances || !this.outliers.length) {
      const move = this.any(this.components.moves);
      this.attempt(move, move[0] === this.components.usesTransfer, true);
    } else this.stepRow(Math.floor(this.random() * this.outliers.length));
  }

  /** Recomputes the term variances and row noises, and returns the variance of the random effect. */
  spread(): number {
    const { outlier } = PRIORS;
    const randomEffect = this.components.write(this.variances);
    this.summaries.forEach((summary, i) => {
      const rarity = outlier.chance / this.outliers[i]!.share;
      this.noises[i] =
        randomEffect + summaryNoise(summary, this.problem.repeat) + (rarity > 1 ? outlier.sd ** 2 * rarity : 0);
    });
    return randomEffect;
  }

  private markInitialOutliers(): void {
    if (this.outliers.length < 3) return;
    this.subtractCurve();
    const middle = median([...this.residuals]);
    this.residuals.forEach((residual, i) => {
      if (Math.abs(residual - middle) > INITIAL_OUTLIER.distance) this.outliers[i]!.set(INITIAL_OUTLIER.z);
    });
  }

  private stepRow(index: number): void {
    const row = this.outliers[index]!;
    const overshoot = this.overshoots.get(index);
    if (overshoot) this.attempt([overshoot], true, false);
    const wasOutlier = row.happens(PRIORS.outlier.chance);
    const before = this.propose([row]);
    // The likelihood changes only if the row is or was an outlier.
    if (wasOutlier || row.happens(PRIORS.outlier.chance)) this.acceptOrRevert([row], before, false, true);
  }

  private attempt(move: Proposal, movesCurve: boolean, movesVariances: boolean): void {
    this.acceptOrRevert(move, this.propose(move), movesCurve, movesVariances);
  }

  /** Proposes new values for the variables, and returns the old ones. */
  private propose(move: Proposal): number[] {
    const before = move.map(({ z }) => z);
    const stride = move.length > 1 ? 1 : this.any(STEP_SIZES);
    for (const variable of move) variable.set(Math.sqrt(1 - stride * stride) * variable.z + stride * this.any(NORMALS));
    return before;
  }

  /** The Metropolis test: keeps the proposal or restores the old values. */
  private acceptOrRevert(move: Proposal, before: number[], movesCurve: boolean, movesVariances: boolean): void {
    const { logPrior } = this;
    const logPosterior = this.evaluate(movesCurve, movesVariances);
    if (Math.log(this.random()) < logPosterior - this.logPosterior) {
      this.logPosterior = logPosterior;
      return;
    }
    move.forEach((variable, i) => variable.set(before[i]!));
    this.logPrior = logPrior;
    if (movesCurve) this.swapResiduals();
    if (movesVariances) this.likelihood.revert();
  }

  private evaluate(isNewCurve: boolean, areNewVariances: boolean): number {
    if (isNewCurve) this.subtractCurve();
    if (areNewVariances) {
      this.spread();
      this.likelihood.propose(this.variances, this.noises);
    }
    return this.likelihood.logLikelihood(this.residuals) + this.logPrior;
  }

  private subtractCurve(): void {
    this.swapResiduals();
    const { residuals, summaries, featureRows } = this;
    const curve = this.meanFunction.curve();
    let sum = 0;
    for (let i = 0; i < residuals.length; i++) {
      residuals[i] = summaries[i]!.value - curve(featureRows[i]!);
      if (!summaries[i]!.isCensored) sum += residuals[i]!;
    }
    const measured = residuals.length - this.overshoots.size;
    const floor = measured ? sum / measured - OVERSHOOT.slack : -Infinity;
    let overshoots = 0;
    for (const [i, { share }] of this.overshoots) {
      const overshoot = -Math.log(share);
      overshoots += overshoot;
      residuals[i] = Math.max(residuals[i]!, floor) + OVERSHOOT.mean * overshoot;
      sum += residuals[i];
    }
    const level = sum / (residuals.length || 1);
    for (let i = 0; i < residuals.length; i++) residuals[i]! -= level;
    this.logPrior = OVERSHOOT.freedom * overshoots - this.meanFunction.pull * Math.sqrt(1 + level * level);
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
