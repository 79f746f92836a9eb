import { logNormal, type Configuration, type Estimate, type QuickEstimate } from 'mapek/plugin';
import { peaks, runtimes, type Cell } from './cell.js';
import { CellTable } from './cell-table.js';
import { Design, copyRow, type FeatureRow } from './design.js';
import { firstRunAfterChange, MIN_RUNS_AFTER_CHANGE } from './change-point.js';
import { singleCoreRows } from './cpu-time.js';
import { FailureModel } from './failures.js';
import { memoryMeanFunction, runtimeMeanFunction, type WorkingSet } from './mean-function.js';
import type { TransferPrior } from './transfer-prior.js';
import { PRIORS } from './priors.js';
import { withHardware, type SearchSpace } from './search-space.js';
import { toDistribution } from './predictive.js';
import { ResponseSurface } from './response-surface.js';
import type { Observation, ModelInput } from './observation.js';
import type { Resumable } from './resumable.js';

/** The size of a fit: the cells that MCMC sees, its steps, and the draws that are kept. */
export interface Effort {
  sampled: number;
  steps: number;
  curves: number;
}

/**
 * With no runs, a job is assumed to take ten minutes, within a factor of ten. Only a share of the prior's speed-up is
 * assumed, since too large a first machine can waste much more than too small a one. Less is assumed where
 * there are parameters to tune, since a small machine shows their effect more cheaply.
 */
const GUESS = { logRuntime: Math.log(600), sd: 1.4, speedUpShare: { usual: 0.8, withTunables: 0.4 } };
/** Peak memory depends less on the machine than runtime does, so its small effects are scaled down. */
const MEMORY_ROUGHNESS = 0.5;
/** A refit is due when the history has grown by this share. A repeat counts for less than a new cell. */
const GROWTH = { young: 0.05, settled: 0.3 };
const SETTLED_RUNS = 50;
const REPEAT_WEIGHT = 0.2;
const SURPRISING_SDS = 3;
const MAX_QUICK_DRAWS = 16;
const MAX_MEMORY_DRAWS = 38;
const MAX_QUICK_ESTIMATES = 20_000;

/** The runtime, memory and failure models of one application on one search space. */
export class Fit {
  readonly design: Design;
  private readonly cells = new CellTable();
  private readonly quickEstimates = new Map<number, QuickEstimate>();
  private runtime!: ResponseSurface;
  private memory?: ResponseSurface;
  private failures!: FailureModel;
  /** The number of runs that measured or bounded the runtime. */
  private informativeRuns = 0;
  private growthLeft: number;
  private surprises = 0;
  /** The runs that the fit includes, as they were given. Undefined once it is stale. */
  private history: readonly Observation[] | undefined;
  private readonly residuals = new WeakMap<Observation, number>();
  private readonly isInWholeSeconds: boolean;

  private constructor(
    private readonly runs: readonly Observation[],
    private readonly space: SearchSpace,
    private readonly effort: Effort,
    readonly transfer: TransferPrior | undefined,
  ) {
    this.design = new Design(runs, space);
    this.growthLeft = runs.length * (runs.length < SETTLED_RUNS ? GROWTH.young : GROWTH.settled);
    this.isInWholeSeconds = runs.every(({ isWhole }) => isWhole);
  }

  /** `history` is oldest first. */
  static *of(
    history: readonly Observation[],
    space: SearchSpace,
    effort: Effort,
    transfer?: TransferPrior,
  ): Resumable<Fit> {
    let runs = history.map((run) => withHardware(run, space));
    // Runs before the latest change point still inform the shape. Runs before the previous one are dropped.
    for (let changes = 0; ; changes++) {
      const fit = new Fit(runs, space, effort, transfer);
      fit.history = history;
      yield* fit.fitRuntime();
      yield;
      const residualOf = (run: Observation): number => run.logRuntime - fit.runtime.smooth(fit.locate(run), 1);
      const at = changes < 3 ? firstRunAfterChange(runs, fit.cells.all(), residualOf) : undefined;
      if (at === undefined) return yield* fit.fitMemoryAndFailures();
      runs = runs.flatMap((run, i) => (run.isOld ? [] : i < at ? { ...run, isOld: true } : run));
    }
  }

