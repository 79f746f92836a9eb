import type { Job } from '../../../descriptors/index.js';
import type { Clock } from '../../clock.js';
import { exactly } from '../../distributions.js';
import type { Configuration } from '../../knowledge/configuration.js';
import type { Attempt, LimitKind } from '../../knowledge/job-state.js';
import { seededRandom, type Random } from '../../random.js';
import type { AnalyzerChain } from '../analyze/chain.js';
import { namesOf, type Grid } from '../analyze/grid.js';
import { InfeasibleError, type Rejection, type Rejections } from '../analyze/rejections.js';
import { failedExperimentAnalyzers, highestLimitsAnalyzer } from '../analyze/retry-analyzers.js';
import type { BackendFor } from '../execute/backend.js';
import type { Reservations } from '../execute/reservations.js';
import { maxAttempts } from '../execute/retries.js';
import type { Predictor, RunningAttempt } from '../learn/model.js';
import type { ModelCache } from '../learn/model-cache.js';
import { coresClaimName, type Observation } from '../monitor/monitor-phase.js';
import { quotaCapsOf, spendingCapOf, type CapOptions } from './caps.js';
import { UtilityEvaluator, type PriorUsage } from './evaluator.js';
import type { LimitOptions, Limits } from './limits.js';
import type { Candidate } from './plan.js';
import type { Planner } from './planner.js';
import { ResourceModel } from './resource-model.js';
import { SearchState } from './search.js';
import { resolveUtility, type Utility } from './utility.js';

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
  /** The feasible space, and the configurations that the analyzers removed from it. */
  grids: Grid[];
  rejections: Rejections;
  /** The space before any narrowing. Models get this one, so that free capacity and pinned values change no estimate. */
  wholeSpace: Grid[];
  /** The space that a retry would have. It is larger than `grids` where a pipeline's plan or a study's parts set this attempt. */
  retryGrids: Grid[];
}

/** The terms of one plan, with the constraints that follow from the job's earlier attempts. */
export interface PlanTerms extends PriorUsage {
  top: number;
  getsDeclaredLimits: boolean;
  /** No model predicts a study's merge alone. */
  isMerge?: boolean;
  /** Set for every attempt but the first. None of them is an experiment. */
  isRetry?: boolean;
  /** The attempt repeats what this one tried only where nothing else will do. */
  failedExperiment?: Attempt;
  exceeded?: Limits;
  /** The limits for which the attempt takes the largest configuration. */
  maximized?: LimitKind[];
  /** An accepted job has its place in the queue, and runs even if it will be late. */
  isAccepted?: boolean;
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
    for (const chain of preferredChains(analysis, terms)) {
      try {
        return await this.rank({ ...analysis, chain }, terms, evaluator, predict);
      } catch (error) {
        // A budget or a quota may rule out the largest configurations, and a failed experiment may be the only one.
        if (!(error instanceof InfeasibleError)) throw error;
      }
    }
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

  utility(job: Pick<Job, 'utility' | 'targets'>, grids: readonly Grid[] = []): Utility {
    return resolveUtility(job, this.deps.utilities, grids);
  }

  evaluator(
    { job, owner, capacity: capacityOf }: Observation,
    grids: readonly Grid[],
    terms: PlanTerms,
  ): UtilityEvaluator {
    const { backendFor, models, reservations, settings } = this.deps;
    const { getsDeclaredLimits, exceeded = {}, isAccepted } = terms;
    const costUnit = grids.some((grid) => namesOf(grid).includes('pricePerHour')) ? 'price' : 'core-hours';
    const quotas = settings.quotas ? quotaCapsOf(settings, owner) : [];
    const modelOf = (grid: Grid): [string, ResourceModel] => {
      const { name } = grid.resource;
      const [capacity, rents] = [capacityOf(name) ?? {}, backendFor(grid.resource)?.rents ?? false];
      const applies = [
        (rents && spendingCapOf(settings)) || [],
        quotas.filter(({ resource = name }) => resource === name),
      ];
      const caps = applies
        .flat()
        .map((cap) => ({ ...cap, left: Math.max(0, cap.limit - reservations.spent(cap.name)) }));
      const { pool, totalVcpus } = capacity;
      const poolWaitS =
        pool && totalVcpus
          ? reservations.expectedWait(coresClaimName(name, capacity), totalVcpus, isAccepted ? undefined : owner)
          : undefined;
      const overhead = models.overhead(job, name, Number(grid.fixed.inputBytes ?? 0));
      return [name, new ResourceModel({ job, grid, capacity, overhead, rents, costUnit, caps, poolWaitS })];
    };
    const policy = { learntLimits: settings.learntLimits, getsDeclaredLimits, exceeded };
    return new UtilityEvaluator(job, this.utility(job, grids), new Map(grids.map(modelOf)), terms, policy);
  }

