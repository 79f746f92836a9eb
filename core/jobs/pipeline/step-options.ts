// A step's options, from the job loop's own monitors, analyzers and model.
import type { Job } from '../../../descriptors/index.js';
import { logNormal, normalQuantile } from '../../distributions.js';
import type { Configuration } from '../../knowledge/configuration.js';
import type { Inputs } from '../../knowledge/order.js';
import { coresOf, sizeOf, type CostUnit } from '../cost.js';
import type { Decision, SchedulingCycle } from '../cycle.js';
import type { JobView } from '../execute/job-view.js';
import type { Estimate } from '../learn/model.js';
import { tunableNames } from '../plan/explanation.js';
import type { Candidate } from '../plan/plan.js';
import type { Utility } from '../plan/utility.js';
import { slotsOf, tabulated, type StageOption } from './stage.js';

export interface StepOption extends StageOption {
  candidate: Candidate;
}

export interface StepOptions {
  options: StepOption[];
  /** A task's runtime as a share of the largest task's, by its input's bytes. */
  scaleOf(bytes: number): number;
  /** The option of jobs that have been submitted, and how much of its runtime each has left. */
  inProgress(jobs: readonly JobView[], nowS: number): { option: StageOption; scales: number[] };
  tunable: string[];
  costUnit: CostUnit;
}

export interface StepRequest {
  job: Job;
  owner: string;
  utility: Utility;
  tasks: number;
  largest: { inputs: Inputs; bytes: number };
  smallest: { inputs: Inputs; bytes: number };
  /** How sure each task must be to stay within its share of the budget, if there is one. */
  budgetProbability?: number;
  jobsPerOwner?: number;
  isToRun?: boolean;
  signal?: AbortSignal;
}

const CANDIDATES = 200;
const MAX_OPTIONS = 24;
/** A search favours the estimates that err low, so each is raised by this many standard deviations of the model's error. */
const SELECTION_BIAS = 0.6;
/** Inputs that differ by less than this factor count as equal. */
const SAME_SIZE = 1.05;

export async function stepOptions(cycle: SchedulingCycle, request: StepRequest, nowS: number): Promise<StepOptions> {
  const { owner, largest, smallest, utility, signal, isToRun } = request;
  const { needs = [] } = utility;
  // The ranking only shortlists. One expected run keeps experiments out of it.
  const weights = { time: 1, cost: Number(needs.includes('cost')), energy: Number(needs.includes('energyKwh')) };
  const job = { ...request.job, utility: weights, expectedRuns: 1 };
  const decision = await cycle.decide({
    job,
    owner,
    inputs: largest.inputs,
    top: CANDIDATES,
    simulatedNowS: nowS,
    signal,
    isToRun,
  });
  const candidates = [...new Set([...decision.ranked, ...decision.frontier()])];
  const options = paretoOptimal(candidates, decision, request).map(({ candidate, estimate }) => ({
    ...optionFor(candidate.configuration, estimate, decision, request),
    candidate,
  }));

  const [best, tunable] = [decision.ranked[0]!, tunableNames(decision.grids)];
  let exponent = 0;
  if (largest.bytes + 1 > SAME_SIZE * (smallest.bytes + 1)) {
    const small = await cycle.predict(job, owner, tunedPart(best.configuration, tunable), smallest.inputs);
    exponent = Math.max(
      0,
      Math.log(small.runtimeS.p50 / best.runtimeS.p50) / Math.log((smallest.bytes + 1) / (largest.bytes + 1)) || 0,
    );
  }
  return {
    options,
    tunable,
    costUnit: decision.evaluator.resourceOf(best.configuration).costUnit,
    scaleOf: (bytes) => ((bytes + 1) / (largest.bytes + 1)) ** exponent,
    inProgress(jobs, atS) {
      const remaining = jobs.map((view) => remainingRuntime(view, best, atS));
      const medians = remaining.map(({ quantile }) => quantile(0.5));
      const longest = medians.indexOf(medians.reduce((a, b) => Math.max(a, b)));
      const { configuration = best.configuration, startedAtS } = jobs[longest]!;
      const known = decision.evaluator.resources.has(configuration.resource) ? configuration : best.configuration;
      const option = optionFor(known, { runtimeS: remaining[longest]!, runs: 0 }, decision, request);
      return {
        option: { ...option, notBeforeS: 0, waitS: startedAtS === undefined ? option.waitS : 0 },
        scales: medians.map((median) => median / medians[longest]! || 0),
      };
    },
  };
}

/** The resource and the parameters that were chosen, without those that are fixed or measured. */
export const tunedPart = ({ resource, parameters }: Configuration, tunable: readonly string[]): Configuration => ({
  resource,
  parameters: Object.fromEntries(Object.entries(parameters).filter(([name]) => tunable.includes(name))),
});

