import type { Choice, PlanningProblem, Plugin } from 'mapek/plugin';
import { riskyExperiment } from './deadline-risk.js';
import { enumerate } from './enumeration.js';
import { bestExperiment } from './exploration.js';
import { shortlist } from './scoring.js';
import { search } from './search.js';

/** A larger space is searched. */
const MAX_ENUMERATED = 20_000;

async function rank(problem: PlanningProblem): Promise<Choice[]> {
  const size = problem.grids.reduce((sum, grid) => sum + grid.size, 0);
  const candidates = await (size <= MAX_ENUMERATED ? enumerate : search)(problem);
  const choices = await shortlist(candidates, problem);
  const mayExperiment = problem.experiments && problem.expectedRuns > 1 && choices.length > 0;
  const experiment =
    mayExperiment && (riskyExperiment(candidates, choices[0]!, problem) ?? bestExperiment(choices, problem));
  if (!experiment) return choices.slice(0, problem.top);
  const others = choices.filter(({ configuration }) => configuration !== experiment.configuration);
  return [experiment, ...others].slice(0, problem.top);
}

/** Scores many configurations roughly, evaluates the best in full, and puts an experiment first where it should pay. */
export const defaultPlanner: Plugin = { name: 'planner', planner: { rank } };
