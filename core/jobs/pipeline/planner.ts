// Plans a pipeline's unfinished steps together.
import { InputError, problemsInStep, stepJob, type Pipeline } from '../../../descriptors/index.js';
import type { Clock } from '../../clock.js';
import { intervalOfSorted, type Interval } from '../../distributions.js';
import { formatDuration, formatNumber, formatProbability, roundUpSignificant } from '../../format.js';
import { hasEnded, type JobState } from '../../knowledge/job-state.js';
import type { JobStore } from '../../knowledge/job-store.js';
import { seededRandom } from '../../random.js';
import { mean } from '../../statistics.js';
import { describeWouldDo, InfeasibleError } from '../analyze/rejections.js';
import type { SchedulingCycle } from '../cycle.js';
import type { JobView } from '../execute/job-view.js';
import { boundsOf } from '../plan/evaluator.js';
import type { PlanPhase } from '../plan/plan-phase.js';
import type { RunOutcome } from '../plan/utility.js';
import { PipelineGraph, waitsForOwnSample, type GraphSource, type StepNode, type Task } from './graph.js';
import { InputForecast } from './input-forecast.js';
import { MonteCarlo, type PipelineDraws } from './monte-carlo.js';
import type { PipelinePlan, StepPlan } from './results.js';
import { solve, type PipelineGoal, type Solution } from './search.js';
import type { Stage, TaskNode } from './stage.js';
import { StageModel } from './stage-model.js';
import { stepOptions, type StepOptions, type StepRequest } from './step-options.js';

export interface PipelinePlannerDeps {
  cycle: SchedulingCycle;
  planPhase: PlanPhase;
  store: JobStore;
  clock: Clock;
  seed: number;
  jobsPerOwner?: number;
}

export interface PipelinePlanRequest extends Partial<Pick<PipelineGoal, 'elapsedS' | 'spent'>> {
  source: GraphSource;
  owner: string;
  /** The tasks' jobs so far, by id. */
  jobs?: ReadonlyMap<string, JobView>;
  /** Whether the plan will be run, and so may use only resources with a backend. */
  isToRun?: boolean;
  /** An accepted pipeline runs even if it will be late. */
  isAccepted?: boolean;
  draws?: number;
  signal?: AbortSignal;
}

export interface PlannedPipeline {
  plan: PipelinePlan;
  draws: PipelineDraws;
  /** For each step, the budget that its unstarted tasks need: in all, and by key. A guess needs none. */
  budgetNeeds: Map<string, { total: number; ofTask: Map<string, number> }>;
}

/** The tasks of a step that have no job yet, or those whose jobs are live. */
interface TaskStage extends Stage {
  step: StepNode;
  tasks: Task[];
  /** Missing for live jobs. */
  available?: StepOptions;
}

const PAST_JOBS = 30;
const DRAWS = { min: 100, max: 2000, timesTasks: 200_000 };
/** A pipeline that may miss its deadline still runs if a step has fewer runs than this, and the chance is this good. */
const BEST_EFFORT = { maxRuns: 10, minChance: 0.1 };

export async function planPipeline(request: PipelinePlanRequest, deps: PipelinePlannerDeps): Promise<PlannedPipeline> {
  const { source, jobs, elapsedS = 0, spent = 0, signal } = request;
  const { pipeline } = source;
  const { deadline, budget } = boundsOf(pipeline);
  const goal = { utility: deps.planPhase.utility(pipeline), deadline, budget: budget?.cost, elapsedS, spent };
  const forecast = new InputForecast(await pastJobs(pipeline, deps.store));
  const graph = new PipelineGraph(source, jobs, (step, growing) => forecast.samples(step, growing));
  const stages = await stagesOf(graph, forecast, goal, request, deps);
  const nodes = taskNodes(graph, stages);

  const { draws = Math.round(Math.min(DRAWS.max, Math.max(DRAWS.min, DRAWS.timesTasks / nodes.length))) } = request;
  const random = seededRandom(deps.seed, 'pipeline');
  const model = new StageModel(stages, random);
  const solution = await solve(model, new MonteCarlo(nodes, stages.length, draws, random), goal, signal);
  const plan = describe(solution, stages, goal, (task) => forecast.bytes(task, graph));
  plan.warnings.push(
    ...[...forecast.guessed].map(
      (name) => `The size of the outputs of "${name}" is a guess: no job of its application is stored.`,
    ),
  );
  if (!request.isAccepted) checkBounds(plan, solution, goal);

  const budgetNeeds: PlannedPipeline['budgetNeeds'] = new Map();
  for (const [s, { step, tasks, scales, available }] of stages.entries()) {
    const total = model.chosen(solution.choice)[s]!.reserve;
    const perScale = total / (tasks.length * mean(scales));
    if (available)
      budgetNeeds.set(step.name, { total, ofTask: new Map(tasks.map(({ key }, i) => [key, perScale * scales[i]!])) });
  }
  return { plan, draws: solution.draws, budgetNeeds };
}

