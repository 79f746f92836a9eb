import { InputError, type Job, type Problem } from '../../descriptors/index.js';
import type { Clock } from '../clock.js';
import type { Run } from '../knowledge/run.js';
import type { Observation, MonitorPhase } from './monitor/monitor-phase.js';
import type { Claim } from './analyze/analyzer.js';
import { coresOf, priceOf, sizeOf, type Configuration } from '../knowledge/configuration.js';
import type { Learning } from './learn/model-cache.js';
import type { Candidate, Plan } from './plan/plan.js';
import type { Planning, PlanRequest } from './plan/plan-phase.js';
import { completed, pinning } from './analyze/pinned-configuration.js';
import { InfeasibleError } from './analyze/rejections.js';
import { RENT_ALLOWANCE_S } from './plan/venue.js';
import { lossOfOutcome } from './plan/evaluator.js';
import { sigmoidUtility } from './plan/sigmoid.js';
import type { Backend } from './execute/backend.js';
import { finishedParts, type Assignment, type Attempt, type JobState } from '../knowledge/job-state.js';
import type { Reservations } from './execute/reservations.js';
import type { Launcher, Order } from '../knowledge/order.js';
import { Ordering } from './plan/order-builder.js';
import { obstacleOn, operatorRules, ownerClaims, SPENDING, spendingClaim, type Caps } from './analyze/rules.js';
import { leastAfter, setbacks } from './analyze/retries.js';
import type { Workspace } from './execute/workspace.js';

export interface DispatcherParts {
  surveyor: MonitorPhase;
  learning: Learning;
  planning: Planning;
  backends: ReadonlyMap<string, Backend>;
  launchers: readonly Launcher[];
  workspace: Workspace;
  ledger: Reservations;
  clock: Clock;
  caps: Caps;
}

export interface Decision {
  assignment: Assignment;
  /** Why it cannot start now, whatever becomes of its claims. */
  deferred?: string;
  plan?: Plan;
}

/** Why a job is planned: as it is submitted, later, or in a dry run, where it needs no backend and no files. */
export type Occasion = 'submission' | 'later' | 'dry-run';

/** Enough to see whether a job has somewhere else to go. */
const CANDIDATES_WEIGHED = 5;

/** Takes a job through Monitor, Analyze and Plan to its next attempt. */
export class Dispatcher {
  private readonly ordering: Ordering;

  constructor(private readonly parts: DispatcherParts) {
    this.ordering = new Ordering(parts.workspace, parts.launchers);
  }

  /** The part of planning that waits for the outside. Many jobs can do it at once. */
  async prepare(job: Job, owner: string, attempts: readonly Attempt[] = []): Promise<Observation> {
    const { surveyor, learning } = this.parts;
    const dealt = attempts.find(({ inputs }) => inputs)?.inputs;
    const [survey] = await Promise.all([surveyor.survey(job, owner, dealt), learning.catchUp(job.application.name)]);
    return survey;
  }

  /** What keeps a job that can be planned from being run. */
  obstacles({ application: { command, launch = 'single' }, resources }: Job): Problem[] {
    const { backends, launchers } = this.parts;
    const canLaunch = ['single', 'mpi', ...launchers.map(({ name }) => name)].includes(launch);
    const hasNoBackend = resources.every(({ backend }) => backend === undefined);
    return [
      ...(command ? [] : [{ path: ['application'], message: 'has no command, so the job can be planned but not run' }]),
      ...(canLaunch ? [] : [{ path: ['application', 'launch'], message: `no plugin can launch "${launch}"` }]),
      ...resources.flatMap((resource, i) => {
        const message = (hasNoBackend || resource.backend !== undefined) && obstacleOn(resource, backends);
        return message ? { path: ['resources', i], message } : [];
      }),
    ];
  }

  /** The request for a plan that runs nothing. */
  quoteRequest(top: number): PlanRequest {
    const { backends, caps } = this.parts;
    return { top, rentLeft: this.rentLeft(), analyzers: [operatorRules(backends, caps, false)] };
  }

  /** Throws an `InputError` if the job cannot go on. */
  async decide(state: JobState, survey: Observation, occasion: Occasion, nowS: number): Promise<Decision> {
    if (survey.inputError && occasion !== 'dry-run') throw survey.inputError;
    const done = state.attempts.find(({ kind, end }) => kind === 'work' && end === 'succeeded');
    if (done) return this.merge(state, done, survey, nowS);

    const { planning } = this.parts;
    const request = this.runRequest(state, survey, occasion, nowS);
    const plan = await planning.plan(survey, request).catch((error: unknown) => {
      const isLate = error instanceof InfeasibleError && error.rejected.some(({ by }) => by === 'deadline');
      if (!isLate || occasion === 'submission') throw error;
      // The job was accepted, and a late result is worth more than none.
      return planning.plan({ ...survey, job: { ...survey.job, deadline: undefined, utility: 'time' } }, request);
    });
    return { assignment: this.assignmentOf(state, survey, plan, plan.best), deferred: plan.best.deferred, plan };
  }

