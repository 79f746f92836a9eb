import type { Job } from '../../../descriptors/index.js';
import type { Clock } from '../../clock.js';
import { exactly } from '../../distribution.js';
import { formatDuration, formatNumber, formatPercent } from '../../format.js';
import type { Configuration } from '../../knowledge/configuration.js';
import { seededRandom, type Random } from '../../random.js';
import { InfeasibleError, Rejections, type AnalyzerChain, type ChainResult, type Rejection } from '../analyze/chain.js';
import { namesOf, type Grid } from '../analyze/grid.js';
import type { BackendFor } from '../execute/backend.js';
import type { Reservations } from '../execute/reservations.js';
import type { ModelCache } from '../learn/model-cache.js';
import type { Estimate, Predictor, RunningAttempt } from '../learn/model.js';
import { coresClaimName, type Observation } from '../monitor/monitor-phase.js';
import { quotaCapsOf, spendingCapOf, type CapOptions } from './caps.js';
import { UtilityEvaluator, withRetries, type Used } from './evaluator.js';
import type { LimitOptions, Limits } from './limits.js';
import type { Candidate } from './plan.js';
import type { Choice, Planner, PlanningProblem } from './planner.js';
import { ResourceModel } from './resource-model.js';
import { resolveUtility, sigmoidUtility, type Utility } from './utility.js';

export interface PlanSettings extends CapOptions {
  seed: number;
  learntLimits: LimitOptions | false;
  experiments: boolean;
}

export interface PlanDeps {
  utilities: readonly Utility[];
  planner: Planner;
  backendFor: BackendFor;
  models: ModelCache;
  reservations: Reservations;
  clock: Clock;
  settings: PlanSettings;
}

/** The result of the Analyze phase. */
export interface Analysis {
  observation: Observation;
  chain: AnalyzerChain;
  /** The feasible space, and what was taken out of it. */
  grids: Grid[];
  rejections: Rejections;
  /** The space with nothing taken out. Models get this one, so that what is free or pinned changes no estimate. */
  wholeSpace: Grid[];
}

/** What a plan is asked for, and what earlier attempts leave to it. */
export interface PlanTerms extends Used {
  top: number;
  isLastTry: boolean;
  /** No model predicts a study's merge alone. */
  isMerge?: boolean;
  exceeded?: Limits;
  /** An accepted job has its place in the queue, and runs even if it will be late. */
  isAccepted?: boolean;
  /** Lets the attempt reserve the whole of a rolling cap, and wait until that is free. */
  usesWholeCaps?: boolean;
  signal?: AbortSignal;
}

/** The result of the Plan phase. */
export interface Ranking {
  /** The leading candidates, in order of decision. Never empty. */
  ranked: Candidate[];
  rejected: Rejection[];
  evaluator: UtilityEvaluator;
  predict: Predictor;
  /** The candidates that no other beats on both time and cost. */
  frontier(): Candidate[];
}

const MAX_ON_FRONTIER = 24;
const MAX_RUNNING = 64;
const UNKNOWN_RUNTIME: Predictor = () => ({ runtimeS: exactly(1), runs: 0 });

/** The Plan phase: predicts the feasible configurations, and has the planner rank them by utility. */
export class PlanPhase {
  constructor(private readonly deps: PlanDeps) {}

  /** Throws an `InfeasibleError` if no configuration will do. */
  async plan(analysis: Analysis, terms: PlanTerms): Promise<Ranking> {
    const { observation, grids, rejections } = analysis;
    if (!grids.length) throw new InfeasibleError(rejections.list(), rejections.problems(observation.job));
    const evaluator = this.evaluator(observation, grids, terms);
    evaluator.checkNeeds();
    const predict = terms.isMerge ? UNKNOWN_RUNTIME : await this.predictor(observation, analysis.wholeSpace);
    return this.rank(analysis, terms, evaluator, predict);
  }

  predictor(
    { job, owner }: Observation,
    wholeSpace: readonly Grid[],
    configuration?: Configuration,
  ): Promise<Predictor> {
    const { models, reservations, clock } = this.deps;
    const running = (): RunningAttempt[] => {
      const attempts = [...reservations.attemptsOf(job.application.name)];
      const stride = Math.max(1, attempts.length / MAX_RUNNING);
      const sample = attempts.slice(0, MAX_RUNNING).map((_, i) => attempts[Math.floor(i * stride)]!);
      // A merge, or a study that runs in several waves, is no bound on the runtime of one part.
      return sample.flatMap(({ configuration, startedAtS, order, kind, estimate }) =>
        startedAtS === undefined || order.owner !== owner || kind === 'merge' || (estimate?.waves ?? 1) > 1
          ? []
          : { ...configuration, elapsedS: clock.nowS() - startedAtS },
      );
    };
    return models.predictorFor(job, wholeSpace, { owner, running, configuration });
  }

