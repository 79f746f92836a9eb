import { InputError, type Job } from '../../../descriptors/index.js';
import { formatDuration, formatNumber, formatPercent } from '../../format.js';
import { coresOf, sizeOf, type Configuration } from '../../knowledge/configuration.js';
import { intervalOf, type Interval } from '../../distribution.js';
import { learntLimits, limitsWithin, type Limits } from './limits.js';
import type { Estimate } from '../learn/model.js';
import { namesOf } from '../analyze/names.js';
import type { Prediction } from './plan.js';
import type { Choice } from './planner.js';
import type { Outcome, Utility } from './utility.js';
import type { Venue } from './venue.js';

/** What earlier attempts and other jobs leave to this run. */
export interface Allowance {
  /** The job's deadline and budget are for all its attempts. */
  elapsedS?: number;
  spent?: number;
  /** What is left of the operator's spending cap. */
  rentLeft?: number;
  /** More of what ran out last time. */
  least?: Limits;
}

export interface Objection {
  by: 'deadline' | 'budget' | 'limits' | 'spending';
  reason: string;
}

const DEFAULT_PROBABILITY = 0.9;
const HOPE = { runs: 10, learnable: 0.5, chance: 0.1 };
/** A free resource is weighed by its core-hours at this price, so that its candidates do not all tie at 0. */
const NEXT_TO_NOTHING = 1e-9;

/** The utility calculator: weighs estimates by one job's goal, deadline and budget. */
export class Weighing {
  private readonly deadline?: { withinS: number; probability: number };
  private readonly budget?: { cost: number; probability: number };

  constructor(
    private readonly job: Job,
    readonly goal: Utility,
    private readonly venues: ReadonlyMap<string, Venue>,
    private readonly allowance: Allowance = {},
  ) {
    const { deadline, budget } = job;
    const probability = DEFAULT_PROBABILITY;
    if (deadline) this.deadline = { probability, ...(typeof deadline === 'number' ? { withinS: deadline } : deadline) };
    if (budget) this.budget = { probability, ...(typeof budget === 'number' ? { cost: budget } : budget) };
  }

  /** Throws if the goal or the budget needs a figure that some resources do not give. */
  checkFigures(): void {
    const { needs = [], name } = this.goal;
    const paid = [...this.venues.values()].filter(({ facts }) => !facts.countsCoreHours);
    if (needs.includes('cost')) this.need('pricePerHour', paid, `the utility "${name}"`);
    if (this.budget) this.need('pricePerHour', paid, 'the budget');
    if (needs.includes('energyKwh')) this.need('powerWatts', [...this.venues.values()], `the utility "${name}"`);
  }

  outcomes(configuration: Configuration): (runtimeS: number) => Outcome {
    return this.venueOf(configuration).outcomes(sizeOf(configuration));
  }

  lossOf(configuration: Configuration): (runtimeS: number) => number {
    const outcomeOf = this.outcomes(configuration);
    return (runtimeS) => lossOfOutcome(this.goal, outcomeOf(runtimeS), configuration);
  }

  choiceOf(configuration: Configuration, estimate: Estimate): Choice {
    const once = estimate.runtimeS.expect(this.lossOf(configuration));
    if (Number.isNaN(once)) throw new Error(`the utility "${this.goal.name}" or the model gave no number`);
    const loss = withRetries(once, estimate.failure ?? 0);
    // A guess rules nothing out, so its chance of missing the deadline counts against it as a failure's would.
    const late = estimate.runs === 0 ? 1 - this.chanceInTime(configuration, estimate) : 0;
    return { configuration, estimate, loss: withRetries(loss, late) };
  }

  /** Whether a deadline, a budget or a spending cap could stand in any configuration's way. */
  get hasBounds(): boolean {
    if (this.deadline ?? this.budget) return true;
    return (
      (this.allowance.rentLeft ?? Infinity) < Infinity && [...this.venues.values()].some(({ facts }) => facts.rents)
    );
  }

  /** Whether a run of about this length might outlast what its resource allows. */
  nearsCeiling(configuration: Configuration, runtimeS: number): boolean {
    return runtimeS > (this.venueOf(configuration).ceilings(sizeOf(configuration)).timeS ?? Infinity) / 2;
  }

  /** Why a configuration will not do. A guess is no ground for that, unless even an instant run would not do. */
  objection(configuration: Configuration, estimate: Estimate): Objection | undefined {
    return this.lateness(configuration, estimate) ?? this.excess(configuration, estimate);
  }

  /**
   * The chance that a configuration which fell to the deadline alone meets it all the same; 0 unless that is fair, and
   * the doubt comes from a short history. Refusing such a job would keep the history short for ever.
   */
  hope(configuration: Configuration, estimate: Estimate): number {
    const { runs, learnable = 0 } = estimate;
    if (runs >= HOPE.runs || learnable < HOPE.learnable || this.excess(configuration, estimate)) return 0;
    const chance = this.chanceInTime(configuration, estimate);
    return chance < HOPE.chance ? 0 : chance;
  }

  private lateness(configuration: Configuration, { runtimeS, runs }: Estimate): Objection | undefined {
    if (!this.deadline || runs === 0) return undefined;
    const { withinS, probability } = this.deadline;
    const { timeS } = this.outcomes(configuration)(runtimeS.quantile(probability));
    if (timeS + (this.allowance.elapsedS ?? 0) <= withinS) return undefined;
    return {
      by: 'deadline',
      reason: `less than ${formatPercent(probability)} sure to end within ${formatDuration(withinS)}`,
    };
  }