  assignmentOf(state: JobState, { job, inputs = {} }: Observation, { ranked }: Plan, candidate: Candidate): Assignment {
    const { configuration, limits, claims, runtimeS, utility, runs, experiment } = candidate;
    const order = this.ordering.work(state, { configuration, limits, inputs });
    const isElsewhere = (other: Configuration): boolean =>
      other.resource !== configuration.resource || coresOf(sizeOf(other)) < coresOf(sizeOf(configuration));
    const leastLoss = ranked.reduce((least, { loss }) => Math.min(least, loss), Infinity);
    return {
      ...this.assign(state, order, configuration, claims),
      kind: 'work',
      inputs: job.application.split && !state.attempts.length ? inputs : undefined,
      estimate: { runtimeS, utility, runs, experiment, leastLoss },
      isMovable: ranked.some((other) => isElsewhere(other.configuration)),
    };
  }

  /** The utility of a run as it turned out, on the scale of the plan that chose it. */
  utilityOf(run: Run, { descriptor, attempts }: JobState): number {
    const { runtimeS, waitS = 0, bootS = 0, transferS = 0 } = run;
    if (run.status !== 'succeeded') return 0;
    const size = sizeOf(run);
    const { nodes, splits = 1, powerWatts = NaN } = size;
    const outcome = {
      timeS: waitS + bootS + transferS + runtimeS,
      runtimeS,
      waitS,
      cost: run.cost ?? (splits * coresOf(size) * runtimeS) / 3600,
      energyKwh: (splits * nodes * powerWatts * runtimeS) / 3.6e6,
    };
    const loss = lossOfOutcome(this.parts.planning.goalOf(descriptor.job), outcome, run);
    return sigmoidUtility(loss, attempts.at(-1)!.estimate!.leastLoss);
  }

  private runRequest(state: JobState, survey: Observation, occasion: Occasion, nowS: number): PlanRequest {
    const { backends, caps, planning } = this.parts;
    const { attempts, configuration, submittedAtS } = state;
    const analyzers = [operatorRules(backends, caps, occasion !== 'dry-run')];
    if (configuration) {
      // Names what is wrong with the quote itself, which is clearer than finding nothing feasible.
      if (!attempts.length) completed(configuration, planning.wholeSpace(survey), false);
      analyzers.push(pinning(configuration));
    }
    // Parts that are done, or can be resumed, fix how the files are dealt.
    const isDealt = finishedParts(state).length > 0 || survey.job.application.resumeCommand;
    const splits = isDealt && attempts.at(-1)?.configuration.parameters.splits;
    if (splits) analyzers.push({ name: 'attempts', shape: (space) => space.define('splits', splits) });
    if (attempts.length) analyzers.push(setbacks(attempts, nowS));
    return {
      top: survey.job.maxWaitS ? 1000 : CANDIDATES_WEIGHED,
      analyzers,
      elapsedS: nowS - submittedAtS,
      spent: attempts.reduce((sum, attempt) => sum + (attempt.cost ?? coreHoursOf(attempt)), 0),
      rentLeft: this.rentLeft(),
      least: leastAfter(state),
    };
  }

  /** Runs where the parts last ran, on one node, with the resource's own limits. */
  private merge(
    state: JobState,
    { configuration: where, order: before }: Attempt,
    survey: Observation,
    nowS: number,
  ): Decision {
    const { planning } = this.parts;
    const configuration = { ...where, parameters: { ...where.parameters, nodes: 1, splits: 1 } };
    const { claims, limits } = planning.needsOf(survey, configuration, { rentLeft: this.rentLeft() });
    const order = this.ordering.merge(state, { configuration: where, limits, inputs: survey.inputs ?? {} });
    const merges = state.attempts.filter(({ kind }) => kind === 'merge');
    const verdict = setbacks(merges, nowS).check!(configuration, survey) ?? {};
    if ('reject' in verdict) throw new InputError(`the merge on ${before.resource.name} ${String(verdict.reject)}`);
    return {
      assignment: { ...this.assign(state, order, configuration, claims), kind: 'merge', isMovable: false },
      deferred: 'defer' in verdict ? String(verdict.defer) : undefined,
    };
  }

  private assign(
    { owner }: JobState,
    order: Order,
    configuration: Configuration,
    claimed: Claim[],
  ): Omit<Assignment, 'kind' | 'isMovable'> {
    const { backends, caps } = this.parts;
    const { backend = '' } = order.resource;
    const { rents = false } = backends.get(backend) ?? {};
    const claims = [...claimed, ...ownerClaims(caps, owner)];
    if (rents) {
      const worst = order.parts.length * priceOf(sizeOf(configuration), order.timeLimitS! + RENT_ALLOWANCE_S)!;
      claims.push(spendingClaim(caps, worst));
    }
    return { backend, rents, configuration, order, claims: joined(claims) };
  }

  private rentLeft(): number {
    const { caps, ledger } = this.parts;
    return Math.max(0, spendingClaim(caps, 0).limit - ledger.spent(SPENDING));
  }
}

function coreHoursOf({ configuration, parts }: Attempt): number {
  return parts.reduce((sum, { runtimeS = 0 }) => sum + (coresOf(sizeOf(configuration)) * runtimeS) / 3600, 0);
}

/** Two analyzers may claim the same thing. */
function joined(claims: Claim[]): Claim[] {
  const byName = new Map<string, Claim>();
  for (const claim of claims) {
    const { amount = 0, limit = Infinity } = byName.get(claim.name) ?? {};
    // JSON has no Infinity.
    const least = Math.min(limit, claim.limit, Number.MAX_VALUE);
    byName.set(claim.name, { ...claim, amount: amount + claim.amount, limit: least });
  }
  return [...byName.values()];
}
