import { configurationsOf, TimeSlice, type PlanningProblem } from 'mapek/plugin';
import { scoreConfiguration, type ScoredConfiguration } from './scoring.js';

/** Reading the clock costs as much as scoring a candidate, so it is read once for this many. */
const BATCH = 64;

export async function enumerate(problem: PlanningProblem): Promise<ScoredConfiguration[]> {
  const candidates: ScoredConfiguration[] = [];
  const slice = new TimeSlice();
  let count = 0;
  for (const grid of problem.grids) {
    for (const configuration of configurationsOf(grid)) {
      const scored = scoreConfiguration(configuration, problem);
      if (scored) candidates.push(scored);
      if (++count % BATCH === 0 && slice.isDue) await slice.yield();
    }
  }
  return candidates;
}
