import type { Job } from '../../../descriptors/index.js';
import type { Interval } from '../../distributions.js';
import type { Size } from '../../knowledge/configuration.js';
import type { Grid } from '../analyze/grid.js';
import { affordableSeconds, coreHours, coresOf, energyKwh, priceOf, RENT_ALLOWANCE_S, type CostUnit } from '../cost.js';
import type { Capacity } from '../execute/backend.js';
import type { Overhead } from '../learn/model-cache.js';
import type { CapBalance, CapMeasure } from './caps.js';
import type { RunOutcome } from './utility.js';

/** The state of one resource at the moment of a plan. */
export interface ResourceState {
  job: Job;
  grid: Grid;
  capacity: Capacity;
  overhead: Overhead;
  rents: boolean;
  costUnit: CostUnit;
  /** The spending cap and the quotas that apply here. */
  caps: CapBalance[];
  /** For a pool, whose queue is the controller's own: the expected wait for a number of cores. */
  poolWaitS?: (cores: number) => Interval | undefined;
}

/** An attempt under a cap or a quota reserves its worst case, so it needs a time limit. This is the default one. */
export const CAPPED_TIME_LIMIT_S = 86_400;
/** The memory that goes with one core, where the backend does not report its nodes. */
const GIB_PER_CORE = 4;
/** Each GiB raises the cost by this share, so that of two otherwise equal candidates the smaller wins. */
const MEMORY_TIE_BREAK = 1e-6;

/** Turns a runtime on one resource into time, cost and energy. */
export class ResourceModel {
  readonly grid: Grid;
  readonly costUnit: CostUnit;
  readonly caps: CapBalance[];
  /** The longest time limit that the job's descriptor and the backend allow. */
  readonly maxTimeS: number;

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

  waitInterval(size: Size): Interval {
    const { capacity, overhead, poolWaitS } = this.state;
    const { freeWaitS, busyWaitS, waitS } = overhead;
    if (capacity.freeVcpus === undefined) return waitS;
    const cores = coresOf(size) * this.parallelParts(size);
    const pool = poolWaitS?.(cores);
    if (pool) return { p05: freeWaitS + pool.p05, p50: freeWaitS + pool.p50, p95: freeWaitS + pool.p95 };
    const [p50, p95] =
      cores <= capacity.freeVcpus ? [freeWaitS, freeWaitS] : [busyWaitS, Math.max(waitS.p95, 2 * busyWaitS)];
    return { p05: waitS.p05, p50, p95 };
  }

  /** Cost and energy are NaN where the resource does not give its price or its watts. */
  outcomes(size: Size): (runtimeS: number) => RunOutcome {
    const { overhead, rents, costUnit } = this.state;
    const { splits = 1 } = size;
    const waitS = this.waitInterval(size).p50;
    const waves = Math.ceil(splits / this.parallelParts(size));
    const paidSetUpS = rents ? overhead.setUpS : 0;
    const costOf = (of: Size, seconds: number): number =>
      costUnit === 'core-hours' ? coreHours(this.allocated(of), seconds) : (priceOf(of, paidSetUpS + seconds) ?? NaN);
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
   * The factor on a cost when candidates are compared. On a shared node, memory beyond a job's share keeps cores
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
    if (measure === 'coreHours') return splits * coreHours(this.allocated(size), timeLimitS);
    return splits * (priceOf(size, timeLimitS + (this.state.rents ? RENT_ALLOWANCE_S : 0)) ?? 0);
  }

  /** The inverse of `worstCase`. */
  affordableS(size: Size, amount: number, measure = this.budgetMeasure): number {
    const seconds = affordableSeconds(this.allocated(size), amount / (size.splits ?? 1), measure);
    return Math.floor(seconds - (measure === 'cost' && this.state.rents ? RENT_ALLOWANCE_S : 0));
  }

  /** An exclusive node counts with all its cores, however few the job asks for. */
  private allocated(size: Size): Size {
    const { exclusiveVcpus } = this.state.capacity;
    return exclusiveVcpus ? { ...size, vcpus: exclusiveVcpus } : size;
  }

  private get budgetMeasure(): CapMeasure {
    return this.costUnit === 'price' ? 'cost' : 'coreHours';
  }
}