  utility(job: Job, grids: readonly Grid[] = []): Utility {
    return resolveUtility(job, this.deps.utilities, grids);
  }

  evaluator(
    { job, owner, capacity: capacityOf }: Observation,
    grids: readonly Grid[],
    terms: PlanTerms,
  ): UtilityEvaluator {
    const { backendFor, models, reservations, settings } = this.deps;
    const { isLastTry, exceeded = {}, isAccepted, usesWholeCaps = !!exceeded.timeS || isLastTry } = terms;
    const costUnit = grids.some((grid) => namesOf(grid).includes('pricePerHour')) ? 'price' : 'core-hours';
    const quotas = settings.quotas ? quotaCapsOf(settings, owner) : [];
    const modelOf = (grid: Grid): [string, ResourceModel] => {
      const { name } = grid.resource;
      const [capacity, rents] = [capacityOf(name) ?? {}, backendFor(grid.resource)?.rents ?? false];
      const applies = [
        (rents && spendingCapOf(settings)) || [],
        quotas.filter(({ resource = name }) => resource === name),
      ];
      const caps = applies.flat().map((cap) => {
        const left = Math.max(0, cap.limit - reservations.spent(cap.name));
        // A rolling cap frees up, so rather than run with a sliver of it, the job waits for at least half.
        return { ...cap, left: cap.days ? Math.max(left, cap.limit / (usesWholeCaps ? 1 : 2)) : left };
      });
      const { pool, totalVcpus } = capacity;
      const poolWaitS =
        pool && totalVcpus
          ? reservations.expectedWait(coresClaimName(name, capacity), totalVcpus, isAccepted ? undefined : owner)
          : undefined;
      const overhead = models.overhead(job, name, Number(grid.fixed.inputBytes ?? 0));
      const policy = { learntLimits: settings.learntLimits, isLastTry, exceeded };
      return [name, new ResourceModel({ job, grid, capacity, overhead, rents, costUnit, caps, poolWaitS, policy })];
    };
    return new UtilityEvaluator(job, this.utility(job, grids), new Map(grids.map(modelOf)), terms);
  }

  /** Ranks what can start now; failing that, what can start later; failing that, with one bound relaxed. */
  private async rank(
    analysis: Analysis,
    terms: PlanTerms,
    evaluator: UtilityEvaluator,
    predict: Predictor,
  ): Promise<Ranking> {
    const { planner, models, clock, settings } = this.deps;
    const { observation, grids } = analysis;
    const { job } = observation;
    const { name } = job.application;
    const expectedRuns = job.expectedRuns ?? Math.max(1, models.countRecentRuns(name, clock.nowS()));
    let random: Random | undefined;
    // The runner-up is needed to explain the winner.
    const given = { job, grids, predict, expectedRuns, top: Math.max(2, terms.top), experiments: settings.experiments };
    const search = async (admitsDeferred: boolean): Promise<Search> => {
      const state = new Search(
        analysis.chain,
        evaluator,
        this.deps.reservations,
        predict,
        admitsDeferred,
        terms.signal,
      );
      state.finish(
        await planner.rank({
          ...given,
          ...state.callbacks,
          random: () => (random ??= seededRandom(settings.seed, name))(),
        }),
      );
      return state;
    };
    let found = await search(false);
    if (!found.choices.length && found.hasDeferred) found = await search(true);
    const rejected = [...analysis.rejections.list(), ...found.rejections.list()];
    if (found.choices.length) {
      const ranked = found.choices.slice(0, given.top).map((choice) => found.candidate(choice));
      return { ranked, rejected, evaluator, predict, frontier: () => found.frontier() };
    }

    const retry = (newTerms: Partial<PlanTerms>, newJob: Partial<Job> = {}): Promise<Ranking> => {
      const [relaxed, allowed] = [
        { ...observation, job: { ...job, ...newJob } },
        { ...terms, ...newTerms },
      ];
      return this.rank(
        { ...analysis, observation: relaxed },
        allowed,
        this.evaluator(relaxed, grids, allowed),
        predict,
      );
    };
    const brokeAny = (...bounds: string[]): boolean => found.violated.some((by) => bounds.includes(by));
    if (brokeAny('spending', 'quota') && !terms.usesWholeCaps) return retry({ usesWholeCaps: true });
    if (brokeAny('limits')) return retry({ ignoresTimeLimits: true }, { utility: 'time' });
    // The job was accepted, and a late result is worth more than none.
    if (brokeAny('deadline') && terms.isAccepted) return retry({}, { deadline: undefined, utility: 'time' });

    const { deadline, budget } = found.wouldDo;
    const advice = {
      deadline: deadline
        ? `; a deadline of ${formatNumber(deadline)} s${deadline < 120 ? '' : ` (${formatDuration(deadline)})`} would do`
        : '',
      budget: budget ? `; a budget of ${formatNumber(budget)} would do` : '',
    };
    const problems = [...analysis.rejections.problems(job), ...found.rejections.problems(job, advice)];
    throw new InfeasibleError(rejected, problems, found.wouldDo);
  }
}

