import { formatPercent, type Choice, type PlanningProblem } from 'mapek/plugin';
import { describeExperiment } from './experiment-text.js';
import type { ScoredConfiguration } from './scoring.js';

/** A late run is risked only with this chance of being in time, and for this expected share of the safest loss. */
const MIN_CHANCE = 0.2;
const MIN_SAVING = 0.15;

/**
 * An experiment that is less sure to meet the deadline than the job asks, but would be much better if it did. Without
 * one, the first configuration to meet a tight deadline is kept for good, however expensive it is.
 *
 * Only a job that declares a series with `expectedRuns` takes this risk. Its deadline's probability then allows that
 * share of the series to be late, and each configuration that has been late uses up one of those runs.
 */
export function riskyExperiment(
  candidates: readonly ScoredConfiguration[],
  safest: Choice,
  problem: PlanningProblem,
): Choice | undefined {
  const { deadline, job, predict, expectedRuns, grids } = problem;
  if (!deadline || job.expectedRuns === undefined) return undefined;
  let best: { choice: Choice; chance: number; saving: number } | undefined;
  for (const { configuration, rejected: estimate } of candidates) {
    if (!estimate?.learnable) continue;
    const chance = deadline.chanceInTime(configuration, estimate) * (1 - (estimate.failure ?? 0));
    const choice = chance >= MIN_CHANCE ? deadline.weighAnyway(configuration, estimate) : undefined;
    if (!choice) continue;
    // The loss that later runs would have if this one is just in time, against the extra loss of this one.
    const lossInTime = problem.lossOf(configuration)(estimate.runtimeS.quantile(Math.min(0.5, chance)));
    const saving = chance * (safest.loss - lossInTime) - Math.max(0, choice.loss - safest.loss) / (expectedRuns - 1);
    if (saving > (best?.saving ?? MIN_SAVING * Math.abs(safest.loss))) best = { choice, chance, saving };
  }
  if (!best) return undefined;

  const wasLate = (predict.tried?.() ?? [])
    .filter((tried) => grids.some(({ resource }) => resource.name === tried.resource))
    .map((tried) => deadline.chanceInTime(tried, predict(tried)) < 0.5);
  // Runs before the first one in time had no safe alternative, and do not count.
  const lateRuns = wasLate.slice(Math.max(0, wasLate.indexOf(false))).filter(Boolean).length;
  const seriesRuns = expectedRuns + Math.min(expectedRuns, safest.estimate.runs);
  if ((seriesRuns - lateRuns - 1) / seriesRuns < deadline.probability) return undefined;
  const risk = `It has a ${formatPercent(1 - best.chance)} risk of missing the deadline`;
  return { ...best.choice, experiment: `${describeExperiment(best.choice, safest, best.chance, problem)}. ${risk}` };
}
