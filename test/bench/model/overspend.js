// Lets the planner choose until a job has succeeded 20 times, and answers each choice with its measured outcome.
// Usage: MAPEK_DATA=FOLDER node overspend.js cost|balanced|time|deadline cold|warm SET...
import { InfeasibleError } from 'mapek';
import { grouped, knowing, mean, runsIn } from './grids.js';

const JOBS = 20;
const [goal, start, ...sets] = process.argv.slice(2);
const utility = goal === 'deadline' ? 'cost' : goal;
const lossOf = ({ cost, runtimeS }) => ({ cost, time: runtimeS, balanced: Math.sqrt(cost * runtimeS) })[utility];

/** The runs that were chosen, until enough succeeded or the planner refused the job. */
async function chosenFrom(grid, deadline, controller) {
  const chosen = [];
  for (let left = JOBS; left > 0; left -= Number(chosen.at(-1).isDone)) {
    const plan = await controller
      .plan({ ...grid[0].record.job, utility, deadline, expectedRuns: left })
      .catch((error) => (error instanceof InfeasibleError ? undefined : Promise.reject(error)));
    if (!plan) break;
    const { resource, parameters } = plan.best.configuration;
    const isIt = ({ record: { configuration } }) =>
      configuration.resource === resource &&
      Object.keys(configuration.parameters).every((name) => configuration.parameters[name] === parameters[name]);
    chosen.push(grid.find(isIt));
    await controller.record([chosen.at(-1).record]);
  }
  return chosen;
}

const percent = (shares) => `${(100 * mean(shares)).toFixed(0)}%`;

for (const set of sets) {
  const runs = runsIn(set);
  const [overspends, inTime, refusals] = [[], [], []];
  for (const grid of grouped(runs, ({ record }) => record.job)) {
    const done = grid.filter(({ isDone }) => isDone).sort((a, b) => a.runtimeS - b.runtimeS);
    // A fifth more than the fastest quarter of the configurations need.
    const deadline = goal === 'deadline' ? 1.2 * done[done.length >> 2].runtimeS : undefined;
    const meets = (run) => run.isDone && !(run.runtimeS > deadline);
    const others = start === 'warm' ? runs.filter(({ application }) => application !== grid[0].application) : [];
    const chosen = await knowing(others, (controller) => chosenFrom(grid, deadline, controller));
    const finished = chosen.filter(({ isDone }) => isDone).length;
    refusals.push(Number(finished < JOBS));
    inTime.push(...chosen.map((run) => Number(meets(run))));
    const spent = mean(chosen.map(lossOf)) * chosen.length;
    if (finished === JOBS) overspends.push(spent / JOBS / Math.min(...done.filter(meets).map(lossOf)) - 1);
  }
  const kept =
    goal === 'deadline' ? `; ${percent(inTime)} of runs in time; ${percent(refusals)} of workloads refused` : '';
  console.log(`${set}, ${goal}, ${start}: ${percent(overspends)} overspend${kept}`);
}
