// The job loop's MAPE-K cycle. Read this file first; docs/architecture.md follows one job through it.
import pLimit, { type LimitFunction } from 'p-limit';
import { InputError, type Job } from '../../descriptors/index.js';
import type { Clock } from '../clock.js';
import { TimeSlice } from '../concurrency.js';
import type { Emit } from '../events.js';
import type { Configuration } from '../knowledge/configuration.js';
import { finishedWork, nextKind, type JobState } from '../knowledge/job-state.js';
import type { Inputs } from '../knowledge/order.js';
import type { Run } from '../knowledge/run.js';
import type { Analyzer } from './analyze/analyzer.js';
import { AnalyzerChain } from './analyze/chain.js';
import type { Grid } from './analyze/grid.js';
import { checkNames } from './analyze/names.js';
import { pinningAnalyzer, withDefaults } from './analyze/pinned-configuration.js';
import { InfeasibleError, Rejections } from './analyze/rejections.js';
import { retryAnalyzer } from './analyze/retry-analyzers.js';
import { backendAnalyzer, freeMergeChain, pinnedMergeChain } from './analyze/rules.js';
import { budgetSpent } from './cost.js';
import type { BackendFor } from './execute/backend.js';
import type { SchedulingEvent } from './execute/job-event.js';
import type { Reservations } from './execute/reservations.js';
import { failedExperiment, getsDeclaredLimits, maxAttempts, maximizedLimits } from './execute/retries.js';
import { memoryExceededGib, suspectedLimits, timeExceededS } from './execute/retries.js';
import { runOfLastAttempt } from './learn/attempt-run.js';
import type { ModelCache } from './learn/model-cache.js';
import type { MonitorPhase, Observation } from './monitor/monitor-phase.js';
import { reasonsFor } from './plan/explanation.js';
import type { OrderBuilder } from './plan/order-builder.js';
import type { Prediction } from './plan/plan.js';
import type { Analysis, PlanPhase, PlanTerms, Ranking } from './plan/plan-phase.js';
import { utilityOfRun } from './plan/run-utility.js';

export interface CycleDeps {
  monitorPhase: MonitorPhase;
  analyzers: readonly Analyzer[];
  models: ModelCache;
  planPhase: PlanPhase;
  orderBuilder: OrderBuilder;
  reservations: Reservations;
  backendFor: BackendFor;
  hasSpendingCap: boolean;
  clock: Clock;
  emit: Emit;
}

/** One pass through the cycle: for a plan that is only shown, or for a submitted job's next attempt. */
export interface CycleRequest extends Partial<Pick<PlanTerms, 'top' | 'isAccepted' | 'signal' | 'spent'>> {
  job: Job;
  owner: string;
  /** The submitted job, with its attempts so far. */
  state?: JobState;
  /** Takes the place of the job's input files, for a pipeline's step whose files do not exist yet. */
  inputs?: Inputs;
  /** Whether the result will be run, and so needs a backend and its input files. */
  isToRun?: boolean;
  /** A dry run has a time of its own, and its retries emit no events. */
  simulatedNowS?: number;
}

export type Decision = Analysis & Ranking;

/** Enough candidates to see whether a job could move to another queue. */
const TOP = 5;
const TOP_WITH_MAX_WAIT = 1000;

export class SchedulingCycle {
  /** Each application's jobs are scheduled in order of arrival. A slow or hung plan delays no other application. */
  private readonly queues = new Map<string, LimitFunction>();
  private readonly slice = new TimeSlice();

  constructor(private readonly deps: CycleDeps) {}

  /** Monitor, analyze, plan. Plans and dry runs stop here. */
  async decide(request: CycleRequest, monitoring = this.monitor(request)): Promise<Decision> {
    const observation = await monitoring;
    const decideOn = async (pinned: Configuration | undefined): Promise<Decision> => {
      const analysis = this.analyze(request, observation, pinned);
      return { ...analysis, ...(await this.plan(request, analysis)) };
    };
    const [first, ...fallback] = pinsToTry(request.state);
    return decideOn(first).catch((error: unknown) => {
      if (error instanceof InputError && fallback.length) return decideOn(fallback[0]);
      throw error;
    });
  }

