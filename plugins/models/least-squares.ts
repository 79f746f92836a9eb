import { createRequire } from 'node:module';
import type * as matrices from 'ml-matrix';

export interface LeastSquaresFit {
  x: number[];
  /** The sum of squared residuals at `x`. */
  squares: number;
  /** The variance of a function of the fitted parameters, in multiples of the residual variance. */
  leverage: (f: (x: number[]) => number) => number;
}

const MAX_STEPS = 200;
const EPSILON = 1e-6;

const sumOfSquares = (values: number[]): number => values.reduce((sum, value) => sum + value * value, 0);
const perturbed = (x: number[], i: number): number[] => x.with(i, x[i]! + EPSILON);

/** Levenberg-Marquardt with a ridge penalty on each parameter, which makes the solution unique. */
export function leastSquares(
  residuals: (x: number[]) => number[],
  start: number[],
  penalties: number[],
): LeastSquaresFit {
  if (!start.length) return { x: start, squares: sumOfSquares(residuals(start)), leverage: () => 0 };
  // Only jobs with a formula pay for loading it.
  const { Matrix, inverse, solve } = createRequire(import.meta.url)('ml-matrix') as typeof matrices;
  const all = (x: number[]): number[] => [...residuals(x), ...x.map((value, i) => value * penalties[i]!)];
  const jacobianAt = (x: number[], here: number[]): matrices.Matrix =>
    new Matrix(x.map((_, i) => all(perturbed(x, i)).map((value, row) => (value - here[row]!) / EPSILON)));

  let [x, here, damping] = [start, all(start), 1e-2];
  let jacobian = jacobianAt(x, here);
  for (let step = 0; step < MAX_STEPS && damping < 1e9; step++) {
    const normal = jacobian.mmul(jacobian.transpose()).add(Matrix.eye(x.length).mul(damping));
    const move = solve(normal, jacobian.mmul(Matrix.columnVector(here))).to1DArray();
    const next = x.map((value, i) => value - Math.max(-2, Math.min(2, move[i]!)));
    const there = all(next);
    const gain = sumOfSquares(here) - sumOfSquares(there);
    if (!(gain > 0)) damping *= 4;
    else {
      [x, here, damping, jacobian] = [next, there, damping / 4, jacobianAt(next, there)];
      if (gain < 1e-10) break;
    }
  }
  const covariance = inverse(jacobian.mmul(jacobian.transpose())).to2DArray();
  return {
    x,
    squares: sumOfSquares(residuals(x)),
    leverage(f) {
      const value = f(x);
      const slope = x.map((_, i) => (f(perturbed(x, i)) - value) / EPSILON);
      return Math.max(
        0,
        covariance.reduce((sum, row, i) => sum + slope[i]! * row.reduce((dot, c, j) => dot + c * slope[j]!, 0), 0),
      );
    },
  };
}