async function pastJobs({ steps }: Pipeline, store: JobStore): Promise<Map<string, JobState[]>> {
  const past = new Map<string, JobState[]>();
  for (const [name, { application }] of Object.entries(steps))
    if (application.outputs ?? application.split?.merge)
      past.set(name, await store.list({ application: application.name, status: 'succeeded', limit: PAST_JOBS }));
  return past;
}

async function stagesOf(
  graph: PipelineGraph,
  forecast: InputForecast,
  goal: PipelineGoal,
  request: PipelinePlanRequest,
  deps: PipelinePlannerDeps,
): Promise<TaskStage[]> {
  const { pipeline } = graph;
  const { budget } = boundsOf(pipeline);
  const isOpen = ({ job, problem }: Task): boolean => (job ? !hasEnded(job.status) : !problem);
  // Any one job that exceeds its share of the budget fails the pipeline.
  const budgetProbability = budget && 1 - (1 - budget.probability) / graph.tasks.filter(isOpen).length;
  const needs = [...(goal.utility.needs ?? []), ...(budget ? ['cost' as const] : [])];
  const stages: TaskStage[] = [];
  const units = new Map<string, string>();
  for (const step of graph.steps.values()) {
    try {
      if (step.error && !request.isAccepted) throw step.error;
      const open = [...step.tasks.values()].filter(isOpen);
      if (!open.length) continue;
      const [live, tasks] = [open.filter(({ job }) => job), open.filter(({ job }) => !job)];
      const bytesOf = (task: Task): number => forecast.bytes(task, graph);
      const bySize = (tasks.length ? tasks : live).toSorted((a, b) => bytesOf(a) - bytesOf(b));
      const sized = (task: Task): StepRequest['largest'] => ({
        inputs: forecast.inputs(task, graph),
        bytes: bytesOf(task),
      });
      const terms = {
        owner: request.owner,
        signal: request.signal,
        isToRun: request.isToRun,
        utility: { ...goal.utility, needs },
        budgetProbability,
        jobsPerOwner: deps.jobsPerOwner,
      };
      const sizes = { tasks: open.length, largest: sized(bySize.at(-1)!), smallest: sized(bySize[0]!) };
      const nowS = deps.clock.nowS();
      const available = await stepOptions(deps.cycle, { job: stepJob(pipeline, step.name), ...terms, ...sizes }, nowS);
      units.set(available.costUnit, step.name);

      const parents = stages.flatMap((stage, s) => (step.parents.includes(stage.step) ? s : []));
      if (live.length) {
        const { option, scales } = available.inProgress(
          live.map(({ job }) => job!),
          nowS,
        );
        stages.push({ step, tasks: live, options: [option], scales, parents: [] });
      }
      const scales = tasks.map((task) => available.scaleOf(bytesOf(task)));
      if (tasks.length) stages.push({ step, tasks, options: available.options, scales, parents, available });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      const problems = problemsInStep(pipeline, step.name, error.problems).map(({ path, message }) => ({
        path,
        message: path![0] === 'steps' ? message : `for the step "${step.name}", ${message}`,
      }));
      throw error instanceof InfeasibleError ? new InfeasibleError(error.rejected, problems) : new InputError(problems);
    }
  }
  if (units.size > 1) {
    const message = `its resources need a pricePerHour, which may be 0, as those of "${units.get('price')}" have one`;
    throw new InputError({ path: ['steps', units.get('core-hours')!], message });
  }
  return stages;
}

/** A node for each task, and one for the end of each step, which keeps the links of a gather linear in number. */
function taskNodes(graph: PipelineGraph, stages: readonly TaskStage[]): TaskNode[] {
  const nodes: TaskNode[] = [];
  const indices = new Map<Task | StepNode, number>();
  for (const step of graph.steps.values()) {
    const own: number[] = [];
    for (const [stage, { tasks, scales }] of [...stages.entries()].filter(([, other]) => other.step === step)) {
      for (const [i, task] of tasks.entries()) {
        const parents = step.parents.flatMap(
          (parent) => indices.get(waitsForOwnSample(step, parent) ? parent.tasks.get(task.sample!)! : parent) ?? [],
        );
        indices.set(task, nodes.length);
        own.push(nodes.push({ stage, scale: scales[i]!, parents }) - 1);
      }
    }
    if (own.length) indices.set(step, nodes.push({ scale: 0, parents: own }) - 1);
  }
  return nodes;
}