  /** The whole cycle, for a submission or a retry. The `JobRunner` executes the event that it returns. */
  schedule(state: JobState, options: Pick<CycleRequest, 'isAccepted' | 'signal'>): Promise<SchedulingEvent> {
    const request = { job: state.descriptor.job, owner: state.owner, state, isToRun: true, ...options };
    // Monitoring waits for the outside, so it begins before the job's turn.
    const monitoring = this.monitor(request);
    monitoring.catch(() => {});
    return this.inTurn(request.job.application.name, async () => {
      const decision = await this.decide(request, monitoring);
      return this.reserve(request, decision);
    });
  }

  /** Monitor: read the monitors, the backends' capacity and the input files, and learn the latest runs. */
  async monitor(request: CycleRequest): Promise<Observation> {
    const { monitorPhase, models } = this.deps;
    const { job, owner, state } = request;
    const [observation] = await Promise.all([
      monitorPhase.observe(job, owner, request.inputs ?? state?.inputs),
      models.catchUp(job.application.name, owner),
    ]);
    this.emit(request, () => ({ phase: 'monitor', type: 'monitored', readings: observation.readings }));
    if (observation.inputError && request.isToRun) throw observation.inputError;
    return observation;
  }

  /** Analyze: the chain of analyzers shapes the space of configurations. */
  private analyze(request: CycleRequest, observation: Observation, pinned?: Configuration): Analysis {
    const { state } = request;
    const wholeSpace = this.wholeSpace(observation);
    // An error in the user's configuration itself is clearer than finding nothing feasible.
    const given = state?.attempts.length === 0 && (pinned ?? state.configuration);
    if (given) withDefaults(given, wholeSpace, { mayBePartial: true });

    const [chain, rejections] = [this.chain(request, observation, pinned), new Rejections()];
    const grids = chain.shape(rejections);
    namingMissingInputs(observation, () => checkNames(observation.job, grids));
    const size = grids.reduce((total, grid) => total + grid.size, 0);
    this.emit(request, () => ({ phase: 'analyze', type: 'analyzed', size, rejected: rejections.list() }));
    const retryGrids = pinned ? this.chain(request, observation).shape(new Rejections()) : grids;
    return { observation, chain, grids, rejections, wholeSpace, retryGrids };
  }

  private chain(request: CycleRequest, observation: Observation, pinned?: Configuration): AnalyzerChain {
    const { analyzers, backendFor, hasSpendingCap } = this.deps;
    const { state, isToRun = false } = request;
    const backends = backendAnalyzer(backendFor, hasSpendingCap, isToRun);
    const [parts, pin] = [state && finishedWork(state)?.configuration, pinned ?? state?.configuration];
    let links = [...analyzers, backends, ...(pin ? [pinningAnalyzer(pin)] : [])];
    if (parts) links = pinned ? [...pinnedMergeChain(analyzers, parts), backends] : freeMergeChain(links, parts);
    if (state?.attempts.length) links.push(retryAnalyzer(state, nextKind(state), this.nowS(request)));
    return new AnalyzerChain(links, observation);
  }

  /** Plan: predict each configuration from the history, and rank them by expected utility. */
  private async plan(request: CycleRequest, analysis: Analysis): Promise<Ranking> {
    try {
      const ranking = await this.deps.planPhase.plan(analysis, this.terms(request));
      const { ranked, rejected } = ranking;
      const reasons = (): string[] => reasonsFor(ranking, analysis.grids);
      this.emit(request, () => ({ phase: 'plan', type: 'planned', best: ranked[0]!, reasons: reasons(), rejected }));
      return ranking;
    } catch (error) {
      if (error instanceof InfeasibleError)
        this.emit(request, () => ({ phase: 'plan', type: 'infeasible', rejected: error.rejected }));
      throw error;
    }
  }

  /** Reserve: take the best candidate's claims, or put the job in the queue for them. */
  private reserve({ state, signal }: CycleRequest & { state: JobState }, decision: Decision): SchedulingEvent {
    const { orderBuilder, reservations } = this.deps;
    signal?.throwIfAborted();
    const [best, inputs] = [decision.ranked[0]!, nonEmpty(decision.observation.inputs)];
    const assignment = orderBuilder.assignment(state, decision, best);
    if (best.deferred && assignment.claims.every((claim) => reservations.fits(claim))) {
      reservations.defer(state, best.deferred);
      return { type: 'deferred', reason: best.deferred, inputs };
    }
    const shortage = reservations.reserve(state, assignment);
    return shortage ? { type: 'deferred', reason: shortage, inputs } : { type: 'planned', assignment, inputs };
  }

