import type { Choice, PlanningProblem, Plugin } from 'mapek/plugin';
import { enumerate } from './enumeration.js';
import { inOrderOfDecision } from './exploration.js';
import { shortlist } from './leads.js';
import { search } from './search.js';

/** A larger space is searched. */
const MAX_ENUMERATED = 20_000;

async function rank(problem: PlanningProblem): Promise<Choice[]> {
  const size = problem.grids.reduce((sum, grid) => sum + grid.size, 0);
  const leads = await (size <= MAX_ENUMERATED ? enumerate : search)(problem);
  return inOrderOfDecision(await shortlist(leads, problem), problem).slice(0, problem.top);
}

/** Looks quickly at many configurations, weighs the most promising, and tries a new one where that should pay. */
export const defaultPlanner: Plugin = { name: 'planner', planner: { rank } };