const intervalOfDraws = (values: Float64Array, offset = 0): Interval =>
  intervalOfSorted(values.map((value) => offset + value).sort());

function describe(
  { choice, draws }: Solution,
  stages: readonly TaskStage[],
  goal: PipelineGoal,
  bytesOf: (task: Task) => number,
): PipelinePlan {
  const { utility, deadline, budget, elapsedS, spent } = goal;
  const endsS = draws.stages.map(({ endS }) => mean(endS));
  const latest = (among: number[]): number | undefined => among.toSorted((a, b) => endsS[b]! - endsS[a]!)[0];
  const critical = new Set<number>();
  for (let s = latest([...stages.keys()]); s !== undefined; s = latest(stages[s]!.parents)) critical.add(s);

  const steps = stages.flatMap(({ step, tasks, available }, s): StepPlan[] => {
    if (!available) return [];
    const { configuration, runtimeS, runs, guess } = available.options[choice[s]!]!.candidate;
    const { readyS, endS, cost } = draws.stages[s]!;
    return [
      {
        ...{ name: step.name, needs: step.parents.map(({ name }) => name), jobs: tasks.length },
        ...{ configuration, tunable: available.tunable, runtimeS, runs, guess },
        inputBytes: tasks.reduce((most, task) => Math.max(most, bytesOf(task)), 0),
        timeS: intervalOfDraws(endS.map((seconds, d) => seconds - readyS[d]!)),
        endS: intervalOfDraws(endS, elapsedS),
        cost: intervalOfDraws(cost),
        critical: critical.has(s),
      },
    ];
  });
  const share = (values: Float64Array, limit: number): number =>
    values.filter((value) => value <= limit).length / values.length;
  const outcome = (d: number): RunOutcome => ({
    timeS: elapsedS + draws.timeS[d]!,
    cost: spent + draws.cost[d]!,
    runtimeS: 0,
    waitS: 0,
    energyKwh: 0,
  });
  const guesses = steps.filter(({ guess }) => guess).map(({ name }) => `"${name}"`);
  return {
    timeS: intervalOfDraws(draws.timeS, elapsedS),
    cost: intervalOfDraws(draws.cost, spent),
    withinDeadline: deadline && !guesses.length ? share(draws.timeS, deadline.withinS - elapsedS) : undefined,
    withinBudget: budget && share(draws.cost, budget - spent),
    utility: utility.satisfaction && mean(draws.timeS.map((_, d) => utility.satisfaction!(outcome(d)))),
    steps,
    goal: utility.name,
    costUnit: stages.find(({ available }) => available)?.available!.costUnit ?? 'core-hours',
    warnings: guesses.length
      ? [
          `With no successful runs of ${guesses.join(', ')} to go by, the figures are guesses${deadline ? ', and the deadline could not be checked' : ''}.`,
        ]
      : [],
  };
}

/** Throws an `InfeasibleError` if the budget or the deadline cannot be kept, unless too few runs are known to tell. */
function checkBounds(
  plan: PipelinePlan,
  { neededS, neededBudget }: Solution,
  { deadline, budget }: PipelineGoal,
): void {
  if (budget && neededBudget > budget) {
    const wouldDo = { budget: roundUpSignificant(neededBudget) };
    const message = `no plan is sure enough to stay within ${formatNumber(budget)}${describeWouldDo(wouldDo)}`;
    throw new InfeasibleError([], [{ path: ['budget'], message }], wouldDo);
  }
  if (!deadline || neededS <= deadline.withinS || plan.steps.some(({ guess }) => guess)) return;
  const chance = plan.withinDeadline!;
  if (chance >= BEST_EFFORT.minChance && plan.steps.some(({ runs }) => runs < BEST_EFFORT.maxRuns))
    return void plan.warnings.push(
      `Too few runs are known to promise the deadline; its chance is ${formatProbability(chance)}.`,
    );
  const wouldDo = { deadline: Math.ceil(roundUpSignificant(neededS)) };
  const sure = `${formatProbability(deadline.probability)} sure to end within ${formatDuration(deadline.withinS)}`;
  const message = `no plan${budget ? ' within the budget' : ''} is ${sure}${describeWouldDo(wouldDo)}`;
  throw new InfeasibleError([], [{ path: ['deadline'], message }], wouldDo);
}
