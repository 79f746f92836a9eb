import { TimeSlice, type Choice, type PlanningProblem, type Plugin } from 'mapek/plugin';
import { riskyExperiment } from './deadline-risk.js';
import { enumerate } from './enumeration.js';
import { bestExperiment } from './exploration.js';
import { shortlist } from './scoring.js';
import { Search } from './search.js';
import { hasTrustRegion, trustRegion } from './trust-region.js';

/** A larger space is searched. */
const MAX_ENUMERATED = 20_000;

async function rank(problem: PlanningProblem): Promise<Choice[]> {
  const size = problem.grids.reduce((sum, grid) => sum + grid.size, 0);
  const search = size > MAX_ENUMERATED ? new Search(problem) : undefined;
  const candidates = await (search?.run() ?? enumerate(problem));
  const choices = await shortlist(candidates, problem);
  const [safest] = choices;
  if (!safest || !problem.experiments || problem.expectedRuns <= 1) return choices.slice(0, problem.top);

  const slice = new TimeSlice();
  const centre = safest.configuration;
  const near = hasTrustRegion(problem.grids)
    ? await shortlist(trustRegion((await search?.sweep(centre)) ?? candidates, centre, problem.grids), problem)
    : choices;
  if (slice.isDue) await slice.yield();
  const experiment = riskyExperiment(candidates, safest, problem) ?? bestExperiment(near, safest, problem);
  if (!experiment) return choices.slice(0, problem.top);
  const others = choices.filter(({ configuration }) => configuration !== experiment.configuration);
  return [experiment, ...others].slice(0, problem.top);
}

/** Scores many configurations roughly, evaluates the best in full, and puts an experiment first where it should pay. */
export const defaultPlanner: Plugin = { name: 'planner', planner: { rank } };
