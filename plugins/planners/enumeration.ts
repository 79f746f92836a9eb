import { configurationsOf, TimeSlice, type PlanningProblem } from 'mapek/plugin';
import { leadOf, type Lead } from './leads.js';

/** Reading the clock costs as much as a candidate, so it is read only this often. */
const BATCH = 64;

export async function enumerate(problem: PlanningProblem): Promise<Lead[]> {
  const leads: Lead[] = [];
  const slice = new TimeSlice();
  let count = 0;
  for (const grid of problem.grids) {
    for (const configuration of configurationsOf(grid)) {
      const lead = leadOf(configuration, problem);
      if (lead) leads.push(lead);
      if (++count % BATCH === 0 && slice.isDue) await slice.yield();
    }
  }
  return leads;
}
