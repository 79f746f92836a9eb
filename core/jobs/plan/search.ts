import { formatChance, roundUpSignificant } from '../../format.js';
import type { Configuration } from '../../knowledge/configuration.js';
import type { AnalyzerChain, ChainResult } from '../analyze/chain.js';
import { describeWouldDo, Rejections, type InfeasibleError } from '../analyze/rejections.js';
import type { Reservations } from '../execute/reservations.js';
import type { Estimate, Predictor } from '../learn/model.js';
import { withRetries, type UtilityEvaluator, type Violation } from './evaluator.js';
import type { Candidate } from './plan.js';
import type { Choice, PlanningProblem } from './planner.js';
import { sigmoidUtility } from './utility.js';

const MAX_ON_FRONTIER = 24;

/** A configuration's place on the plot of time and cost. */
interface TimeCostPoint {
  configuration: Configuration;
  timeS: number;
  cost: number;
}

/** The state of one call to the planner: evaluates configurations for it, and records the candidates and rejections. */
export class SearchState {
  choices: Choice[] = [];
  hasDeferred = false;
  readonly rejections = new Rejections();
  readonly violated = new Set<Violation['by']>();
  /** The least deadline alone, and the least budget alone, that would admit a configuration. */
  private readonly wouldDo: InfeasibleError['wouldDo'] = {};
  /** Among the configurations that break both, the one that needs the least product of the two. */
  private bothWouldDo?: { deadline: number; budget: number };
  private readonly evaluated = new Map<Configuration, Choice | undefined>();
  private readonly candidates = new Map<Configuration, Candidate>();
  private readonly roughlyEvaluated: [Configuration, runtimeS: number][] = [];
  /** Where no configuration is sure enough to meet the deadline, the one with the best chance for its loss. */
  private bestEffort?: { choice: Choice; chance: number; score: number };
  private leastLoss = Infinity;
  private experimentLimitS = Infinity;

  constructor(
    private readonly chain: AnalyzerChain,
    private readonly evaluator: UtilityEvaluator,
    private readonly reservations: Reservations,
    private readonly predict: Predictor,
    private readonly admitsDeferred: boolean,
    private readonly signal?: AbortSignal,
  ) {}

  get callbacks(): Pick<PlanningProblem, 'admit' | 'lossOf' | 'outcomes' | 'deadline' | 'weigh' | 'quickLoss'> {
    const { evaluator, predict } = this;
    const { hasBounds } = evaluator;
    return {
      admit: (configuration) => this.admit(configuration),
      lossOf: (configuration) => evaluator.lossOf(configuration),
      outcomes: (configuration) => evaluator.outcomes(configuration),
      deadline: evaluator.deadline && {
        probability: evaluator.deadline.probability,
        chanceInTime: (configuration, estimate) => evaluator.chanceInTime(configuration, estimate),
        weighAnyway: (configuration, estimate) =>
          evaluator.otherViolation(configuration, estimate) ? undefined : evaluator.evaluate(configuration, estimate),
      },
      weigh: (configuration, estimate) => this.weigh(configuration, estimate),
      quickLoss: (configuration) => {
        const rough = hasBounds ? undefined : predict.quickEstimate?.(configuration);
        if (!rough || evaluator.nearsTimeLimit(configuration, rough.runtimeS)) return undefined;
        this.roughlyEvaluated.push([configuration, rough.runtimeS]);
        return withRetries(evaluator.lossOf(configuration)(rough.runtimeS), rough.failure);
      },
    };
  }

  finish(choices: Choice[], mayExperiment: boolean): void {
    this.choices = choices;
    const [first, safest] = choices;
    if (first?.experiment && safest) this.experimentLimitS = this.evaluator.experimentLimitS(first, safest);
    if (mayExperiment && this.bestEffort && !choices.length && !this.hasDeferred) {
      const { choice, chance } = this.bestEffort;
      const experiment = `too few runs are known to promise the deadline, and it has the best chance for its cost, ${formatChance(chance)}`;
      this.choices = [{ ...choice, experiment }];
    }
    this.leastLoss = this.choices.reduce((least, { loss }) => Math.min(least, loss), Infinity);
  }

  /** False if the first choice is an experiment that is expected to outlast its share of the budget. */
  get affordsExperiment(): boolean {
    if (this.experimentLimitS === Infinity) return true;
    const { configuration, estimate } = this.choices[0]!;
    return this.evaluator.resourceOf(configuration).partS(estimate.runtimeS.quantile(0.5)) <= this.experimentLimitS;
  }

  candidate({ configuration, estimate, loss, experiment }: Choice): Candidate {
    let candidate = this.candidates.get(configuration);
    if (candidate) return candidate;
    const { claims, rejection } = this.check(configuration);
    if (rejection?.isFinal) throw new Error(`the planner chose what "${rejection.by}" rejects: ${rejection.reason}`);
    const utility = this.evaluator.satisfaction(configuration, estimate) ?? sigmoidUtility(loss, this.leastLoss);
    candidate = Object.assign(this.evaluator.prediction(configuration, estimate), { loss, utility, claims });
    if (rejection) candidate.deferred = rejection.reason;
    if (experiment) candidate.experiment = experiment;
    if (experiment && this.experimentLimitS < (candidate.limits.timeS ?? Infinity))
      candidate.limits.timeS = this.experimentLimitS;
    this.candidates.set(configuration, candidate);
    return candidate;
  }