/** A configuration's place on the plot of time and cost. */
interface Point {
  configuration: Configuration;
  timeS: number;
  cost: number;
}

/** One run of the planner: answers its questions, and records what it looked at. */
class Search {
  choices: Choice[] = [];
  hasDeferred = false;
  readonly rejections = new Rejections();
  readonly violated: string[] = [];
  readonly wouldDo: InfeasibleError['wouldDo'] = {};
  private readonly evaluated = new Map<Configuration, Choice | undefined>();
  private readonly candidates = new Map<Configuration, Candidate>();
  private readonly roughlyEvaluated: [Configuration, runtimeS: number][] = [];
  /** Where no configuration is sure enough to meet the deadline, the one with the best chance for its loss. */
  private bestEffort?: { choice: Choice; chance: number; score: number };
  private leastLoss = Infinity;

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

  finish(choices: Choice[]): void {
    this.choices = choices;
    if (this.bestEffort && !choices.length && !this.hasDeferred) {
      const { choice, chance } = this.bestEffort;
      const experiment = `too few runs are known to promise the deadline, and it has the best chance for its cost, ${formatPercent(chance)}`;
      this.choices = [{ ...choice, experiment }];
    }
    this.leastLoss = this.choices.reduce((least, { loss }) => Math.min(least, loss), Infinity);
  }

  candidate({ configuration, estimate, loss, experiment }: Choice): Candidate {
    let candidate = this.candidates.get(configuration);
    if (candidate) return candidate;
    const { claims, refusal } = this.check(configuration);
    if (refusal?.isFinal) throw new Error(`the planner chose what "${refusal.by}" rejects: ${refusal.reason}`);
    const utility = sigmoidUtility(loss, this.leastLoss);
    candidate = Object.assign(this.evaluator.prediction(configuration, estimate), { loss, utility, claims });
    if (refusal) candidate.deferred = refusal.reason;
    if (experiment) candidate.experiment = experiment;
    this.candidates.set(configuration, candidate);
    return candidate;
  }

  frontier(): Candidate[] {
    const point = (configuration: Configuration, runtimeS: number): Point => {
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

  /** The analyzers' verdict. A claim that does not fit now, and that is not queued for, defers the configuration. */
  private check(configuration: Configuration): ChainResult {
    const result = this.chain.check(configuration);
    const short = result.claims.find((claim) => !claim.queues && !this.reservations.fits(claim));
    if (short) result.refusal ??= { by: short.by!, reason: this.reservations.describeShortage(short), isFinal: false };
    return result;
  }

  private admit(configuration: Configuration): boolean {
    this.signal?.throwIfAborted();
    const { refusal } = this.check(configuration);
    if (!refusal || (this.admitsDeferred && !refusal.isFinal)) return true;
    this.hasDeferred ||= !refusal.isFinal;
    this.rejections.add(refusal, configuration);
    return false;
  }

  private weigh(configuration: Configuration, estimate: Estimate): Choice | undefined {
    const { evaluator, wouldDo } = this;
    const violation = evaluator.violation(configuration, estimate);
    const choice = violation ? undefined : evaluator.evaluate(configuration, estimate);
    this.evaluated.set(configuration, choice);
    if (!violation) return choice;

    this.rejections.add(violation, configuration);
    if (!this.violated.includes(violation.by)) this.violated.push(violation.by);
    if (violation.by === 'budget') {
      wouldDo.budget = Math.min(wouldDo.budget ?? Infinity, roundUp(evaluator.budgetNeeded(configuration, estimate)));
    } else if (violation.by === 'deadline' && !evaluator.otherViolation(configuration, estimate)) {
      const neededS = Math.ceil(roundUp(evaluator.deadlineNeededS(configuration, estimate)));
      wouldDo.deadline = Math.min(wouldDo.deadline ?? Infinity, neededS);
      const chance = evaluator.bestEffortChance(configuration, estimate);
      if (chance > 0) this.considerBestEffort(evaluator.evaluate(configuration, estimate), chance);
    }
    return undefined;
  }

  /** Twice the chance of meeting the deadline is worth four times the loss. */
  private considerBestEffort(choice: Choice, chance: number): void {
    const score = withRetries(choice.loss, 1 - chance ** 2);
    if (score < (this.bestEffort?.score ?? Infinity)) this.bestEffort = { choice, chance, score };
  }
}

/** Rounds up to three significant digits. */
const roundUp = (value: number): number =>
  Number((value + 10 ** (Math.floor(Math.log10(value)) - 2) / 2).toPrecision(3));

/** The points with a cost that no other beats on both time and cost, fastest first, thinned evenly. */
function paretoFront(points: Point[]): Point[] {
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
