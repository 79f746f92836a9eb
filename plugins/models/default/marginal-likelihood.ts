import type { Term } from './design.js';

/** The likelihood of a few residuals under the linear model, with its weights integrated out. */
export class MarginalLikelihood {
  /** Each term's Gram matrix, as a packed lower triangle. Undefined where it is all zero. */
  private readonly grams: (Float64Array | undefined)[];
  private current: Covariance;
  private proposed: Covariance;
  private readonly whitened: Float64Array;

  constructor(terms: readonly Term[], rows: readonly Float64Array[]) {
    const size = (rows.length * (rows.length + 1)) / 2;
    this.grams = terms.map(({ at, width }) => {
      const gram = new Float64Array(size);
      for (let i = 0, cell = 0; i < rows.length; i++) {
        for (let j = 0; j <= i; j++, cell++) {
          for (let k = at; k < at + width; k++) gram[cell]! += rows[i]![k]! * rows[j]![k]!;
        }
      }
      return gram.some((product) => product !== 0) ? gram : undefined;
    });
    const blank = (): Covariance => ({
      variances: new Float64Array(terms.length),
      sum: new Float64Array(size),
      root: new Float64Array(size),
      logDeterminant: 0,
    });
    [this.current, this.proposed, this.whitened] = [blank(), blank(), new Float64Array(rows.length)];
  }

  /** Whether a term is non-zero in any row. */
  sees(term: number): boolean {
    return this.grams[term] !== undefined;
  }

  /** Sets each term's variance and each row's noise. `revert` undoes the call. */
  propose(variances: Float64Array, noises: Float64Array): void {
    const { current, proposed } = this;
    const { sum, root } = proposed;
    sum.set(current.sum);
    proposed.variances.set(variances);
    for (let term = 0; term < variances.length; term++) {
      const gram = this.grams[term];
      const change = variances[term]! - current.variances[term]!;
      if (gram && change) for (let i = 0; i < sum.length; i++) sum[i]! += change * gram[i]!;
    }
    // Cholesky's method, in place: a library's would allocate on each of thousands of steps.
    proposed.logDeterminant = 0;
    for (let i = 0, row = 0; i < noises.length; row += ++i) {
      for (let j = 0, other = 0; j <= i; other += ++j) {
        let rest = sum[row + j]!;
        for (let k = 0; k < j; k++) rest -= root[row + k]! * root[other + k]!;
        root[row + j] = j < i ? rest * root[other + j]! : 1 / Math.sqrt(rest + noises[i]!);
      }
      proposed.logDeterminant -= 2 * Math.log(root[row + i]!);
    }
    this.revert();
  }

  revert(): void {
    const { current } = this;
    this.current = this.proposed;
    this.proposed = current;
  }

  logLikelihood(residuals: Float64Array): number {
    const { whitened } = this;
    const { root, logDeterminant } = this.current;
    let squares = 0;
    for (let i = 0, row = 0; i < residuals.length; row += ++i) {
      let rest = residuals[i]!;
      for (let k = 0; k < i; k++) rest -= root[row + k]! * whitened[k]!;
      rest *= root[row + i]!;
      whitened[i] = rest;
      squares += rest * rest;
    }
    return -0.5 * (logDeterminant + squares);
  }
}

interface Covariance {
  variances: Float64Array;
  sum: Float64Array;
  /** The Cholesky factor, with its diagonal inverted. */
  root: Float64Array;
  logDeterminant: number;
}
