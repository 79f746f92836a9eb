import { normalCdf, type Choice, type PlanningProblem } from 'mapek/plugin';
import { describeExperiment } from './experiment-text.js';

/** A run also informs the estimates of similar configurations, which multiplies its value by this factor. */
const SPILLOVER = 1.3;
/**
 * Regret is relative to the best loss, so a saving is weighted by the safest loss over the new one, to this power. At 1
 * the planner pays for too many expensive long shots.
 */
const RELATIVE_POWER = 0.4;
/** A discretised standard normal. Its upper tail is left out, as it yields no improvement. */
const STEP = 0.4;
const SLICES = Array.from({ length: 12 }, (_, i) => {
  const z = (i - 8) * STEP;
  return { p: normalCdf(z), chance: normalCdf(z + STEP / 2) - (i ? normalCdf(z - STEP / 2) : 0) };
});
/** An experiment must lower the reservation price by more than this share. */
const MIN_GAIN = 0.002;
/** A configuration whose variance is learnable beyond this share is untried: its first run will show if it works. */
const UNTRIED_SHARE = 0.15;
/** A configuration that is likelier than this to fail is not worth a user's wait, whatever it might save. */
const MAX_FAILURE = 0.8;
/** A failed run is assumed to stop after this share of its runtime. */
const FAILED_SHARE = 0.5;

/** The one of `choices` that should pay for itself best as an experiment, if any beats running `safest`. */
export function bestExperiment(
  choices: readonly Choice[],
  safest: Choice,
  problem: PlanningProblem,
): Choice | undefined {
  let best = { choice: safest, ...reservationPrice(safest, safest.loss, problem) };
  best.price -= MIN_GAIN * Math.abs(best.price);
  for (const choice of choices) {
    const priced = reservationPrice(choice, safest.loss, problem, best.price);
    if (priced.price < best.price) best = { choice, ...priced };
  }
  if (best.choice === safest) return undefined;
  const chance = best.outcomes.reduce((sum, loss, i) => sum + (loss < safest.loss ? SLICES[i]!.chance : 0), 0);
  const success = 1 - (best.choice.estimate.failure ?? 0);
  return { ...best.choice, experiment: describeExperiment(best.choice, safest, chance * success, problem) };
}

/**
 * A choice's reservation price, as in Weitzman's search problem: the certain loss per run that is as good as trying
 * the choice once and then keeping the better of the two. The choice with the lowest price is the one to run.
 */
function reservationPrice(
  { configuration, estimate: { runtimeS, learnable = 0, failure = 0 }, loss }: Choice,
  safeLoss: number,
  problem: PlanningProblem,
  toBeat = Infinity,
): { price: number; outcomes: number[] } {
  if (!(learnable > 0) || failure > MAX_FAILURE) return { price: loss, outcomes: [] };
  const [lossOf, medianS] = [problem.lossOf(configuration), runtimeS.quantile(0.5)];
  const isUntried = learnable > UNTRIED_SHARE;
  // A utility formula may give a negative loss, whose share of retries is not separated.
  const retryLoss = failure * Math.max(0, loss);
  const runLoss = loss - retryLoss;
  // An untried configuration that fails is given up for the safest one. A tried one keeps failing at its own rate.
  const trialLoss =
    isUntried && loss > 0 ? Math.min(loss, runLoss + failure * (safeLoss - (1 - FAILED_SHARE) * runLoss)) : loss;
  const lastingLoss = (1 - learnable) * (runLoss - lossOf(medianS)) + (isUntried ? 0 : retryLoss);
  const outcomeAt = (p: number): number =>
    lossOf(medianS * (runtimeS.quantile(p) / medianS) ** Math.sqrt(learnable)) + lastingLoss;
  if (outcomeAt(SLICES[0]!.p) >= toBeat) return { price: loss, outcomes: [] };
  const outcomes = SLICES.map(({ p }) => outcomeAt(p));

  // The price solves price + laterRuns × E[weight × max(0, price - outcome)] = trialLoss, which is piecewise linear.
  const laterRuns = SPILLOVER * (problem.expectedRuns - 1) * (1 - failure);
  let [sum, weights] = [trialLoss, 1];
  for (let i = 0; i < outcomes.length && outcomes[i]! < sum / weights; i++) {
    const weight =
      laterRuns *
      SLICES[i]!.chance *
      (outcomes[i]! > 0 && safeLoss > 0 ? (safeLoss / outcomes[i]!) ** RELATIVE_POWER : 1);
    sum += weight * outcomes[i]!;
    weights += weight;
  }
  return { price: sum / weights, outcomes };
}
