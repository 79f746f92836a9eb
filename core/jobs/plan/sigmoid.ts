const STEEPNESS = 0.5;

/**
 * Koehler's utility, `1 − exp(−5·exp(−k·f))`, in [0, 1]. Here `f` is the loss in multiples of `reference`, usually
 * the least loss on offer, so that no change of units moves it.
 */
export function sigmoidUtility(loss: number, reference: number): number {
  const f = 1 + (loss - reference) / (Math.abs(reference) || 1);
  return -Math.expm1(-5 * Math.exp(-STEEPNESS * f));
}
