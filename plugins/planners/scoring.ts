import { TimeSlice, type Choice, type Configuration, type Estimate, type PlanningProblem } from 'mapek/plugin';

/** An admitted configuration with a rough score. */
export interface ScoredConfiguration {
  configuration: Configuration;
  /** The loss or, if `infeasible`, the median runtime: infeasible configurations are mostly too slow. */
  score: number;
  infeasible: boolean;
  /** Set if the configuration has been evaluated in full. */
  choice: Choice | undefined;
  /** The estimate of an infeasible configuration. */
  rejected?: Estimate;
}

/** How many configurations are evaluated in full. Rough scores are less reliable with fewer runs. */
const WEIGHED = { min: 24, max: 400, timesRuns: 8000 };

export const byScore = (a: ScoredConfiguration, b: ScoredConfiguration): number =>
  Number(a.infeasible) - Number(b.infeasible) || a.score - b.score;

/** Returns nothing if the analyzers refuse the configuration. */
export function scoreConfiguration(
  configuration: Configuration,
  problem: PlanningProblem,
): ScoredConfiguration | undefined {
  if (!problem.admit(configuration)) return undefined;
  const score = problem.quickLoss(configuration);
  if (score !== undefined) return { configuration, score, infeasible: false, choice: undefined };
  const estimate = problem.predict(configuration);
  const choice = problem.weigh(configuration, estimate);
  if (choice) return { configuration, score: choice.loss, infeasible: false, choice };
  return { configuration, score: estimate.runtimeS.quantile(0.5), infeasible: true, choice, rejected: estimate };
}

/** Yields in order of score. Sorts the best tenth first, since the rest is rarely needed. */
function* inOrderOfScore(candidates: readonly ScoredConfiguration[]): Generator<ScoredConfiguration> {
  const stride = Math.ceil(candidates.length / 50);
  const sample = candidates.filter((_, i) => i % stride === 0).sort(byScore);
  const cut = sample[Math.floor(sample.length / 10)]!;
  yield* candidates.filter((scored) => byScore(scored, cut) <= 0).sort(byScore);
  yield* candidates.filter((scored) => byScore(scored, cut) > 0).sort(byScore);
}

/** Evaluates the best-scoring configurations in full, and returns them in order of expected loss. */
export async function shortlist(
  candidates: readonly ScoredConfiguration[],
  problem: PlanningProblem,
): Promise<Choice[]> {
  const choices: Choice[] = [];
  const slice = new TimeSlice();
  let wanted = Infinity;
  for (const scored of inOrderOfScore(candidates)) {
    if (scored.infeasible) break;
    const choice = (scored.choice ??= problem.weigh(scored.configuration, problem.predict(scored.configuration)));
    if (choice) {
      choices.push(choice);
      wanted = Math.max(problem.top, WEIGHED.min, Math.min(WEIGHED.max, WEIGHED.timesRuns / choice.estimate.runs));
    }
    if (choices.length >= wanted) break;
    if (slice.isDue) await slice.yield();
  }
  return choices.sort((a, b) => a.loss - b.loss);
}
