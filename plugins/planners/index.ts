import type { Choice, PlanningProblem, Plugin } from 'mapek/plugin';
import { enumerate } from './enumeration.js';
import { inOrderOfDecision } from './exploration.js';
import { shortlist } from './scoring.js';
import { search } from './search.js';

/** A larger space is searched. */
const MAX_ENUMERATED = 20_000;

async function rank(problem: PlanningProblem): Promise<Choice[]> {
  const size = problem.grids.reduce((sum, grid) => sum + grid.size, 0);
  const candidates = await (size <= MAX_ENUMERATED ? enumerate : search)(problem);
  return inOrderOfDecision(await shortlist(candidates, problem), problem).slice(0, problem.top);
}

/** Scores many configurations roughly, evaluates the best in full, and puts an experiment first where it should pay. */
export const defaultPlanner: Plugin = { name: 'planner', planner: { rank } };