  /**
   * Adds the runs at the end of `history` that are new, without resampling. Returns false if a full refit is needed:
   * the history has grown too much, or has changed other than at its ends.
   */
  extendTo(history: readonly Observation[]): boolean {
    const old = this.history;
    if (!old) return false;
    const shared = history.lastIndexOf(old.at(-1)!) + 1;
    const isContinued =
      (shared > 0 || !old.length) &&
      history.length >= old.length &&
      history.every((run, i) => i >= shared || run === old[old.length - shared + i]);
    const isCurrent = isContinued && history.slice(shared).every((run) => this.add(run));
    this.history = isCurrent ? history : undefined;
    return isCurrent;
  }

  /** A run's log runtime minus the fit's mean for it today. Cached, and so only as fresh as the last resampling. */
  residual(run: Observation): number {
    let residual = this.residuals.get(run);
    if (residual === undefined) {
      residual = run.logRuntime - this.runtime.smooth(this.locate(withHardware(run, this.space)), 2);
      this.residuals.set(run, residual);
    }
    return residual;
  }

  private add(observation: Observation): boolean {
    const run = withHardware(observation, this.space);
    this.growthLeft -= this.cells.has(this.design.keyOf(run)) ? REPEAT_WEIGHT : 1;
    if (this.growthLeft < 0 || this.design.needsColumn(run) || this.failures.needsRefit(run)) return false;
    if (run.peakMemoryGib && run.status === 'succeeded' && !this.memory) return false;
    if (run.status === 'succeeded' || run.status === 'timeout') {
      const { centre, learnable, scatter } = this.runtime.at(this.locate(run));
      const isSurprise = (run.logRuntime - centre) ** 2 > SURPRISING_SDS ** 2 * (learnable + scatter);
      this.surprises = isSurprise ? this.surprises + 1 : 0;
      if (this.surprises >= MIN_RUNS_AFTER_CHANGE || this.runtime.isEmpty) return false;
    }
    const cell = this.addToCell(run);
    this.runtime.update(cell);
    this.memory?.update(cell);
    this.failures.update(cell, this.locate(run), cell.length - 1);
    return true;
  }

  estimate(input: ModelInput): Estimate {
    const point = this.locate(input);
    const { runtimeS, learnable } = this.runtimeAt(point);
    const memoryGib = this.memory && toDistribution(this.memory.at(point));
    const { memoryGib: installed } = input.parameters;
    const overflow = memoryGib && typeof installed === 'number' ? 1 - memoryGib.cdf(installed) : 0;
    return {
      runtimeS,
      learnable,
      memoryGib,
      failure: this.failures.at(point, runtimeS, overflow),
      runs: this.informativeRuns,
    };
  }

  /** A rough median and failure probability, cached until the cell runs again. */
  quickEstimate(input: ModelInput): QuickEstimate {
    const key = this.design.keyOf(input);
    let quickEstimate = this.quickEstimates.get(key);
    if (!quickEstimate) {
      if (this.quickEstimates.size >= MAX_QUICK_ESTIMATES) this.quickEstimates.clear();
      this.quickEstimates.set(key, (quickEstimate = this.computeQuickEstimate(input)));
    }
    return quickEstimate;
  }

  private computeQuickEstimate(input: ModelInput): QuickEstimate {
    const point = this.locate(input);
    const overflows = this.memory && Math.exp(this.memory.quickEstimate(point, 1)) > Number(input.parameters.memoryGib);
    return {
      runtimeS: Math.exp(
        this.runtime.quickEstimate(point, Math.min(MAX_QUICK_DRAWS, Math.ceil(this.effort.curves / 8))),
      ),
      failure: this.failures.at(point, undefined, overflows ? 0.9 : 0),
    };
  }

  /** The log runtime of a configuration with the inputs of `setting`. */
  sourceCurve(configuration: Configuration, setting: ModelInput): number {
    return this.runtime.quickEstimate(this.design.locate(configuration, setting), this.effort.curves);
  }

  tried(): Configuration[] {
    return this.cells.tried();
  }