  /** Ranks the configurations that can start now; failing that, the deferred ones; failing that, with one bound relaxed. */
  private async rank(
    analysis: Analysis,
    terms: PlanTerms,
    evaluator: UtilityEvaluator,
    predict: Predictor,
  ): Promise<Ranking> {
    const { planner, models, reservations, clock, settings } = this.deps;
    const { observation, grids } = analysis;
    const { job } = observation;
    const { name } = job.application;
    const expectedRuns = job.expectedRuns ?? Math.max(1, models.countRecentRuns(name, clock.nowS()));
    let stream: Random | undefined;
    const random: Random = () => (stream ??= seededRandom(settings.seed, name))();
    // The runner-up is needed to explain the winner.
    const given = { job, grids, predict, expectedRuns, top: Math.max(2, terms.top) };
    const mayExperiment = settings.experiments && !terms.isRetry;
    // An experiment by choice needs a second attempt to fall back on. One that only averts a refusal does not.
    let experiments = mayExperiment && maxAttempts(job) > 1;
    const search = async (admitsDeferred: boolean): Promise<SearchState> => {
      const state = new SearchState(analysis.chain, evaluator, reservations, predict, admitsDeferred, terms.signal);
      state.finish(await planner.rank({ ...given, ...state.callbacks, experiments, random }), mayExperiment);
      if (!experiments || state.affordsExperiment) return state;
      experiments = false;
      return search(admitsDeferred);
    };
    let found = await search(false);
    if (!found.choices.length && found.hasDeferred) found = await search(true);
    const rejected = [...analysis.rejections.list(), ...found.rejections.list()];
    if (found.choices.length) {
      const ranked = found.choices.slice(0, given.top).map((choice) => found.candidate(choice));
      return { ranked, rejected, evaluator, predict, frontier: () => found.frontier() };
    }

    const retry = (newTerms: Partial<PlanTerms>, newJob: Partial<Job> = {}): Promise<Ranking> => {
      const relaxed = { ...observation, job: { ...job, ...newJob } };
      const allowed = { ...terms, ...newTerms };
      const lenient = this.evaluator(relaxed, grids, allowed);
      return this.rank({ ...analysis, observation: relaxed }, allowed, lenient, predict);
    };
    if (found.violated.has('limits'))
      return retry({ ignoresTimeLimits: true }, { utility: 'time', targets: undefined });
    // The job was accepted, and a late result is worth more than none.
    if (found.violated.has('deadline') && terms.isAccepted)
      return retry({}, { deadline: undefined, utility: 'time', targets: undefined });

    const { wouldDo, advice } = found.relaxation();
    const problems = [...analysis.rejections.problems(job), ...found.rejections.problems(job, advice)];
    throw new InfeasibleError(rejected, problems, wouldDo);
  }
}

/**
 * The narrower chains that a retry tries first, in order. It avoids a failed experiment, unless it needs the highest
 * limits and no other configuration has them.
 */
function preferredChains(analysis: Analysis, { maximized = [], failedExperiment }: PlanTerms): AnalyzerChain[] {
  const { chain, wholeSpace } = analysis;
  const analyzers = failedExperiment ? failedExperimentAnalyzers(failedExperiment, wholeSpace) : [];
  const avoiding = (wider: AnalyzerChain): AnalyzerChain[] => analyzers.map((analyzer) => wider.followedBy(analyzer));
  if (!maximized.length) return avoiding(chain);
  const highest = chain.followedBy(highestLimitsAnalyzer(maximized, analysis));
  return [...avoiding(highest), highest, ...avoiding(chain)];
}
