import { TimeSlice, type Choice, type Configuration, type PlanningProblem } from 'mapek/plugin';

/** An admitted configuration, and roughly how good it is. */
export interface Lead {
  configuration: Configuration;
  /** Its loss; or, if it `fell`, its median runtime, since what misses a deadline or a limit is mostly too slow. */
  score: number;
  fell: boolean;
  /** Set once it has been weighed. */
  choice: Choice | undefined;
}

/** How many leads are weighed. The fewer runs there are, the less a quick look can be trusted. */
const WEIGHED = { fewest: 24, most: 400, timesRuns: 8000 };

export const byPromise = (a: Lead, b: Lead): number => Number(a.fell) - Number(b.fell) || a.score - b.score;

/** Nothing if the analyzers refuse the configuration. */
export function leadOf(configuration: Configuration, problem: PlanningProblem): Lead | undefined {
  if (!problem.admit(configuration)) return undefined;
  const score = problem.quickLoss(configuration);
  if (score !== undefined) return { configuration, score, fell: false, choice: undefined };
  const estimate = problem.predict(configuration);
  const choice = problem.weigh(configuration, estimate);
  return { configuration, score: choice ? choice.loss : estimate.runtimeS.quantile(0.5), fell: !choice, choice };
}

/** Few leads are ever weighed, so the best tenth are sorted first, and the rest only if they are asked for. */
function* inOrderOfPromise(leads: readonly Lead[]): Generator<Lead> {
  const stride = Math.ceil(leads.length / 50);
  const sample = leads.filter((_, i) => i % stride === 0).sort(byPromise);
  const cut = sample[Math.floor(sample.length / 10)]!;
  yield* leads.filter((lead) => byPromise(lead, cut) <= 0).sort(byPromise);
  yield* leads.filter((lead) => byPromise(lead, cut) > 0).sort(byPromise);
}

/** The choices that the most promising leads come to, by expected loss. */
export async function shortlist(leads: readonly Lead[], problem: PlanningProblem): Promise<Choice[]> {
  const choices: Choice[] = [];
  const slice = new TimeSlice();
  let wanted = Infinity;
  for (const { configuration, choice: weighed, fell } of inOrderOfPromise(leads)) {
    if (fell) break;
    const choice = weighed ?? problem.weigh(configuration, problem.predict(configuration));
    if (choice) {
      choices.push(choice);
      wanted = Math.max(problem.top, WEIGHED.fewest, Math.min(WEIGHED.most, WEIGHED.timesRuns / choice.estimate.runs));
    }
    if (choices.length >= wanted) break;
    if (slice.isDue) await slice.yield();
  }
  return choices.sort((a, b) => a.loss - b.loss);
}
