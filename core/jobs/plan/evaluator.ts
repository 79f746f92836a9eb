import { InputError, type Job } from '../../../descriptors/index.js';
import { intervalOf, type Interval } from '../../distributions.js';
import { formatDuration, formatNumber, formatProbability } from '../../format.js';
import type { Configuration } from '../../knowledge/configuration.js';
import type { LimitKind } from '../../knowledge/job-state.js';
import { mean } from '../../statistics.js';
import { namesOf } from '../analyze/grid.js';
import { sizeOf } from '../cost.js';
import { maxAttempts } from '../execute/retries.js';
import type { Estimate } from '../learn/model.js';
import { AttemptLimits, type LimitPolicy } from './attempt-limits.js';
import { attainable } from './caps.js';
import type { Prediction } from './plan.js';
import type { Choice } from './planner.js';
import type { ResourceModel } from './resource-model.js';
import { lossOfOutcome } from './run-utility.js';
import type { RunOutcome, Utility } from './utility.js';

/** A bound that a configuration would break. */
export interface Violation {
  by: 'deadline' | 'budget' | 'limits' | 'spending' | 'quota';
  reason: string;
}

/** How much of the job's deadline and budget its earlier attempts have used. */
export interface PriorUsage {
  elapsedS?: number;
  spent?: number;
  /** Set when every configuration is expected to exceed its resource's time limit: an estimate must not bar a job. */
  ignoresTimeLimits?: boolean;
}

const DEFAULT_PROBABILITY = 0.9;
/** A job that may miss its deadline still runs if it has few runs, an uncertain estimate and at least this chance. */
const BEST_EFFORT = { maxRuns: 10, minLearnable: 0.5, minChance: 0.1, minChancePerRun: 0.03 };

/** A sigmoid is too steep for quadrature on a few nodes, so it is averaged over these equally likely quantiles. */
const QUANTILES = Array.from({ length: 50 }, (_, i) => (i + 0.5) / 50);

/** Koehler's utility calculator: evaluates estimates against one job's utility, deadline and budget. */
export class UtilityEvaluator {
  readonly deadline?: { withinS: number; probability: number };
  readonly budget?: { cost: number; probability: number };
  private readonly budgetLeft: number;
  private readonly limits = new Map<string, AttemptLimits>();

  constructor(
    private readonly job: Job,
    readonly utility: Utility,
    readonly resources: ReadonlyMap<string, ResourceModel>,
    private readonly used: PriorUsage,
    policy: LimitPolicy,
  ) {
    ({ deadline: this.deadline, budget: this.budget } = boundsOf(job));
    this.budgetLeft = (this.budget?.cost ?? Infinity) - (used.spent ?? 0);
    for (const [name, resource] of resources)
      this.limits.set(name, new AttemptLimits(resource, policy, this.budgetLeft));
  }

  /** Throws if the utility or the budget needs a price or a power that some resources do not give. */
  checkNeeds(): void {
    const { needs = [], name } = this.utility;
    const all = [...this.resources.values()];
    const priced = all.filter(({ costUnit }) => costUnit === 'price');
    if (needs.includes('cost')) this.require('pricePerHour', priced, `the utility "${name}"`);
    if (this.budget) this.require('pricePerHour', priced, 'the budget');
    if (needs.includes('energyKwh')) this.require('powerWatts', all, `the utility "${name}"`);
  }

  /** Whether a deadline, a budget, a cap, a quota or soft targets make a median runtime too little to judge by. */
  get hasBounds(): boolean {
    return (
      !!(this.deadline ?? this.budget ?? this.job.targets) ||
      [...this.resources.values()].some(({ caps }) => caps.length)
    );
  }

  outcomes(configuration: Configuration): (runtimeS: number) => RunOutcome {
    return this.resourceOf(configuration).outcomes(sizeOf(configuration));
  }

  /** The loss of one run as a function of its runtime. */
  lossOf(configuration: Configuration): (runtimeS: number) => number {
    const outcomeOf = this.outcomes(configuration);
    const memoryFactor = this.resourceOf(configuration).memoryFactor(sizeOf(configuration));
    if (this.job.targets)
      return (runtimeS) => lossOfOutcome(this.utility, this.withPriorUsage(outcomeOf(runtimeS)), configuration);
    return (runtimeS) => lossOfOutcome(this.utility, outcomeOf(runtimeS), configuration, memoryFactor);
  }

  /** The expected sigmoid utility, if the job has soft targets. */
  satisfaction(configuration: Configuration, estimate: Estimate): number | undefined {
    const outcomeOf = this.outcomes(configuration);
    return (
      this.job.targets &&
      this.meanOverTries(
        estimate,
        (runtimeS) => this.utility.satisfaction!(this.withPriorUsage(outcomeOf(runtimeS))),
        0,
      )
    );
  }

