// Pipelines whose steps behave as in the Scout grids, run through the controller in simulated time. They are compared with
// the exact optimum, and with dividing the deadline among the steps. PIPELINES and SEED choose the pipelines.
import { createController, InfeasibleError } from 'mapek';
import { seededRandom } from 'mapek/plugin';
import { fakeBackend, SimulatedClock } from 'mapek/testing';
import { hasData } from '../support/data.js';
import { report } from './measure.js';
import { grouped, mean, runsIn } from './model/grids.js';

const { PIPELINES = 100, SEED = 'held out' } = process.env;
const retry = { onFailure: true };
const sum = (values) => values.reduce((a, b) => a + b, 0);

const shuffled = (items, random) =>
  items
    .map((item) => [random(), item])
    .sort(([a], [b]) => a - b)
    .map(([, item]) => item);

function endsOf(steps, durations) {
  const ends = [];
  for (const [i, seconds] of durations.entries())
    ends.push(seconds + Math.max(0, ...steps[i].parents.map((p) => ends[p])));
  return ends;
}
const makespan = (steps, durations) => Math.max(...endsOf(steps, durations));

/** Four to eight workloads, each after one or two earlier ones. The deadline lies between the fastest and the cheapest way. */
function randomPipeline(workloads, random) {
  const steps = shuffled(workloads, random)
    .slice(0, 4 + Math.floor(5 * random()))
    .map((runs, i) => {
      const parents = shuffled([...Array(i).keys()].slice(-3), random).slice(0, random() < 0.4 ? 2 : 1);
      const done = runs.filter(({ isDone }) => isDone).sort((a, b) => a.runtimeS - b.runtimeS);
      const front = done.filter((run, k) => done.slice(0, k).every(({ cost }) => cost > run.cost));
      const { application, resources } = runs[0].record.job;
      const job = {
        application: { ...application, command: [`${i}`], launch: 'mpi' },
        resources: resources.map((resource) => ({ ...resource, backend: 'fake' })),
      };
      return { runs, parents, front, job };
    });
  const [fastest, cheapest] = [0, -1].map((end) =>
    makespan(
      steps,
      steps.map(({ front }) => front.at(end).runtimeS),
    ),
  );
  return { steps, deadline: fastest + (0.2 + 0.7 * random()) * (cheapest - fastest) };
}

/** Branch and bound over the steps' Pareto fronts. */
function leastCost({ steps, deadline }) {
  let best = Infinity;
  const visit = (chosen) => {
    const rest = steps.slice(chosen.length);
    const cost = sum([...chosen, ...rest.map(({ front }) => front.at(-1))].map((run) => run.cost));
    const timeS = makespan(
      steps,
      [...chosen, ...rest.map(({ front }) => front[0])].map((run) => run.runtimeS),
    );
    if (cost >= best || timeS > deadline) return;
    if (!rest.length) best = cost;
    else for (const run of rest[0].front.toReversed()) visit([...chosen, run]);
  };
  visit([]);
  return best;
}

/** Gives `work` a controller that knows `history`, and a function that runs a job or a pipeline to its end. */
async function simulated(steps, history, work) {
  const clock = new SimulatedClock();
  const script = ({ parts, resource, nodes }) => {
    const isIt = ({ record: { configuration } }) =>
      configuration.resource === resource.name && configuration.parameters.nodes === nodes;
    const { runtimeS, isDone } = steps[parts[0].command[0]].runs.find(isIt);
    return { runtimeS, status: isDone ? 'succeeded' : 'failed' };
  };
  const backend = fakeBackend({ clock, script, pollS: 1 });
  const plugins = [{ name: 'scout', backends: [backend] }];
  const controller = await createController({
    knowledge: ':memory:',
    clock,
    timer: false,
    learntLimits: false,
    plugins,
  });
  await controller.record(history.map(({ record }) => record));
  const run = async (descriptor) => {
    const { id } = await controller.submit(descriptor);
    for (let nextAtS; (nextAtS = (await controller.tick()).nextAtS);) {
      const ends = [...backend.held]
        .map((token) => backend.attempts.get(token))
        .map((it) => it.startedAtS + it.scripts[0].runtimeS);
      clock.timeS = Math.max(nextAtS, ends.length ? Math.min(...ends) + 0.001 : 0);
    }
    const { status, cost, submittedAtS, endedAtS, plan } = await controller.job(id);
    return { cost, timeS: status === 'succeeded' ? endedAtS - submittedAtS : Infinity, stated: plan?.withinDeadline };
  };
  return work(controller, run).finally(() => controller.close());
}

const unlessInfeasible = (error) => {
  if (!(error instanceof InfeasibleError)) throw error;
};

function asPipeline({ steps, deadline }, history) {
  const entries = steps.map(({ job, parents }, i) => [`s${i}`, { ...job, after: parents.map((p) => `s${p}`) }]);
  return simulated(steps, history, (_, run) =>
    run({ steps: Object.fromEntries(entries), utility: 'cost', deadline, retry }).catch(unlessInfeasible),
  );
}

/** Each step gets its predicted runtime's share of the longest path through it, and runs fastest if that is too little. */
function divided({ steps, deadline }, history) {
  return simulated(steps, history, async (controller, run) => {
    const jobs = steps.map(({ job }) => ({ ...job, retry, expectedRuns: 1 }));
    const runtimes = [];
    for (const job of jobs) runtimes.push((await controller.plan(job, { top: 1 })).best.runtimeS.p50);
    const results = [];
    for (const [i, job] of jobs.entries()) {
      const longestS = makespan(steps, runtimes.with(i, runtimes[i] + 1e7)) - 1e7;
      const own = { ...job, utility: 'cost', deadline: (deadline * runtimes[i]) / longestS };
      results.push((await run(own).catch(unlessInfeasible)) ?? (await run({ ...job, utility: 'time' })));
    }
    return {
      cost: sum(results.map(({ cost }) => cost)),
      timeS: makespan(
        steps,
        results.map(({ timeS }) => timeS),
      ),
    };
  });
}

if (hasData('the pipelines on the Scout grids')) {
  const workloads = grouped(runsIn('scout'), ({ record }) => record.job);
  for (const [title, known] of [
    ['Full history', Infinity],
    ['Ten runs a step', 10],
  ]) {
    const trials = [];
    for (let i = 0; i < PIPELINES; i++) {
      const random = seededRandom(SEED, i);
      const pipeline = randomPipeline(workloads, random);
      const history = pipeline.steps.flatMap(({ runs }) => shuffled(runs, random).slice(0, known));
      const whole = await asPipeline(pipeline, history);
      if (whole)
        trials.push({ ...pipeline, least: leastCost(pipeline), whole, divided: await divided(pipeline, history) });
    }
    const percent = (what, of, target) => report(`${title}: ${what}`, 100 * mean(trials.map(of)), '%', target);
    report(`${title}: accepted, of ${PIPELINES}`, trials.length, 'pipelines');
    percent('stated chance of meeting the deadline', ({ whole }) => whole.stated);
    for (const way of ['whole', 'divided']) {
      percent(`${way}, in time`, (trial) => Number(trial[way].timeS <= trial.deadline), way === 'whole' ? '90%' : '');
      percent(
        `${way}, cost above the optimum`,
        (trial) => trial[way].cost / trial.least - 1,
        way === 'whole' && known > 10 ? '5%' : '',
      );
    }
  }
}