  /** Knowledge: the history row for the attempt that has just closed. The runner commits it with the job. */
  learn(state: JobState): Run | undefined {
    const run = runOfLastAttempt(state);
    const { estimate } = state.attempts.findLast(({ kind }) => kind === 'work')!;
    try {
      if (run) run.utility = utilityOfRun(this.deps.planPhase.utility(state.descriptor.job), run, estimate!);
    } catch {
      // The job's utility may be a plugin that this controller lacks. The run is worth learning all the same.
    }
    return run;
  }

  /** One configuration's estimate, whether or not it is feasible. */
  async predict(job: Job, owner: string, given: Configuration, inputs?: Inputs): Promise<Prediction> {
    const { planPhase, clock } = this.deps;
    const request = { job, owner, inputs, simulatedNowS: clock.nowS() };
    const observation = await this.monitor(request);
    const grids = this.wholeSpace(observation);
    namingMissingInputs(observation, () => checkNames(job, grids));
    const configuration = withDefaults(given, grids);
    const predict = await planPhase.predictor(observation, grids, configuration);
    return planPhase
      .evaluator(observation, grids, this.terms(request))
      .prediction(configuration, predict(configuration));
  }

  wholeSpace(observation: Observation): Grid[] {
    return namingMissingInputs(observation, () => new AnalyzerChain(this.deps.analyzers, observation).wholeSpace());
  }

  private terms(request: CycleRequest): PlanTerms {
    const { job, state, isAccepted, signal, top = job.maxWaitS ? TOP_WITH_MAX_WAIT : TOP } = request;
    if (!state) return { top, signal, getsDeclaredLimits: maxAttempts(job) === 1 };
    const kind = nextKind(state);
    const attempts = state.attempts.filter((attempt) => attempt.kind === kind);
    return {
      ...{ top, signal, isAccepted, isMerge: kind === 'merge', isRetry: state.attempts.length > 0 },
      failedExperiment: kind === 'work' ? failedExperiment(state) : undefined,
      elapsedS: this.nowS(request) - state.submittedAtS,
      spent: request.spent ?? budgetSpent(state.attempts),
      getsDeclaredLimits: getsDeclaredLimits(state),
      maximized: maximizedLimits(state),
      exceeded: {
        timeS: Math.max(0, ...attempts.map(timeExceededS)),
        memoryGib: Math.max(0, ...attempts.map(memoryExceededGib)),
      },
    };
  }

  private inTurn<T>(application: string, work: () => Promise<T>): Promise<T> {
    const queue = this.queues.get(application) ?? pLimit(1);
    this.queues.set(application, queue);
    return queue(async () => {
      try {
        // A burst of jobs must not hold up commits, polls and the lease.
        if (this.slice.isDue) await this.slice.yield();
        return await work();
      } finally {
        if (!queue.pendingCount) this.queues.delete(application);
      }
    });
  }

  private nowS({ simulatedNowS }: CycleRequest): number {
    return simulatedNowS ?? this.deps.clock.nowS();
  }

  private emit({ state, owner, simulatedNowS }: CycleRequest, payload: Parameters<Emit>[0]): void {
    if (simulatedNowS === undefined) this.deps.emit(payload, { id: state?.id, owner });
  }
}

/**
 * The configurations to pin the next attempt to, in order; `undefined` leaves the choice to the planner. A pipeline's job
 * starts as its plan chose. A merge runs as its parts did, until it needs more.
 */
function pinsToTry(state: JobState | undefined): (Configuration | undefined)[] {
  const parts = state && finishedWork(state)?.configuration;
  if (parts) return suspectedLimits(state).length ? [undefined, parts] : [parts];
  return state?.preferred && !state.attempts.length ? [state.preferred, undefined] : [undefined];
}

const nonEmpty = (inputs: Inputs = {}): Inputs | undefined => (Object.keys(inputs).length ? inputs : undefined);

/** Adds the missing input files to an error: without them, names such as `inputBytes` are unknown. */
function namingMissingInputs<T>({ inputError }: Observation, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw inputError && error instanceof InputError
      ? new InputError([...inputError.problems, ...error.problems])
      : error;
  }
}
