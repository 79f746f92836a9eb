import { Breather, configurationsOf, type PlanningProblem } from '../../core/index.js';
import { leadOf, type Lead } from './leads.js';

/** Reading the clock costs as much as a candidate, so it is read only this often. */
const BATCH = 64;

export async function enumerate(problem: PlanningProblem): Promise<Lead[]> {
  const leads: Lead[] = [];
  const breather = new Breather();
  let count = 0;
  for (const grid of problem.grids) {
    for (const configuration of configurationsOf(grid)) {
      const lead = leadOf(configuration, problem);
      if (lead) leads.push(lead);
      if (++count % BATCH === 0 && breather.isDue) await breather.breathe();
    }
  }
  return leads;
}
