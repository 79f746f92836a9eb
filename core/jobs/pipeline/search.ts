// Chooses an option for each stage: a search on the quick model, corrected by the task-level Monte Carlo.
import { TimeSlice } from '../../concurrency.js';
import { mean, sum } from '../../statistics.js';
import type { Utility } from '../plan/utility.js';
import type { MonteCarlo, PipelineDraws } from './monte-carlo.js';
import type { OptionIndices, StageEstimate, StageModel } from './stage-model.js';

export interface PipelineGoal {
  utility: Utility;
  deadline?: { withinS: number; probability: number };
  budget?: number;
  /** The time and budget that the pipeline has used so far. */
  elapsedS: number;
  spent: number;
}

/** `excess` is by how much the deadline and budget are missed, as shares of them. It counts before the loss. */
interface PlanScore {
  excess: number;
  loss: number;
}

export interface Solution extends PlanScore {
  choice: OptionIndices;
  draws: PipelineDraws;
  /** The least deadline and budget with which this choice would be feasible. */
  neededS: number;
  neededBudget: number;
}

const MAX_ROUNDS = 4;
/** Bounds one search, in evaluations times stages, so that a seed reproduces. */
const MAX_WORK = 60_000;
const STARTS = 3;
/** Money is a hard bound, and a deadline is not. */
const BUDGET_WEIGHT = 1000;
/** The exponent of cost in a utility that ignores it, so that steps off the critical path still save. */
const COST_TIE_BREAK = 0.01;
const NO_CONFIGURATION = { resource: '', parameters: {} };

const isBetter = (a: PlanScore, b: PlanScore): boolean =>
  a.excess === b.excess ? a.loss < b.loss - 1e-12 * Math.abs(b.loss) : a.excess < b.excess;

/** The least value that at least this share of the draws do not exceed. */
const orderStatistic = (values: Float64Array, p: number): number =>
  values.slice().sort()[Math.ceil(p * values.length) - 1]!;

/** Each round scales the quick model's times to agree with the Monte Carlo on the last choice, and searches again. */
export async function solve(
  model: StageModel,
  monteCarlo: MonteCarlo,
  goal: PipelineGoal,
  signal?: AbortSignal,
): Promise<Solution> {
  const tried = new Map<string, Solution>();
  const level = (timesS: Float64Array): number =>
    goal.deadline ? orderStatistic(timesS, goal.deadline.probability) : mean(timesS);
  let [correction, best]: [number, Solution?] = [1];
  while (tried.size < MAX_ROUNDS) {
    const choice = await new LocalSearch(model, goal, correction, signal).run(best?.choice);
    if (tried.has(choice.join())) break;
    const blocks = model.chosen(choice);
    const draws = await monteCarlo.run(
      blocks.map(({ option }) => option),
      signal,
    );
    const [neededS, neededBudget] = [goal.elapsedS + level(draws.timeS), budgetNeeded(goal, blocks)];
    const score = {
      excess: excessOf(goal, neededS, neededBudget),
      loss: expectedLoss(goal, blocks, draws.timeS, () => draws.cost, 1),
    };
    const solution = { ...score, choice, draws, neededS, neededBudget };
    tried.set(choice.join(), solution);
    if (!best || isBetter(solution, best)) best = solution;
    const next = level(draws.timeS) / level(model.timesS(choice)) || 1;
    if (Math.abs(next / correction - 1) < 1e-3 && !solution.excess) break;
    correction = next;
  }
  return best!;
}

const budgetNeeded = ({ spent }: PipelineGoal, blocks: StageEstimate[]): number =>
  blocks.reduce((total, { reserve }) => total + reserve, spent);

function excessOf({ deadline, budget }: PipelineGoal, neededS: number, neededBudget: number): number {
  const late = deadline ? Math.max(0, neededS / deadline.withinS - 1) : 0;
  return late + (budget ? BUDGET_WEIGHT * Math.max(0, neededBudget / budget - 1) : 0);
}

function lossAt({ utility, elapsedS, spent }: PipelineGoal, timeS: number, cost: number, energyKwh: number): number {
  // Free resources would otherwise all tie at a loss of 0.
  const outcome = {
    timeS: elapsedS + timeS,
    runtimeS: elapsedS + timeS,
    waitS: 0,
    cost: spent + cost || 1e-9,
    energyKwh,
  };
  const loss = utility.loss(outcome, NO_CONFIGURATION);
  return loss > 0 && !utility.satisfaction && !utility.needs?.includes('cost')
    ? loss * outcome.cost ** COST_TIE_BREAK
    : loss;
}

/** Soft targets are averaged over the draws. Any other utility is taken at the mean time and cost. */
function expectedLoss(
  goal: PipelineGoal,
  blocks: StageEstimate[],
  timesS: Float64Array,
  costs: () => Float64Array,
  correction: number,
): number {
  const energyKwh = sum(blocks.map((estimate) => estimate.energyKwh));
  if (!goal.utility.satisfaction)
    return lossAt(goal, correction * mean(timesS), sum(blocks.map(({ meanCost }) => meanCost)), energyKwh);
  return mean(costs().map((cost, d) => lossAt(goal, correction * timesS[d]!, cost, energyKwh)));
}

