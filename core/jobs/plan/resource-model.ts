import type { Job } from '../../../descriptors/index.js';
import type { Size } from '../../knowledge/configuration.js';
import type { LimitKind } from '../../knowledge/job-state.js';
import { namesOf, type Grid } from '../analyze/grid.js';
import { affordableSeconds, coreHours, coresOf, energyKwh, priceOf, RENT_ALLOWANCE_S, wholeMib } from '../cost.js';
import type { Capacity } from '../execute/backend.js';
import type { Estimate } from '../learn/model.js';
import type { Overhead } from '../learn/model-cache.js';
import type { Cap, CapMeasure } from './caps.js';
import { learntLimits, type LimitOptions, type Limits } from './limits.js';
import type { RunOutcome } from './utility.js';

/** What decides the limits of one attempt, besides the estimate and the resource. */
export interface LimitPolicy {
  learntLimits: LimitOptions | false;
  /** Set where no learnt limit may apply, as on the last permitted attempt. */
  getsDeclaredLimits: boolean;
  /** The largest limits that earlier attempts were killed at; 0 or missing where none was. */
  exceeded: Limits;
}

/** What is known of one resource at the moment of a plan. */
export interface ResourceState {
  job: Job;
  grid: Grid;
  capacity: Capacity;
  overhead: Overhead;
  rents: boolean;
  /** Cost is counted in core-hours where no resource has a price. */
  costUnit: 'price' | 'core-hours';
  /** The spending cap and the quotas that apply here, each with how much of it is not yet spent. */
  caps: (Cap & { left: number })[];
  /** For a pool, whose queue is the controller's own: the expected wait for a number of cores. */
  poolWaitS?: (cores: number) => number | undefined;
  policy: LimitPolicy;
}

/** An attempt under a cap or a quota reserves its worst case, so it needs a time limit. This is the default one. */
const CAPPED_TIME_LIMIT_S = 86_400;
/** The memory that goes with one core, where the backend does not report its nodes. */
const GIB_PER_CORE = 4;
/** Each GiB raises the cost by this share, so that of two otherwise equal candidates the smaller wins. */
const MEMORY_TIE_BREAK = 1e-6;
const RETRY_GROWTH = 2;
/** Under a rolling cap: the runtime to assume with no history, and the multiple of the runtime that a last try waits for. */
const GUESSED_TIME_S = 3600;
const LAST_TRY_MARGIN = 8;

/** Turns a runtime on one resource into time, cost and energy, and an estimate into the limits of an attempt. */
export class ResourceModel {
  readonly grid: Grid;
  readonly costUnit: ResourceState['costUnit'];
  readonly caps: ResourceState['caps'];
  /** The longest time limit that the job's descriptor and the backend allow. */
  readonly maxTimeS: number;
  private fixesMemory?: boolean;

  constructor(readonly state: ResourceState) {
    ({ grid: this.grid, costUnit: this.costUnit, caps: this.caps } = state);
    const declaredS = Math.min(state.grid.resource.maxRuntimeS ?? Infinity, state.capacity.maxRuntimeS ?? Infinity);
    this.maxTimeS = state.rents && declaredS === Infinity ? CAPPED_TIME_LIMIT_S : declaredS;
  }

  /** How many of a study's parts run at the same time. */
  parallelParts(size: Size): number {
    const { totalVcpus = Infinity } = this.state.capacity;
    return Math.max(1, Math.min(size.splits ?? 1, Math.floor(totalVcpus / coresOf(size))));
  }

  /** A study's runtime without its merge. */
  partS(runtimeS: number): number {
    return runtimeS * (1 - this.state.overhead.mergeShare);
  }

  waitS(size: Size): number {
    const { capacity, overhead, poolWaitS } = this.state;
    if (capacity.freeVcpus === undefined) return overhead.waitS;
    const cores = coresOf(size) * this.parallelParts(size);
    const poolS = poolWaitS?.(cores);
    if (poolS !== undefined) return overhead.freeWaitS + poolS;
    return cores <= capacity.freeVcpus ? overhead.freeWaitS : overhead.busyWaitS;
  }

