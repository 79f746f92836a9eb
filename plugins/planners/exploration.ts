import { formatPercent, normalCdf, pluralize, type Choice, type PlanningProblem } from 'mapek/plugin';

/** A run also informs the estimates of similar configurations, which multiplies its value by this factor. */
const SPILLOVER = 1.5;
/** A discretised standard normal. Only its lower side can yield an improvement. */
const STEP = 0.4;
const SLICES = Array.from({ length: 12 }, (_, i) => {
  const z = (i - 8) * STEP;
  return { p: normalCdf(z), chance: normalCdf(z + STEP / 2) - (i ? normalCdf(z - STEP / 2) : 0) };
});
/** An experiment must lower the reservation price by more than this share. */
const MIN_GAIN = 0.002;

/** Puts an experiment before `choices`, which are in order of expected loss, if one should pay for itself. */
export function inOrderOfDecision(choices: Choice[], problem: PlanningProblem): Choice[] {
  const [safest] = choices;
  const later = problem.expectedRuns - 1;
  if (!safest || choices.length < 2 || later <= 0) return choices;
  let best = { choice: safest, ...reservationPrice(safest, later, problem) };
  const bar = best.price - MIN_GAIN * Math.abs(best.price);
  for (const choice of choices.slice(1)) {
    const worth = reservationPrice(choice, later, problem, Math.min(bar, best.price));
    if (worth.price < Math.min(bar, best.price)) best = { choice, ...worth };
  }
  if (best.choice === safest) return choices;
  const chance = best.outcomes.reduce((sum, loss, i) => sum + (loss < safest.loss ? SLICES[i]!.chance : 0), 0);
  const odds = chance < 0.01 ? 'a small' : `a ${formatPercent(chance)}`;
  const experiment = `it has ${odds} chance of beating the safest choice, which would pay over ${pluralize(later, 'more run')}`;
  return [{ ...best.choice, experiment }, ...choices.filter((choice) => choice !== best.choice)];
}

/**
 * A choice's reservation price, as in Weitzman's search problem: the sure loss per run at which one would as soon take
 * that as try this choice once and keep the better. The choice with the lowest price is the one to run.
 */
function reservationPrice(
  { configuration, estimate: { runtimeS, learnable = 0, failure = 0 }, loss }: Choice,
  later: number,
  problem: PlanningProblem,
  toBeat = Infinity,
): { price: number; outcomes: number[] } {
  if (!(learnable > 0) || failure >= 1) return { price: loss, outcomes: [] };
  const [lossOf, medianS] = [problem.lossOf(configuration), runtimeS.quantile(0.5)];
  // What the scatter between runs and the failures add to the loss stays, as far as nothing is left to learn.
  const lasting = (1 - learnable) * (loss - lossOf(medianS));
  const outcomeAt = (p: number): number =>
    lossOf(medianS * (runtimeS.quantile(p) / medianS) ** Math.sqrt(learnable)) + lasting;
  if (outcomeAt(SLICES[0]!.p) >= toBeat) return { price: loss, outcomes: [] };
  const outcomes = SLICES.map(({ p }) => outcomeAt(p));
  // The price solves price + runs × E[max(0, price - outcome)] = loss, which is linear between the outcomes.
  let [sum, weight] = [loss, 1];
  for (let i = 0; i < outcomes.length && outcomes[i]! < sum / weight; i++) {
    const share = SPILLOVER * later * SLICES[i]!.chance;
    sum += share * outcomes[i]!;
    weight += share;
  }
  return { price: sum / weight, outcomes };
}