/** Starts from choices that put one price on every stage's time, and then changes one or two stages at a time. */
class LocalSearch {
  private work = 0;
  private readonly slice = new TimeSlice();

  constructor(
    private readonly model: StageModel,
    private readonly goal: PipelineGoal,
    private readonly correction: number,
    private readonly signal?: AbortSignal,
  ) {}

  async run(earlier: OptionIndices | undefined): Promise<OptionIndices> {
    const scored = (choice: OptionIndices): PlanScore & { choice: OptionIndices } => ({
      choice,
      ...this.score(choice),
    });
    const byScore = (a: PlanScore, b: PlanScore): number => a.excess - b.excess || a.loss - b.loss;
    const starts = this.pricedChoices().map(scored).sort(byScore).slice(0, STARTS);
    const descended = [];
    for (const start of earlier ? [scored(earlier), ...starts] : starts)
      descended.push(await this.descend(start, false));
    return (await this.descend(descended.sort(byScore)[0]!, true)).choice;
  }

  /** For prices of a second from nothing to infinite, the option of least cost plus time in each stage. */
  private pricedChoices(): OptionIndices[] {
    const { estimates } = this.model;
    const typical =
      sum(estimates.map(([first]) => first!.meanCost)) / sum(estimates.map(([first]) => first!.meanDurationS)) || 1;
    const prices = [0, ...Array.from({ length: 57 }, (_, i) => typical * 2 ** (i / 4 - 7)), typical * 1e9];
    const choices = prices.map((price) =>
      estimates.map((options) => {
        const values = options.map(({ meanCost, meanDurationS }) => meanCost + price * meanDurationS);
        return values.indexOf(Math.min(...values));
      }),
    );
    return [...new Map(choices.map((choice) => [choice.join(), choice])).values()];
  }

  private async descend(
    start: PlanScore & { choice: OptionIndices },
    withPairs: boolean,
  ): Promise<PlanScore & { choice: OptionIndices }> {
    let best = start;
    for (let from; from !== best;) {
      from = best;
      for (const moves of withPairs
        ? [this.singleMoves(from.choice), this.pairMoves(from)]
        : [this.singleMoves(from.choice)]) {
        for (const choice of best === from ? moves : []) {
          if (this.work > MAX_WORK) return best;
          const score = this.score(choice, best.excess === 0);
          if (isBetter(score, best)) best = { choice, ...score };
          if (this.slice.isDue) await this.slice.yield();
          this.signal?.throwIfAborted();
        }
      }
    }
    return best;
  }

  private *singleMoves(choice: OptionIndices): Generator<OptionIndices> {
    for (const [s, options] of this.model.estimates.entries())
      for (const option of options.keys()) if (option !== choice[s]) yield choice.with(s, option);
  }

  /** Saves in one stage and gains time in another, where that could lower the loss. The nearest exchanges come first. */
  private *pairMoves({ choice, loss, excess }: PlanScore & { choice: OptionIndices }): Generator<OptionIndices> {
    const { model, goal } = this;
    const now = model.chosen(choice);
    const [timeS, cost] = [this.correction * mean(model.timesS(choice)), sum(now.map(({ meanCost }) => meanCost))];
    const changes = model.estimates.flatMap((options, s) =>
      options.map((estimate, option) => ({
        s,
        option,
        cost: estimate.meanCost - now[s]!.meanCost,
        timeS: estimate.meanDurationS - now[s]!.meanDurationS,
      })),
    );
    const mayFilter = !excess && !goal.utility.satisfaction && !goal.utility.needs?.includes('energyKwh');
    const gains = changes.filter((change) => change.timeS < 0);
    const pairs = changes.flatMap((saving) =>
      (saving.cost < 0 ? gains : []).flatMap((gain) => {
        const leastLoss = (): number =>
          lossAt(goal, Math.max(0, timeS + gain.timeS), cost + saving.cost + gain.cost, 0);
        const isHopeless = gain.s === saving.s || (mayFilter && leastLoss() >= loss);
        return isHopeless ? [] : { saving, gain, distance: Math.abs(saving.timeS) - gain.timeS };
      }),
    );
    for (const { saving, gain } of pairs.sort((a, b) => a.distance - b.distance))
      yield choice.with(saving.s, saving.option).with(gain.s, gain.option);
  }

  /** With `onlyFeasible`, the excess of an infeasible choice is not measured. */
  private score(choice: OptionIndices, onlyFeasible = false): PlanScore {
    const { model, goal, correction } = this;
    this.work += choice.length;
    const [blocks, timesS] = [model.chosen(choice), model.timesS(choice)];
    let neededS = 0;
    if (goal.deadline) {
      const limitS = (goal.deadline.withinS - goal.elapsedS) / correction;
      let inTime = 0;
      for (let d = 0; d < timesS.length; d++) if (timesS[d]! <= limitS) inTime++;
      if (inTime < goal.deadline.probability * timesS.length)
        neededS = onlyFeasible
          ? Infinity
          : goal.elapsedS + correction * orderStatistic(timesS, goal.deadline.probability);
    }
    const excess = excessOf(goal, neededS, budgetNeeded(goal, blocks));
    return {
      excess,
      loss:
        excess && onlyFeasible ? Infinity : expectedLoss(goal, blocks, timesS, () => model.costs(choice), correction),
    };
  }
}