type RuntimeEstimate = Pick<Estimate, 'runs' | 'failure' | 'learnable'> & {
  runtimeS: Pick<Estimate['runtimeS'], 'quantile'>;
};

function optionFor(
  configuration: Configuration,
  estimate: RuntimeEstimate,
  decision: Decision,
  request: StepRequest,
): StageOption {
  const [resource, size] = [decision.evaluator.resourceOf(configuration), sizeOf(configuration)];
  const [outcomes, waitS] = [resource.outcomes(size), resource.waitInterval(size).p50];
  const { pool } = resource.state.capacity;
  const { budgetProbability } = request;
  const [runtimeAt, commonVariance] = [tabulated(estimate.runtimeS), Math.min(1, estimate.learnable ?? 0)];
  // A pool's wait is for the jobs that hold it now, and passes once. A site's queue delays every task.
  const poolWaitS = pool ? Math.max(0, waitS - resource.state.overhead.freeWaitS) : 0;
  const neededS =
    budgetProbability && estimate.runs ? resource.partS(estimate.runtimeS.quantile(budgetProbability)) : 0;
  return {
    runtimeAt: (z) => runtimeAt(z + SELECTION_BIAS * Math.sqrt(commonVariance)),
    commonVariance,
    failure: estimate.failure ?? 0,
    outcomeOf(runtimeS) {
      const outcome = outcomes(runtimeS);
      outcome.timeS -= waitS;
      outcome.cost ||= 0;
      return outcome;
    },
    waitS: waitS - poolWaitS,
    notBeforeS: poolWaitS,
    pool: pool ?? configuration.resource,
    share: shareOf(configuration, decision, request),
    reserve: neededS && resource.worstCase(size, Math.ceil(neededS)),
  };
}

/** The largest share that one task takes of the cores, a pool's memory, or the owner's slots. */
function shareOf(
  configuration: Configuration,
  { evaluator }: Decision,
  { jobsPerOwner = Infinity }: StepRequest,
): number {
  const [resource, size] = [evaluator.resourceOf(configuration), sizeOf(configuration)];
  const { pool, totalVcpus = Infinity, memoryGib = Infinity } = resource.state.capacity;
  const perPart = Math.max(coresOf(size) / totalVcpus, pool ? (size.memoryGib ?? 0) / memoryGib : 0);
  return Math.min(1, Math.max(resource.parallelParts(size) * perPart, 1 / jobsPerOwner));
}

/** The candidates that no other beats on all of time, cost, capacity and energy, fastest first and thinned evenly. */
function paretoOptimal(
  candidates: Candidate[],
  decision: Decision,
  request: StepRequest,
): { candidate: Candidate; estimate: Estimate }[] {
  const points = candidates.map((candidate) => {
    const { configuration, timeS, cost, energyKwh, failure } = candidate;
    const share = shareOf(configuration, decision, request);
    const waves = Math.ceil(request.tasks / Math.min(request.tasks, slotsOf({ share })));
    const energy = request.utility.needs?.includes('energyKwh') ? energyKwh!.p50 : 0;
    const meanCost = cost ? 0.185 * (cost.p05 + cost.p95) + 0.63 * cost.p50 : 0;
    const figures = [waves * timeS.p95, waves * timeS.p50, meanCost, share * timeS.p50, energy];
    return { candidate, figures: figures.map((figure) => figure / (1 - Math.min(failure, 0.99))) };
  });
  const front: typeof points = [];
  for (const point of points.sort((a, b) => a.figures[0]! - b.figures[0]! || a.figures[2]! - b.figures[2]!))
    if (!front.some(({ figures }) => figures.every((figure, i) => figure <= point.figures[i]! * (1 + 1e-9))))
      front.push(point);
  const cheapest = front.reduce((a, b) => (b.figures[2]! < a.figures[2]! ? b : a));
  const stride = Math.ceil(front.length / MAX_OPTIONS);
  return front
    .filter((point, i) => i % stride === 0 || point === cheapest)
    .map(({ candidate }) => ({ candidate, estimate: decision.predict(candidate.configuration) }));
}

/** The job's own estimate, given that it has not ended yet. */
function remainingRuntime(
  { estimate, attempts }: JobView,
  fallback: Candidate,
  nowS: number,
): { quantile: (p: number) => number } {
  const { p50, p95 } = (estimate ?? fallback).runtimeS;
  const runtimeS = logNormal(p50, Math.log(p95 / p50) / normalQuantile(0.95) || 0);
  const last = attempts.at(-1);
  const elapsedS = last?.end ? 0 : Math.max(0, nowS - (last?.startedAtS ?? nowS));
  const passed = Math.min(runtimeS.cdf(elapsedS), 0.999);
  // A job that has outrun its estimate is taken to need a tenth as long again.
  return {
    quantile: (p) =>
      Math.max(runtimeS.quantile(passed + p * (1 - passed)) - elapsedS, passed < 0.999 ? 0 : elapsedS / 10),
  };
}