  evaluate(configuration: Configuration, estimate: Estimate): Choice {
    if (this.job.targets) {
      const lossOf = this.lossOf(configuration);
      return { configuration, estimate, loss: this.meanOverTries(estimate, lossOf, lossOf(Number.MAX_SAFE_INTEGER)) };
    }
    const once = estimate.runtimeS.expect(this.lossOf(configuration));
    if (Number.isNaN(once)) throw new Error(`the utility "${this.utility.name}" or the model gave no number`);
    const loss = withRetries(once, estimate.failure ?? 0);
    // A guess rules nothing out, so its chance of missing the deadline is counted like a chance of failing.
    const late = estimate.runs === 0 ? 1 - this.chanceInTime(configuration, estimate) : 0;
    return { configuration, estimate, loss: withRetries(loss, late) };
  }

  /** Whether a run of about this length might exceed its resource's time limit. */
  nearsTimeLimit(configuration: Configuration, runtimeS: number): boolean {
    return runtimeS > this.resourceOf(configuration).maxTimeS / 2;
  }

  /** A guess violates nothing, unless even an instant run would. */
  violation(configuration: Configuration, estimate: Estimate): Violation | undefined {
    const { deadline } = this;
    if (!deadline || !estimate.runs || this.deadlineNeededS(configuration, estimate) <= deadline.withinS) {
      return this.otherViolation(configuration, estimate);
    }
    const reason = `less than ${formatProbability(deadline.probability)} sure to end within ${formatDuration(deadline.withinS)}`;
    return { by: 'deadline', reason };
  }

  /** The bound on money or on runtime that a configuration would break, whatever the deadline. */
  otherViolation(configuration: Configuration, { runtimeS, runs }: Estimate): Violation | undefined {
    const [resource, size] = [this.resourceOf(configuration), sizeOf(configuration)];
    const { budget, used } = this;
    const partS = (p: number): number => (runs > 0 ? resource.partS(runtimeS.quantile(p)) : 1);
    if (budget && partS(budget.probability) > resource.affordableS(size, this.budgetLeft)) {
      const spent = used.spent ? `, of which ${formatNumber(used.spent)} is spent` : '';
      const reason = `less than ${formatProbability(budget.probability)} sure to stay within ${formatNumber(budget.cost)}${spent}`;
      return { by: 'budget', reason };
    }
    const cap = resource.caps.find((each) => partS(0.5) > resource.affordableS(size, attainable(each), each.measure));
    if (cap) {
      const verb = cap.measure === 'cost' ? 'costs more than the' : 'needs more core-hours than the';
      const reason = `${verb} ${formatNumber(attainable(cap))} ${cap.days ? '' : 'left '}of ${cap.title}`;
      return { by: cap.isPerOwner ? 'quota' : 'spending', reason };
    }
    const { maxTimeS } = resource;
    if (
      maxTimeS < Infinity &&
      !used.ignoresTimeLimits &&
      !this.job.application.resumeCommand &&
      partS(0.05) > maxTimeS
    ) {
      return {
        by: 'limits',
        reason: `would run past the ${formatDuration(maxTimeS)} that ${configuration.resource} allows`,
      };
    }
    return undefined;
  }

  /** The least deadline that a configuration would meet with the job's probability. */
  deadlineNeededS(configuration: Configuration, { runtimeS }: Estimate): number {
    return (
      this.outcomes(configuration)(runtimeS.quantile(this.deadline!.probability)).timeS + (this.used.elapsedS ?? 0)
    );
  }

  budgetNeeded(configuration: Configuration, { runtimeS, runs }: Estimate): number {
    const resource = this.resourceOf(configuration);
    const partS = runs > 0 ? resource.partS(runtimeS.quantile(this.budget!.probability)) : 1;
    return resource.worstCase(sizeOf(configuration), Math.ceil(partS)) + (this.used.spent ?? 0);
  }

  /**
   * The time limit at which an experiment has spent half of the budget that `safest` does not need. A failed experiment
   * then leaves enough for `safest`, with a margin.
   */
  experimentLimitS({ configuration }: Choice, safest: Choice): number {
    if (!this.budget) return Infinity;
    const spare = this.budget.cost - this.budgetNeeded(safest.configuration, safest.estimate);
    return Math.floor(this.resourceOf(configuration).affordableS(sizeOf(configuration), spare / 2));
  }

  chanceInTime(configuration: Configuration, { runtimeS }: Estimate): number {
    if (!this.deadline) return 1;
    const outcomeOf = this.outcomes(configuration);
    const beforeS = outcomeOf(0).timeS;
    const leftS = this.deadline.withinS - beforeS - (this.used.elapsedS ?? 0);
    return runtimeS.cdf(leftS / (outcomeOf(1).timeS - beforeS));
  }