  private runtimeAt(point: FeatureRow): Pick<Estimate, 'runtimeS' | 'learnable'> {
    if (this.runtime.isEmpty) {
      const share = this.transfer ? 1 : GUESS.speedUpShare[this.space.tunables.size ? 'withTunables' : 'usual'];
      const shape = (this.runtime.smooth(point) - GUESS.logRuntime) * share;
      // Break ties in favour of configurations near the middle of the space.
      const logMedian = GUESS.logRuntime + shape + 1e-4 * Math.log(this.runtime.linearVariance(point));
      return { runtimeS: logNormal(Math.exp(logMedian), GUESS.sd), learnable: 0 };
    }
    const predictive = this.runtime.at(point);
    const rounding = this.isInWholeSeconds ? Math.log1p(0.5 / Math.max(1, Math.exp(predictive.centre))) : 0;
    predictive.scatter += rounding ** 2 + (PRIORS.hidden / this.informativeRuns) ** 2;
    const learnable = this.failures.hasOnlyFailed(point)
      ? 0
      : predictive.learnable / (predictive.learnable + predictive.scatter);
    return { runtimeS: toDistribution(predictive), learnable };
  }

  private locate(input: ModelInput): FeatureRow {
    const point = this.design.locate(input);
    if (this.transfer) point.sourceCurves = this.transfer.at(input);
    return point;
  }

  private addToCell(run: Observation): Cell {
    const key = this.design.keyOf(run);
    this.quickEstimates.delete(key);
    if (run.status === 'succeeded' || run.status === 'timeout') this.informativeRuns++;
    return this.cells.add(key, run);
  }

  private *fitRuntime(): Resumable<void> {
    const { design, transfer } = this;
    for (const run of this.runs) {
      this.addToCell(run);
      yield;
    }
    const cells = this.cells.all();
    const workingSet = this.workingSet();
    this.runtime = yield* ResponseSurface.fit(
      {
        ...this.effort,
        design,
        measure: runtimes,
        locate: (cell) => this.locate(cell[0]!),
        meanFunction: (usesTransfer) => runtimeMeanFunction(design, transfer, usesTransfer, workingSet),
        transferredTerms: new Set(design.terms.filter((term) => transfer?.covers(term))),
        roughness: 1,
      },
      cells,
      singleCoreRows(cells).filter(({ cell }) => !this.cells.has(design.keyOf(cell[0]!))),
    );
    if (!this.runtime.isEmpty) return;
    const corners = this.space.corners.map((corner) => copyRow(this.locate(corner)));
    this.runtime.level(
      corners,
      corners.map(() => GUESS.logRuntime),
    );
  }

  /** The latest run whose peak memory left headroom, which shows that its data fitted. */
  private workingSet(): WorkingSet | undefined {
    const usedShare = ({ peakMemoryGib, parameters }: Observation): number =>
      Number(peakMemoryGib) / Number(parameters.memoryGib);
    const run = this.runs.findLast(
      (each) => each.status === 'succeeded' && usedShare(each) > 0 && usedShare(each) < PRIORS.workingSet.fullShare,
    );
    return run && { point: copyRow(this.locate(run)), logUsedShare: Math.log(usedShare(run)) };
  }

  private *fitMemoryAndFailures(): Resumable<Fit> {
    const { design, effort } = this;
    const cells = this.cells.all();
    const locate = (cell: Cell): FeatureRow => design.locate(cell[0]!);
    if (cells.some((cell) => peaks(cell).values.length)) {
      this.memory = yield* ResponseSurface.fit(
        {
          design,
          locate,
          measure: peaks,
          meanFunction: memoryMeanFunction,
          transferredTerms: new Set(),
          roughness: MEMORY_ROUGHNESS,
          sampled: effort.sampled,
          steps: effort.steps / 4,
          curves: Math.min(MAX_MEMORY_DRAWS, Math.ceil(effort.curves / 4) + 6),
        },
        cells,
      );
    }
    this.failures = new FailureModel(
      design,
      this.runs.some((run) => FailureModel.isCrash(run)),
    );
    for (const cell of cells) {
      this.failures.update(cell, locate(cell));
      yield;
    }
    return this;
  }
}
