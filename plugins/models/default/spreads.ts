import type { Term } from './design.js';
import { PRIORS } from './priors.js';
import { singly, Unknown, unknowns, type Move } from './unknown.js';

/** The unknowns that say how large each term's weights are, and each configuration's quirk. */
export class Spreads {
  /** Says whether other applications are of any use. If they are, less is left for the terms that they measured. */
  readonly usesDonors = new Unknown();
  readonly moves: Move[];
  private readonly left = new Unknown();
  private readonly roughness = new Unknown();
  private readonly quirk = new Unknown();
  private readonly scales: Unknown[];
  /** For each term, the importance of its tunable parameters. */
  private readonly importances: Unknown[][];

  /** `seen` says of each term whether the runs can tell anything of it. `coarseness` multiplies the small effects. */
  constructor(
    private readonly terms: readonly Term[],
    private readonly seen: readonly boolean[],
    private readonly taught: ReadonlySet<Term>,
    private readonly coarseness: number,
  ) {
    const tunables = terms.flatMap(({ factors }) => factors.filter(({ role }) => role === 'tunable'));
    const importance = new Map(tunables.map((factor) => [factor, new Unknown()]));
    this.importances = terms.map(({ factors }) => factors.flatMap((factor) => importance.get(factor) ?? []));
    this.scales = unknowns(terms.length);
    const own = this.scales.filter((_, i) => i > 0 && seen[i]);
    const shared = [this.roughness, this.quirk, ...(taught.size ? [this.left] : [])];
    const often = Array.from({ length: 1 + Math.ceil(own.length / 5) }, () => shared).flat();
    // Giving up the donors is a long jump, so it is tried often, and sampling starts without them.
    const jumps = taught.size ? often.map(() => this.usesDonors) : [];
    this.usesDonors.set(-2);
    this.moves = singly(...often, ...jumps, ...own, ...importance.values(), ...importance.values());
  }

  /** Writes the variance of each term, and gives that of a quirk. */
  write(variances: Float64Array): number {
    const { doubt, transfer } = PRIORS;
    const isTaught = this.taught.size > 0 && !this.usesDonors.happens(transfer.uselessChance);
    const left = isTaught ? Math.min(1, transfer.left * Math.exp(transfer.leftDoubt * this.left.z)) : 1;
    const roughness = this.coarseness * Math.exp(doubt.roughness * this.roughness.z);
    let [strongest, second] = [0, 0];
    this.terms.forEach((term, i) => {
      const isTunable = this.importances[i]!.length > 0;
      const own =
        term.kind === 'detail' ? doubt.detail : term.kind === 'main' && isTunable ? doubt.tunable : doubt.main;
      // A term that no run sees is never moved, and stands at its mean under the prior.
      let logScale = this.seen[i] ? own * this.scales[i]!.z : own * own;
      for (const { z } of this.importances[i]!) logScale += (doubt.tunable * z) / term.factors.length;
      const sd = term.sd * Math.exp(logScale) * (term.kind === 'detail' ? roughness : 1);
      variances[i] = (isTaught && this.taught.has(term) ? sd * left : sd) ** 2;
      if (term.kind !== 'main' || !isTunable) return;
      second = Math.max(second, Math.min(strongest, variances[i]));
      strongest = Math.max(strongest, variances[i]);
    });
    const quirk = Math.sqrt(PRIORS.quirk ** 2 + PRIORS.tangle ** 2 * second);
    return (quirk * (isTaught ? transfer.quirkLeft : 1) * roughness * Math.exp(doubt.detail * this.quirk.z)) ** 2;
  }
}