  /**
   * The probability of meeting the deadline, for a configuration rejected only by it. Returns 0 if that is slight, or
   * the model has 10 or more runs. Refusing every uncertain job would keep its history short for ever.
   */
  bestEffortChance(configuration: Configuration, estimate: Estimate): number {
    const { runs, learnable = 0 } = estimate;
    if (runs >= BEST_EFFORT.maxRuns || learnable < BEST_EFFORT.minLearnable) return 0;
    const chance = this.chanceInTime(configuration, estimate);
    return chance < Math.min(BEST_EFFORT.minChance, BEST_EFFORT.minChancePerRun * runs) ? 0 : chance;
  }

  prediction(configuration: Configuration, estimate: Estimate): Prediction {
    const runtimeS = intervalOf(estimate.runtimeS);
    const outcomeOf = this.outcomes(configuration);
    const [low, mid, high] = [outcomeOf(runtimeS.p05), outcomeOf(runtimeS.p50), outcomeOf(runtimeS.p95)];
    const across = (key: keyof RunOutcome): Interval => ({ p05: low[key], p50: mid[key], p95: high[key] });
    const prediction: Prediction = {
      configuration,
      runtimeS,
      timeS: withErrorOf(across('timeS'), this.resourceOf(configuration).waitInterval(sizeOf(configuration))),
      waitS: mid.waitS,
      failure: estimate.failure ?? 0,
      runs: estimate.runs,
      guess: estimate.runs === 0,
      limits: this.limits.get(configuration.resource)!.next(sizeOf(configuration), estimate),
    };
    if (!Number.isNaN(mid.cost)) prediction.cost = across('cost');
    if (!Number.isNaN(mid.energyKwh)) prediction.energyKwh = across('energyKwh');
    if (estimate.memoryGib) prediction.memoryGib = intervalOf(estimate.memoryGib);
    return prediction;
  }

  /** Whether a limit is below the highest that its configuration could have had. */
  isLowered({ configuration, limits }: Prediction, kind: LimitKind): boolean {
    return (limits[kind] ?? Infinity) < this.limits.get(configuration.resource)!.highest(sizeOf(configuration))[kind];
  }

  resourceOf({ resource }: Configuration): ResourceModel {
    return this.resources.get(resource)!;
  }

  /** Targets are for the whole job, so earlier attempts count. */
  private withPriorUsage(outcome: RunOutcome): RunOutcome {
    outcome.timeS += this.used.elapsedS ?? 0;
    outcome.cost += this.used.spent ?? 0;
    return outcome;
  }

  /** The mean of `f` over the total runtime when failed runs are repeated. `otherwise` counts if every try fails. */
  private meanOverTries(
    { runtimeS, failure = 0 }: Estimate,
    f: (runtimeS: number) => number,
    otherwise: number,
  ): number {
    const runtimes = QUANTILES.map((p) => runtimeS.quantile(p));
    let [total, chance] = [0, 1];
    for (let tries = 1; tries <= maxAttempts(this.job) && chance > 1e-4; tries++, chance *= failure)
      total += chance * (1 - failure) * mean(runtimes.map((seconds) => f(tries * seconds)));
    return total + chance * otherwise;
  }

  private require(parameter: string, resources: ResourceModel[], who: string): void {
    const lacking = resources.flatMap(({ grid }) => (namesOf(grid).includes(parameter) ? [] : grid.resource.name));
    if (!lacking.length) return;
    const path = ['resources', this.job.resources.findIndex((resource) => resource.name === lacking[0])];
    throw new InputError({ path, message: `${who} needs ${parameter}, which is missing on ${lacking.join(', ')}` });
  }
}

/** Widens an interval by the error of a term that it took as exact. The two errors are taken to be independent. */
const withErrorOf = ({ p05, p50, p95 }: Interval, term: Interval): Interval => ({
  p05: p50 - Math.hypot(p50 - p05, term.p50 - term.p05),
  p50,
  p95: p50 + Math.hypot(p95 - p50, term.p95 - term.p50),
});

/** The deadline and the budget in their long forms. */
export function boundsOf({
  deadline,
  budget,
}: Pick<Job, 'deadline' | 'budget'>): Pick<UtilityEvaluator, 'deadline' | 'budget'> {
  const probability = DEFAULT_PROBABILITY;
  return {
    deadline: deadline
      ? { probability, ...(typeof deadline === 'number' ? { withinS: deadline } : deadline) }
      : undefined,
    budget: budget ? { probability, ...(typeof budget === 'number' ? { cost: budget } : budget) } : undefined,
  };
}

/** The expected loss when a failed run is paid for and repeated. */
export function withRetries(loss: number, failure: number): number {
  const chance = Math.min(failure, 1 - 1e-12);
  return loss + (Math.abs(loss) * chance) / (1 - chance);
}