  /** The bound on money or on runtime that a configuration would exceed. */
  private excess(configuration: Configuration, { runtimeS, runs }: Estimate): Objection | undefined {
    const [venue, size] = [this.venueOf(configuration), sizeOf(configuration)];
    const { budget, allowance } = this;
    const likelyS = (probability: number): number => (runs > 0 ? runtimeS.quantile(probability) : 1);
    if (budget && likelyS(budget.probability) > venue.affordableS(size, budget.cost - (allowance.spent ?? 0))) {
      const spent = allowance.spent ? `, of which ${formatNumber(allowance.spent)} is spent` : '';
      const reason = `less than ${formatPercent(budget.probability)} sure to stay within ${formatNumber(budget.cost)}${spent}`;
      return { by: 'budget', reason };
    }
    if (venue.facts.rents && likelyS(0.5) > venue.affordableS(size, allowance.rentLeft ?? Infinity)) {
      return {
        by: 'spending',
        reason: `costs more than the ${formatNumber(allowance.rentLeft!)} left of the spending cap`,
      };
    }
    const { timeS } = venue.ceilings(size);
    if (timeS !== undefined && runs > 0 && !this.job.application.resumeCommand && likelyS(0.05) > timeS) {
      return {
        by: 'limits',
        reason: `would run past the ${formatDuration(timeS)} that ${configuration.resource} allows`,
      };
    }
    return undefined;
  }

  limitsOf(configuration: Configuration, estimate: Estimate): Limits {
    const [venue, size] = [this.venueOf(configuration), sizeOf(configuration)];
    const { spent = 0, rentLeft = Infinity, least = {} } = this.allowance;
    const money = Math.min((this.budget?.cost ?? Infinity) - spent, venue.facts.rents ? rentLeft : Infinity);
    const most = venue.ceilings(size);
    const affordableS = venue.affordableS(size, money);
    if (affordableS < (most.timeS ?? Infinity)) most.timeS = affordableS;
    const learnt = learntLimits(estimate, {});
    if (size.memoryGib !== undefined && learnt.memoryGib && venue.keepsMemory(this.job)) learnt.memoryGib = undefined;
    const limits = limitsWithin(learnt, least, most);
    const { memoryGib: installed = Infinity } = venue.facts.capacity;
    return (limits.memoryGib ?? 0) > installed ? { ...limits, memoryGib: installed } : limits;
  }

  predictionOf(configuration: Configuration, estimate: Estimate): Prediction {
    const runtimeS = intervalOf(estimate.runtimeS);
    const outcomeOf = this.outcomes(configuration);
    const [low, mid, high] = [outcomeOf(runtimeS.p05), outcomeOf(runtimeS.p50), outcomeOf(runtimeS.p95)];
    const across = (key: keyof Outcome): Interval => ({ p05: low[key], p50: mid[key], p95: high[key] });
    const prediction: Prediction = {
      configuration,
      runtimeS,
      timeS: across('timeS'),
      waitS: mid.waitS,
      failure: estimate.failure ?? 0,
      runs: estimate.runs,
      guess: estimate.runs === 0,
      limits: this.limitsOf(configuration, estimate),
    };
    if (!Number.isNaN(mid.cost)) prediction.cost = across('cost');
    if (!Number.isNaN(mid.energyKwh)) prediction.energyKwh = across('energyKwh');
    if (estimate.memoryGib) prediction.memoryGib = intervalOf(estimate.memoryGib);
    return prediction;
  }

  private chanceInTime(configuration: Configuration, { runtimeS }: Estimate): number {
    if (!this.deadline) return 1;
    const outcomeOf = this.outcomes(configuration);
    const beforeS = outcomeOf(0).timeS;
    const leftS = this.deadline.withinS - beforeS - (this.allowance.elapsedS ?? 0);
    return runtimeS.cdf(leftS / (outcomeOf(1).timeS - beforeS));
  }

  private venueOf({ resource }: Configuration): Venue {
    return this.venues.get(resource)!;
  }

  private need(name: string, venues: Venue[], who: string): void {
    const lacking = venues.flatMap(({ facts: { grid } }) => (namesOf(grid).includes(name) ? [] : grid.resource.name));
    if (!lacking.length) return;
    const path = ['resources', this.job.resources.findIndex((resource) => resource.name === lacking[0])];
    throw new InputError({ path, message: `${who} needs ${name}, which is missing on ${lacking.join(', ')}` });
  }
}

/** A failed run is paid for, and the job goes again. */
export function withRetries(loss: number, failure: number): number {
  const chance = Math.min(failure, 1 - 1e-12);
  return loss + (Math.abs(loss) * chance) / (1 - chance);
}

/** The goal's loss for `outcome`, which it may change. */
export function lossOfOutcome(goal: Utility, outcome: Outcome, configuration: Configuration): number {
  if (outcome.cost === 0) {
    const size = sizeOf(configuration);
    outcome.cost = (NEXT_TO_NOTHING * coresOf(size) * (size.splits ?? 1) * outcome.runtimeS) / 3600;
  }
  return goal.loss(outcome, configuration);
}