  frontier(): Candidate[] {
    const point = (configuration: Configuration, runtimeS: number): TimeCostPoint => {
      const { timeS, cost } = this.evaluator.outcomes(configuration)(runtimeS);
      return { configuration, timeS, cost };
    };
    for (const { configuration } of paretoFront(this.roughlyEvaluated.map((rough) => point(...rough)))) {
      if (!this.evaluated.has(configuration)) this.weigh(configuration, this.predict(configuration));
    }
    const choices = [...this.evaluated.values()].filter((choice) => choice !== undefined);
    const points = choices.map(({ configuration, estimate }) => point(configuration, estimate.runtimeS.quantile(0.5)));
    return paretoFront(points).map(({ configuration }) => this.candidate(this.evaluated.get(configuration)!));
  }

  /** The deadline or the budget with which the job would be accepted, or both if neither suffices alone. */
  relaxation(): { wouldDo: InfeasibleError['wouldDo']; advice: Record<string, string> } {
    const { wouldDo, bothWouldDo } = this;
    if (bothWouldDo && !wouldDo.deadline && !wouldDo.budget)
      return { wouldDo: bothWouldDo, advice: { deadline: describeWouldDo(bothWouldDo) } };
    const { deadline, budget } = wouldDo;
    return { wouldDo, advice: { deadline: describeWouldDo({ deadline }), budget: describeWouldDo({ budget }) } };
  }

  /** The analyzers' verdict. A claim that does not fit now, and that is not queued for, defers the configuration. */
  private check(configuration: Configuration): ChainResult {
    const result = this.chain.check(configuration);
    const short = result.claims.find((claim) => !claim.queues && !this.reservations.fits(claim));
    if (short)
      result.rejection ??= { by: short.by!, reason: this.reservations.describeShortage(short), isFinal: false };
    return result;
  }

  private admit(configuration: Configuration): boolean {
    this.signal?.throwIfAborted();
    const { rejection } = this.check(configuration);
    if (!rejection || (this.admitsDeferred && !rejection.isFinal)) return true;
    this.hasDeferred ||= !rejection.isFinal;
    this.rejections.add(rejection, configuration);
    return false;
  }

  private weigh(configuration: Configuration, estimate: Estimate): Choice | undefined {
    const { evaluator, wouldDo } = this;
    const violation = evaluator.violation(configuration, estimate);
    const choice = violation ? undefined : evaluator.evaluate(configuration, estimate);
    this.evaluated.set(configuration, choice);
    if (!violation) return choice;

    this.rejections.add(violation, configuration);
    this.violated.add(violation.by);
    const budget = (): number => roundUpSignificant(evaluator.budgetNeeded(configuration, estimate));
    if (violation.by === 'budget') wouldDo.budget = Math.min(wouldDo.budget ?? Infinity, budget());
    if (violation.by !== 'deadline') return undefined;

    const deadline = Math.ceil(roundUpSignificant(evaluator.deadlineNeededS(configuration, estimate)));
    const other = evaluator.otherViolation(configuration, estimate);
    if (!other) {
      wouldDo.deadline = Math.min(wouldDo.deadline ?? Infinity, deadline);
      const chance = evaluator.bestEffortChance(configuration, estimate);
      if (chance > 0) this.considerBestEffort(evaluator.evaluate(configuration, estimate), chance);
    } else if (other.by === 'budget') {
      const [both, least] = [{ deadline, budget: budget() }, this.bothWouldDo];
      if (!least || both.deadline * both.budget < least.deadline * least.budget) this.bothWouldDo = both;
    }
    return undefined;
  }

  /** Twice the chance of meeting the deadline is worth four times the loss. */
  private considerBestEffort(choice: Choice, chance: number): void {
    const score = withRetries(choice.loss, 1 - chance ** 2);
    if (score < (this.bestEffort?.score ?? Infinity)) this.bestEffort = { choice, chance, score };
  }
}

/** The points with a cost that no other beats on both time and cost, fastest first, thinned evenly. */
function paretoFront(points: TimeCostPoint[]): TimeCostPoint[] {
  // The best-balanced point dominates most others, which leaves few to sort.
  let pivot = { timeS: Infinity, cost: Infinity };
  for (const point of points) if (point.timeS * point.cost < pivot.timeS * pivot.cost) pivot = point;
  let cheapest = Infinity;
  const front = points
    .filter(({ timeS, cost }) => cost >= 0 && (timeS <= pivot.timeS || cost <= pivot.cost))
    .sort((a, b) => a.timeS - b.timeS || a.cost - b.cost)
    .filter(({ cost }) => cost < cheapest * (1 - 1e-9) && ((cheapest = cost), true));
  const stride = Math.ceil(front.length / MAX_ON_FRONTIER);
  return front.filter((_, i) => i % stride === 0 || i === front.length - 1);
}
