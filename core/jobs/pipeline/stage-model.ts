// A quick model of a pipeline, for the search: each stage is one unit, which starts when its parents have ended.
import type { Random } from '../../random.js';
import { mean } from '../../statistics.js';
import { normalScore, shuffled, slotsOf, strata, triesFor, type Stage, type StageOption } from './stage.js';

const DRAWS = 256;

/** A stage's duration and cost under one option. The arrays have a value for each draw. */
export interface StageEstimate {
  option: StageOption;
  durationS: Float64Array;
  cost: Float64Array;
  /** How long its tasks would fill the whole pool. */
  workS: Float64Array;
  meanDurationS: number;
  meanCost: number;
  energyKwh: number;
  reserve: number;
}

/** The index of an option for each stage. */
export type OptionIndices = readonly number[];

export class StageModel {
  /** By stage and option. */
  readonly estimates: StageEstimate[][];
  private readonly ends: Float64Array[];
  private readonly total = new Float64Array(DRAWS);
  private readonly work = new Float64Array(DRAWS);

  constructor(
    readonly stages: readonly Stage[],
    random: Random,
  ) {
    const uniform = strata(DRAWS);
    const normal = uniform.map(normalScore);
    this.estimates = stages.map((stage) => estimatesOf(stage, uniform, normal, random));
    this.ends = stages.map(() => new Float64Array(DRAWS));
  }

  /** In each draw, the longer of the critical path and the busiest pool's work. The next call overwrites the result. */
  timesS(choice: OptionIndices): Float64Array {
    const { stages, ends, total, work } = this;
    const pools = new Set<string>();
    total.fill(0);
    for (let s = 0; s < stages.length; s++) {
      const { durationS, option } = this.estimates[s]![choice[s]!]!;
      const end = ends[s]!.fill(option.notBeforeS);
      for (const parent of stages[s]!.parents) raise(end, ends[parent]!);
      add(end, durationS);
      raise(total, end);
      if (option.share) pools.add(option.pool);
    }
    for (const pool of pools) {
      work.fill(0);
      for (const estimate of this.chosen(choice)) if (estimate.option.pool === pool) add(work, estimate.workS);
      raise(total, work);
    }
    return total;
  }

  costs(choice: OptionIndices): Float64Array {
    const costs = new Float64Array(DRAWS);
    for (const estimate of this.chosen(choice)) add(costs, estimate.cost);
    return costs;
  }

  chosen(choice: OptionIndices): StageEstimate[] {
    return choice.map((option, s) => this.estimates[s]![option]!);
  }
}

function raise(values: Float64Array, floor: Float64Array): void {
  for (let d = 0; d < DRAWS; d++) if (floor[d]! > values[d]!) values[d] = floor[d]!;
}

function add(values: Float64Array, more: Float64Array): void {
  for (let d = 0; d < DRAWS; d++) values[d]! += more[d]!;
}

/** A stage lasts as long as its slowest task, plus an average task for each further wave. */
function estimatesOf(
  { options, scales }: Stage,
  uniform: Float64Array,
  normal: Float64Array,
  random: Random,
): StageEstimate[] {
  const [count, meanScale] = [scales.length, mean(scales)];
  const [common, own, retryDraws] = [shuffled(normal, random), shuffled(uniform, random), shuffled(uniform, random)];
  const highest = own.map((u) => normalScore(u ** (1 / count)));
  const average = own.map((u) => normal[Math.floor(u * DRAWS)]! / Math.sqrt(count));
  const worstRetryDraws = retryDraws.map((u) => 1 - (1 - u) ** (1 / count));
  return options.map((option) => {
    const { commonVariance, failure, share, waitS } = option;
    const [a, b] = [Math.sqrt(commonVariance), Math.sqrt(1 - commonVariance)];
    const meanTries = mean(uniform.map((u) => triesFor(u, failure)));
    const laterWaves = Math.ceil(count / Math.min(count, slotsOf(option))) - 1;
    const [durationS, cost, workS] = [new Float64Array(DRAWS), new Float64Array(DRAWS), new Float64Array(DRAWS)];
    let [meanCost, energyKwh] = [0, 0];
    for (let d = 0; d < DRAWS; d++) {
      const typical = option.outcomeOf(meanScale * option.runtimeAt(a * common[d]! + b * average[d]!));
      const slowestS = option.outcomeOf(option.runtimeAt(a * common[d]! + b * highest[d]!)).timeS + waitS;
      const retriedS = triesFor(worstRetryDraws[d]!, failure) * (typical.timeS + waitS);
      const tries = count > 1 ? meanTries : triesFor(retryDraws[d]!, failure);
      durationS[d] = Math.max(slowestS, retriedS) + laterWaves * meanTries * typical.timeS;
      workS[d] = count * tries * typical.timeS * share;
      cost[d] = count * tries * typical.cost;
      const any = option.outcomeOf(meanScale * option.runtimeAt(normal[d]!));
      meanCost += (count * meanTries * any.cost) / DRAWS;
      energyKwh += (count * meanTries * any.energyKwh) / DRAWS;
    }
    const reserve = count * meanScale * option.reserve;
    return { option, durationS, cost, workS, meanDurationS: mean(durationS), meanCost, energyKwh, reserve };
  });
}
