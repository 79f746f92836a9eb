import type { Size } from '../../knowledge/configuration.js';
import type { LimitKind } from '../../knowledge/job-state.js';
import { wholeMib } from '../cost.js';
import type { Estimate } from '../learn/model.js';
import { attainable, type CapBalance } from './caps.js';
import { learntLimits, type LimitOptions, type Limits } from './limits.js';
import { CAPPED_TIME_LIMIT_S, type ResourceModel } from './resource-model.js';

/** The operator's settings and the job's earlier attempts, as far as they decide the next attempt's limits. */
export interface LimitPolicy {
  learntLimits: LimitOptions | false;
  /** Set where no learnt limit may apply, as on the last permitted attempt. */
  getsDeclaredLimits: boolean;
  /** The largest limits that earlier attempts were killed at; 0 or missing where none was. */
  exceeded: Limits;
}

const RETRY_GROWTH = 2;
/** Under a rolling cap: the runtime to assume with no history, and the multiple of the runtime that a last attempt waits for. */
const GUESSED_TIME_S = 3600;
const LAST_ATTEMPT_MARGIN = 8;

/** Chooses the time and memory limits of a job's next attempt on one resource. */
export class AttemptLimits {
  private fixesMemory?: boolean;

  constructor(
    private readonly resource: ResourceModel,
    private readonly policy: LimitPolicy,
    private readonly budgetLeft: number,
  ) {}

  /** The limits of the next attempt, in whole seconds and MiB. A missing one means the site's default. */
  next(size: Size, estimate: Estimate): Limits {
    const wanted = this.policy.getsDeclaredLimits ? this.declaredLimits(size) : this.tentativeLimits(size, estimate);
    const limits = this.enforceable(wanted, size);
    for (const cap of this.resource.caps) {
      const timeS = this.timeUnderCapS(cap, size, estimate, limits.timeS ?? Infinity);
      if (timeS < (limits.timeS ?? Infinity)) limits.timeS = Math.max(timeS, 1);
    }
    return limits;
  }

  /** The highest limits that a size can have here, within the budget and the caps. */
  highest(size: Size): Required<Limits> {
    const { timeS = Infinity, memoryGib = Infinity } = this.enforceable(this.declaredLimits(size), size);
    const underCapsS = this.resource.caps.map((cap) => this.resource.affordableS(size, attainable(cap), cap.measure));
    return { timeS: Math.min(timeS, ...underCapsS), memoryGib };
  }

  /** All that was declared. Where nothing was: the request, or after a kill all that the resource allows. */
  private declaredLimits({ memoryGib, requestedMemoryGib, requestedTimeS }: Size): Limits {
    const [{ capacity }, { exceeded }] = [this.resource.state, this.policy];
    const installedGib = capacity.pool ? undefined : capacity.memoryGib;
    return {
      timeS: finite(this.resource.maxTimeS) ?? (exceeded.timeS ? undefined : requestedTimeS),
      memoryGib: memoryGib ?? (exceeded.memoryGib ? installedGib : requestedMemoryGib),
    };
  }

  /** The limits of an attempt that may be repeated: learnt ones where they pay, else the request; doubled after a kill. */
  private tentativeLimits(size: Size, estimate: Estimate): Limits {
    const { policy } = this;
    const declared = { timeS: finite(this.resource.maxTimeS), memoryGib: size.memoryGib };
    const requested = { timeS: size.requestedTimeS, memoryGib: size.requestedMemoryGib };
    const request = { timeS: requested.timeS ?? declared.timeS, memoryGib: requested.memoryGib ?? declared.memoryGib };
    let learnt: Limits | undefined;
    const limitOf = (key: LimitKind): number | undefined => {
      const [exceeded, mayLower] = [policy.exceeded[key], this.learntLimitPays(key, size)];
      let limit = request[key];
      if (policy.learntLimits && (mayLower || requested[key])) {
        const learntLimit = (learnt ??= learntLimits(estimate, request, policy.learntLimits))[key];
        if (learntLimit) limit = mayLower ? learntLimit : Math.max(learntLimit, limit!);
      }
      if (exceeded) limit = Math.max(limit ?? 0, RETRY_GROWTH * exceeded);
      return limit && Math.min(limit, declared[key] ?? Infinity);
    };
    return {
      timeS: limitOf('timeS') ?? (this.resource.caps.length ? CAPPED_TIME_LIMIT_S : undefined),
      memoryGib: limitOf('memoryGib'),
    };
  }

  /** Rounds limits up, and holds them within the budget and the memory of a node. */
  private enforceable({ timeS: wantedS = Infinity, memoryGib }: Limits, size: Size): Limits {
    const timeS = Math.min(Math.ceil(wantedS), this.resource.affordableS(size, this.budgetLeft));
    const limits: Limits = timeS < Infinity ? { timeS: Math.max(timeS, 1) } : {};
    if (finite(memoryGib))
      limits.memoryGib = Math.min(wholeMib(memoryGib!), this.resource.state.capacity.memoryGib ?? Infinity);
    return limits;
  }

  /**
   * The time limit that fits in the remainder of a cap. A rolling cap refills, so under one the job waits for `wantedS`
   * if that takes at most half of the cap, and otherwise for a limit well above its estimated runtime.
   */
  private timeUnderCapS(
    { days, limit, left, measure }: CapBalance,
    size: Size,
    estimate: Estimate,
    wantedS: number,
  ): number {
    const affordable = (amount: number): number => this.resource.affordableS(size, amount, measure);
    if (!days) return affordable(left);
    if (wantedS <= affordable(limit / 2)) return wantedS;
    const { exceeded, getsDeclaredLimits } = this.policy;
    const expectedS = estimate.runs ? estimate.runtimeS.quantile(0.95) : GUESSED_TIME_S;
    const neededS =
      Math.max(expectedS, exceeded.timeS ?? 0) * (getsDeclaredLimits ? LAST_ATTEMPT_MARGIN : RETRY_GROWTH);
    return Math.min(Math.max(affordable(left), Math.ceil(neededS)), affordable(limit));
  }

  /** Whether a limit below the request frees anything for other jobs, and a kill cannot cost the job its success. */
  private learntLimitPays(key: LimitKind, size: Size): boolean {
    const { job, grid, capacity, rents } = this.resource.state;
    // A killed attempt would use up part of a budget or a fixed quota, or an attempt that a resumable job needs.
    if (rents || job.budget || this.resource.caps.some(({ days }) => !days) || job.application.resumeCommand)
      return false;
    if (key === 'timeS') return !capacity.pool;
    const { memoryGib = 0 } = size;
    if (capacity.pool && memoryGib * this.resource.parallelParts(size) <= (capacity.freeMemoryGib ?? Infinity))
      return false;
    // Memory that the planner chose, or that the program is told of, must be given as written.
    this.fixesMemory ??=
      !('memoryGib' in grid.fixed) || JSON.stringify([job.application, job.environments]).includes('{memoryGib}');
    return !(memoryGib && this.fixesMemory);
  }
}

const finite = (value: number | undefined): number | undefined => (value! < Infinity ? value : undefined);
