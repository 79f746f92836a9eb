import { normalCdf, type Distribution } from 'mapek/plugin';
import { availableMemory, type Cell } from './cell.js';
import type { Design, FeatureRow } from './design.js';
import { PRIORS } from './priors.js';
import type { Observation } from './observation.js';
import { KalmanFilter } from './kalman-filter.js';
import { MemoryNeed } from './memory-need.js';

/** The variance of a cell's random effect, on the probit scale. */
const NOISE = 0.3;
/** The weight of the regression against a cell's own record, in runs. It is low because failures tend to repeat. */
const PRIOR_WEIGHT = 0.3;
/** With no failure yet, the prior chance halves after this many successes. */
const PRIOR_RUNS = 20;
/** The chance that a timeout, longer than any success, marks a limit that will stop other runs too. */
const CEILING_CHANCE = 0.8;
/** Runtimes and limits within this of each other, in logs, count as equal. */
const SLACK = 0.1;

/** Whether a run counts against its configuration. A run stopped by a tighter limit than necessary does not. */
function isFault(run: Observation, cell: Cell): boolean {
  if (run.status === 'out-of-memory') {
    const { memoryGib } = run.parameters;
    // Without the node's memory, only a success in the same cell shows that a limit was the cause.
    if (typeof memoryGib !== 'number') return !cell.some(({ status }) => status === 'succeeded');
    return availableMemory(run) >= Math.exp(-SLACK) * memoryGib;
  }
  const isOutrun = (other: Observation): boolean =>
    other.status === 'succeeded' && other.logRuntime > run.logRuntime + SLACK;
  return run.status === 'failed' || (run.status === 'timeout' && !cell.some(isOutrun));
}

/**
 * The chance that a run fails: a probit regression over the cells, each input's need for memory, the time ceiling, and
 * each cell's own record.
 */
export class FailureModel {
  private weights?: KalmanFilter;
  private readonly records = new Map<number, { faults: number; runs: number }>();
  private successes = 0;
  private longest = -Infinity;
  private timeouts: number[] = [];
  private readonly needs = new Map<number, MemoryNeed>();
  /** Whether a run has crashed other than by running out of memory. */
  private hasOtherCrashes = false;

  /**
   * The regression is built only if `expectsAny`. Otherwise `needsRefit` reports the first crash, which needs a refit.
   */
  constructor(
    private readonly design: Design,
    expectsAny: boolean,
  ) {
    const sds = design.terms.map(({ kind, factors }) =>
      kind === 'level' ? 2 : kind === 'main' || factors[0]!.role === 'resource' ? 1 : 0.25,
    );
    if (expectsAny)
      this.weights = new KalmanFilter(
        design.terms,
        sds.map((sd) => (sd * PRIORS.failure.sd) ** 2),
        1,
      );
  }

  static isCrash({ status }: Observation): boolean {
    return status === 'failed' || status === 'out-of-memory';
  }

  needsRefit(run: Observation): boolean {
    return !this.weights && FailureModel.isCrash(run);
  }

  /** Updates a cell, whose runs from index `from` are new. */
  update(cell: Cell, point: FeatureRow, from = 0): void {
    const faults = cell.filter((run) => isFault(run, cell));
    const done = cell.filter(({ status }) => status === 'succeeded').length;
    const crashes = faults.filter((run) => FailureModel.isCrash(run)).length;
    if (!this.records.has(point.key) && crashes + done > 0) {
      this.weights?.observe(point.features, [-this.probitOffset(point)], NOISE, crashes > done ? 1 : -1);
    }
    const [least, most] = this.design.memory;
    if (this.weights && least < most && (done || faults.some(({ status }) => status === 'out-of-memory'))) {
      this.needOf(point).observe(point, done > 0);
    }
    this.hasOtherCrashes ||= faults.some(({ status }) => status === 'failed');
    this.records.set(point.key, { faults: faults.length, runs: faults.length + done });
    for (const { status, logRuntime } of cell.slice(from)) {
      if (status === 'timeout') this.timeouts.push(logRuntime);
      if (status !== 'succeeded') continue;
      this.successes++;
      this.longest = Math.max(this.longest, logRuntime);
    }
    this.timeouts = this.timeouts.filter((logRuntime) => logRuntime + SLACK > this.longest).slice(-8);
  }

  /** Returns a rough figure if `runtimeS` is missing. `overflow` is the probability of exceeding the node's memory. */
  at(point: FeatureRow, runtimeS?: Distribution, overflow = 0): number {
    const { weights, timeouts } = this;
    const regressed = weights
      ? normalCdf(
          (this.probitOffset(point) + weights.mean(point.features)) /
            Math.sqrt(NOISE + (runtimeS ? weights.variance(point.features) : NOISE)),
        )
      : runtimeS
        ? (normalCdf(this.probitOffset(point)) * PRIOR_RUNS) / (PRIOR_RUNS + this.successes)
        : 0;
    const fromNeed = this.needs.get(point.settingKey)?.chanceOfOverflow(point, regressed) ?? regressed;
    let chance = Math.max(fromNeed, overflow, this.hasOtherCrashes ? regressed : 0);
    if (runtimeS && timeouts.length) {
      const isCeiling = 1 - (1 - CEILING_CHANCE) ** timeouts.length;
      chance += (1 - chance) * isCeiling * (1 - runtimeS.cdf(Math.exp(Math.max(...timeouts))));
    }
    const record = this.records.get(point.key);
    if (!record) return chance;
    // Each consecutive failure makes it likelier that the configuration is the cause.
    const priorWeight = this.hasOnlyFailed(point) ? PRIOR_WEIGHT ** record.faults : PRIOR_WEIGHT;
    return (record.faults + priorWeight * chance) / (record.runs + priorWeight);
  }

  /** Whether the cell has been tried, and has only failed. */
  hasOnlyFailed({ key }: FeatureRow): boolean {
    const record = this.records.get(key);
    return record !== undefined && record.faults > 0 && record.faults === record.runs;
  }

  private needOf({ settingKey }: FeatureRow): MemoryNeed {
    const need =
      this.needs.get(settingKey) ?? new MemoryNeed(this.design.factors.some(({ role }) => role === 'tunable'));
    this.needs.set(settingKey, need);
    return need;
  }

  private probitOffset({ logMemory }: FeatureRow): number {
    const [least, most] = this.design.memory;
    return PRIORS.failure.mean + PRIORS.failure.memorySlope * (logMemory - (least + most) / 2);
  }
}