  /** Cost and energy are NaN where the resource does not give its price or its watts. */
  outcomes(size: Size): (runtimeS: number) => RunOutcome {
    const { overhead, rents, costUnit } = this.state;
    const { splits = 1 } = size;
    const waitS = this.waitS(size);
    const waves = Math.ceil(splits / this.parallelParts(size));
    const paidSetUpS = rents ? overhead.setUpS : 0;
    const costOf = (of: Size, seconds: number): number =>
      costUnit === 'core-hours' ? coreHours(of, seconds) : (priceOf(of, paidSetUpS + seconds) ?? NaN);
    return (runtimeS) => {
      const partS = this.partS(runtimeS);
      const mergeS = runtimeS - partS;
      return {
        timeS: waitS + overhead.setUpS + waves * partS + mergeS,
        runtimeS,
        waitS,
        cost: splits * costOf(size, partS) + (mergeS && costOf({ ...size, nodes: 1 }, mergeS)),
        energyKwh: energyKwh(size, splits * partS + mergeS / size.nodes),
      };
    };
  }

  /**
   * What a cost is multiplied by when candidates are compared. On a shared node, memory beyond a job's share keeps cores
   * from others, so the job is charged for its dominant resource. A price already covers the node's memory.
   */
  memoryFactor({ memoryGib = 0, vcpus = 1 }: Size): number {
    const { capacity, costUnit } = this.state;
    const gibPerCore = capacity.memoryGib && capacity.vcpus ? capacity.memoryGib / capacity.vcpus : GIB_PER_CORE;
    return Math.max(1, costUnit === 'price' ? 1 : memoryGib / gibPerCore / vcpus) + MEMORY_TIE_BREAK * memoryGib;
  }

  /** The most that all parts can consume under a time limit. */
  worstCase(size: Size, timeLimitS: number, measure = this.budgetMeasure): number {
    const { splits = 1 } = size;
    if (measure === 'coreHours') return splits * coreHours(size, timeLimitS);
    return splits * (priceOf(size, timeLimitS + (this.state.rents ? RENT_ALLOWANCE_S : 0)) ?? 0);
  }

  /** The inverse of `worstCase`. */
  affordableS(size: Size, amount: number, measure = this.budgetMeasure): number {
    const seconds = affordableSeconds(size, amount / (size.splits ?? 1), measure);
    return Math.floor(seconds - (measure === 'cost' && this.state.rents ? RENT_ALLOWANCE_S : 0));
  }

  /** The limits of the next attempt, in whole seconds and MiB. A missing one means the site's default. */
  limits(size: Size, estimate: Estimate, budgetLeft: number): Limits {
    const wanted = this.state.policy.getsDeclaredLimits
      ? this.declaredLimits(size)
      : this.tentativeLimits(size, estimate);
    const limits = this.enforceable(wanted, size, budgetLeft);
    for (const cap of this.caps) {
      const timeS = this.timeUnderCapS(cap, size, estimate, limits.timeS ?? Infinity);
      if (timeS < (limits.timeS ?? Infinity)) limits.timeS = Math.max(timeS, 1);
    }
    return limits;
  }

  /** The highest limits that a size can have here, within the budget and the caps. */
  maxLimits(size: Size, budgetLeft: number): Required<Limits> {
    const { timeS = Infinity, memoryGib = Infinity } = this.enforceable(this.declaredLimits(size), size, budgetLeft);
    const underCapsS = this.caps.map(({ days, limit, left, measure }) =>
      this.affordableS(size, days ? limit : left, measure),
    );
    return { timeS: Math.min(timeS, ...underCapsS), memoryGib };
  }

  /** Whether some configuration here may allow more than `limit`. After a kill, the last attempt has the most already. */
  offersMore(kind: LimitKind, limit: number): boolean {
    const { grid, policy } = this.state;
    if (policy.getsDeclaredLimits && policy.exceeded[kind]) return false;
    if (kind === 'timeS') return this.maxTimeS > limit;
    return 'memoryGib' in grid.fixed ? Number(grid.fixed.memoryGib) > limit : namesOf(grid).includes('memoryGib');
  }

