import type { Term } from './design.js';
import { PRIORS } from './priors.js';
import { singly, LatentVariable, latentVariables, type Proposal } from './latent-variable.js';

/** The latent variables behind the variance of each term's weights and of the cells' random effects. */
export class VarianceComponents {
  /** Decides whether the source tasks are relevant. If so, the terms that they cover get smaller variances. */
  readonly usesTransfer = new LatentVariable();
  readonly moves: Proposal[];
  private readonly left = new LatentVariable();
  private readonly roughness = new LatentVariable();
  private readonly randomEffect = new LatentVariable();
  private readonly scales: LatentVariable[];
  /** For each term, the importance of its tunable parameters. */
  private readonly importances: LatentVariable[][];

  /** `seen` marks the terms that are non-zero in some run. `coarseness` multiplies the small effects. */
  constructor(
    private readonly terms: readonly Term[],
    private readonly seen: readonly boolean[],
    private readonly transferredTerms: ReadonlySet<Term>,
    private readonly coarseness: number,
  ) {
    const tunables = terms.flatMap(({ factors }) => factors.filter(({ role }) => role === 'tunable'));
    const importance = new Map(tunables.map((factor) => [factor, new LatentVariable()]));
    this.importances = terms.map(({ factors }) => factors.flatMap((factor) => importance.get(factor) ?? []));
    this.scales = latentVariables(terms.length);
    const own = this.scales.filter((_, i) => i > 0 && seen[i]);
    const shared = [this.roughness, this.randomEffect, ...(transferredTerms.size ? [this.left] : [])];
    const often = Array.from({ length: 1 + Math.ceil(own.length / 5) }, () => shared).flat();
    // Switching transfer on or off is rarely accepted, so propose it often. The chain starts with it off.
    const jumps = transferredTerms.size ? often.map(() => this.usesTransfer) : [];
    this.usesTransfer.set(-2);
    this.moves = singly(...often, ...jumps, ...own, ...importance.values(), ...importance.values());
  }

  /** Writes each term's variance to `variances`, and returns the variance of the random effect. */
  write(variances: Float64Array): number {
    const { uncertainty, transfer } = PRIORS;
    const isTransferred = this.transferredTerms.size > 0 && !this.usesTransfer.happens(transfer.uselessChance);
    const left = isTransferred ? Math.min(1, transfer.left * Math.exp(transfer.leftSd * this.left.z)) : 1;
    const roughness = this.coarseness * Math.exp(uncertainty.roughness * this.roughness.z);
    let [strongest, second] = [0, 0];
    this.terms.forEach((term, i) => {
      const isTunable = this.importances[i]!.length > 0;
      const own =
        term.kind === 'detail'
          ? uncertainty.detail
          : term.kind === 'main' && isTunable
            ? uncertainty.tunable
            : uncertainty.main;
      // A term without data is not sampled, so use its prior mean.
      let logScale = this.seen[i] ? own * this.scales[i]!.z : own * own;
      for (const { z } of this.importances[i]!) logScale += (uncertainty.tunable * z) / term.factors.length;
      const sd = term.sd * Math.exp(logScale) * (term.kind === 'detail' ? roughness : 1);
      variances[i] = (isTransferred && this.transferredTerms.has(term) ? sd * left : sd) ** 2;
      if (term.kind !== 'main' || !isTunable) return;
      second = Math.max(second, Math.min(strongest, variances[i]));
      strongest = Math.max(strongest, variances[i]);
    });
    const randomEffect = Math.sqrt(PRIORS.randomEffect ** 2 + PRIORS.higherOrder ** 2 * second);
    return (
      (randomEffect *
        (isTransferred ? transfer.randomEffectLeft : 1) *
        roughness *
        Math.exp(uncertainty.detail * this.randomEffect.z)) **
      2
    );
  }
}