  /** All that was declared. Where nothing was: the request, or after a kill all that the resource allows. */
  private declaredLimits({ memoryGib, requestedMemoryGib, requestedTimeS }: Size): Limits {
    const {
      capacity,
      policy: { exceeded },
    } = this.state;
    const installedGib = capacity.pool ? undefined : capacity.memoryGib;
    return {
      timeS: finite(this.maxTimeS) ?? (exceeded.timeS ? undefined : requestedTimeS),
      memoryGib: memoryGib ?? (exceeded.memoryGib ? installedGib : requestedMemoryGib),
    };
  }

  /** The limits of an attempt that may be repeated: learnt ones where they pay, else the request; doubled after a kill. */
  private tentativeLimits(size: Size, estimate: Estimate): Limits {
    const { policy } = this.state;
    const declared = { timeS: finite(this.maxTimeS), memoryGib: size.memoryGib };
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
      timeS: limitOf('timeS') ?? (this.caps.length ? CAPPED_TIME_LIMIT_S : undefined),
      memoryGib: limitOf('memoryGib'),
    };
  }

  /** Rounds limits up, and holds them within the budget and the memory of a node. */
  private enforceable({ timeS: wantedS = Infinity, memoryGib }: Limits, size: Size, budgetLeft: number): Limits {
    const timeS = Math.min(Math.ceil(wantedS), this.affordableS(size, budgetLeft));
    const limits: Limits = timeS < Infinity ? { timeS: Math.max(timeS, 1) } : {};
    if (finite(memoryGib)) limits.memoryGib = Math.min(wholeMib(memoryGib!), this.state.capacity.memoryGib ?? Infinity);
    return limits;
  }

  /**
   * The time limit that fits in the remainder of a cap. A rolling cap refills, so under one the job waits for `wantedS`
   * if that takes at most half of the cap, and otherwise for a limit well above its estimated runtime.
   */
  private timeUnderCapS(
    { days, limit, left, measure }: this['caps'][number],
    size: Size,
    estimate: Estimate,
    wantedS: number,
  ): number {
    const affordable = (amount: number): number => this.affordableS(size, amount, measure);
    if (!days) return affordable(left);
    if (wantedS <= affordable(limit / 2)) return wantedS;
    const { exceeded, getsDeclaredLimits } = this.state.policy;
    const expectedS = estimate.runs ? estimate.runtimeS.quantile(0.95) : GUESSED_TIME_S;
    const neededS = Math.max(expectedS, exceeded.timeS ?? 0) * (getsDeclaredLimits ? LAST_TRY_MARGIN : RETRY_GROWTH);
    return Math.min(Math.max(affordable(left), Math.ceil(neededS)), affordable(limit));
  }

  /** Whether a limit below the request frees anything for other jobs, and a kill cannot cost the job its success. */
  private learntLimitPays(key: LimitKind, size: Size): boolean {
    const { job, grid, capacity, rents } = this.state;
    // A killed attempt would use up part of a budget or a fixed quota, or an attempt that a resumable job needs.
    if (rents || job.budget || this.caps.some(({ days }) => !days) || job.application.resumeCommand) return false;
    if (key === 'timeS') return !capacity.pool;
    const { memoryGib = 0 } = size;
    if (capacity.pool && memoryGib * this.parallelParts(size) <= (capacity.freeMemoryGib ?? Infinity)) return false;
    // Memory that the planner chose, or that the program is told of, must be given as written.
    this.fixesMemory ??=
      !('memoryGib' in grid.fixed) || JSON.stringify([job.application, job.environments]).includes('{memoryGib}');
    return !(memoryGib && this.fixesMemory);
  }

  private get budgetMeasure(): CapMeasure {
    return this.costUnit === 'price' ? 'cost' : 'coreHours';
  }
}

const finite = (value: number | undefined): number | undefined => (value! < Infinity ? value : undefined);
