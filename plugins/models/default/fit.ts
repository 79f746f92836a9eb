import { logNormal, type Configuration, type Estimate, type QuickEstimate } from 'mapek/plugin';
import { peaks, RUNS_OF_CELL, runtimes, type Cell } from './cell.js';
import { Design, kept, type Place } from './design.js';
import { changeIn, RUNS_TO_BELIEVE } from './drift.js';
import { Failures } from './failures.js';
import { memoryLaw, runtimeLaw } from './laws.js';
import type { Lessons } from './lessons.js';
import { PRIORS } from './priors.js';
import type { Scope } from './scope.js';
import { distributionOf, Surface } from './surface.js';
import type { Sample, Trial } from './trial.js';
import type { Work } from './work.js';

/** How much work goes into a fit. */
export interface Effort {
  sampled: number;
  steps: number;
  curves: number;
}

/** With no run to go by, a job is taken to need ten minutes, give or take a factor of ten. */
const GUESS = { logRuntime: Math.log(600), sd: 1.4 };
/** The log runtime at which the priors' small effects are as stated, and how far from it they keep changing. */
const USUAL = { logRuntime: 5.5, reach: 2.5 };
/** Memory follows its law less closely than runtime does. */
const MEMORY_ROUGHNESS = 1.5;
/** A fit is made afresh when its runs have grown by this share. A repeat counts for less than a new cell. */
const GROWTH = { young: 0.05, settled: 0.3 };
const SETTLED_RUNS = 50;
const REPEAT_WEIGHT = 0.2;
const SURPRISING_SDS = 3;
const MAX_TRIED = 64;
const MAX_GLANCES = 20_000;

/** What one application's runs say of one space. */
export class Fit {
  readonly design: Design;
  private readonly cells = new Map<number, Cell>();
  private readonly glances = new Map<number, QuickEstimate>();
  private runtime!: Surface;
  private memory?: Surface;
  private failures!: Failures;
  /** The runs that say something of the runtime. */
  private backing = 0;
  private room: number;
  private surprises = 0;
  private readonly isInWholeSeconds: boolean;

  private constructor(
    private readonly runs: readonly Sample[],
    private readonly scope: Scope,
    private readonly effort: Effort,
    readonly lessons: Lessons | undefined,
  ) {
    this.design = new Design(runs, scope);
    this.room = runs.length * (runs.length < SETTLED_RUNS ? GROWTH.young : GROWTH.settled);
    this.isInWholeSeconds = runs.every(({ isWhole }) => isWhole);
  }

  /** `history` is oldest first. */
  static *of(history: readonly Sample[], scope: Scope, effort: Effort, lessons?: Lessons): Work<Fit> {
    let runs = history.map((run) => completed(run, scope));
    // After a change the older runs still tell the shape. Those before the change before it are let go.
    for (let changes = 0; ; changes++) {
      const fit = new Fit(runs, scope, effort, lessons);
      yield* fit.fitRuntime();
      yield;
      const at = changes < 3 ? fit.change() : undefined;
      if (at === undefined) return yield* fit.fitTheRest();
      runs = runs.flatMap((run, i) => (run.isOld ? [] : i < at ? { ...run, isOld: true } : run));
    }
  }

  get size(): number {
    return this.cells.size;
  }

  /** Takes in one more run, or says with false that it is time for a new fit. */
  absorb(sample: Sample): boolean {
    const run = completed(sample, this.scope);
    this.room -= this.cells.has(this.design.keyOf(run)) ? REPEAT_WEIGHT : 1;
    if (this.room < 0 || this.design.lacks(run) || this.failures.isBlindTo(run)) return false;
    if (run.peakMemoryGib && run.status === 'succeeded' && !this.memory) return false;
    if (run.status === 'succeeded' || run.status === 'timeout') {
      const { centre, learnable, scatter } = this.runtime.at(this.locate(run));
      const isSurprise = (run.logRuntime - centre) ** 2 > SURPRISING_SDS ** 2 * (learnable + scatter);
      this.surprises = isSurprise ? this.surprises + 1 : 0;
      if (this.surprises >= RUNS_TO_BELIEVE || this.runtime.isEmpty) return false;
    }
    const cell = this.file(run);
    this.runtime.update(cell);
    this.memory?.update(cell);
    this.failures.update(cell, this.locate(run), cell.length - 1);
    return true;
  }

  estimate(trial: Trial): Estimate {
    const place = this.locate(trial);
    const { runtimeS, learnable } = this.runtimeAt(place);
    const memoryGib = this.memory && distributionOf(this.memory.at(place));
    const { memoryGib: installed } = trial.parameters;
    const overflow = memoryGib && typeof installed === 'number' ? 1 - memoryGib.cdf(installed) : 0;
    return { runtimeS, learnable, memoryGib, failure: this.failures.at(place, runtimeS, overflow), runs: this.backing };
  }

  /** A quick median and chance of failure. It is kept until the cell runs again: other runs move it little. */
  glance(trial: Trial): QuickEstimate {
    const key = this.design.keyOf(trial);
    let glance = this.glances.get(key);
    if (!glance) {
      if (this.glances.size >= MAX_GLANCES) this.glances.clear();
      this.glances.set(key, (glance = this.freshGlance(trial)));
    }
    return glance;
  }

  private freshGlance(trial: Trial): QuickEstimate {
    const place = this.locate(trial);
    const overflows = this.memory && Math.exp(this.memory.glance(place, 1)) > Number(trial.parameters.memoryGib);
    return {
      runtimeS: Math.exp(this.runtime.glance(place, Math.ceil(this.effort.curves / 8))),
      failure: this.failures.at(place, undefined, overflows ? 0.9 : 0),
    };
  }

  /** The log runtime of a configuration with the inputs of `setting`. */
  lesson(configuration: Configuration, setting: Trial): number {
    return this.runtime.glance(this.design.locate(configuration, setting), this.effort.curves);
  }

  /** The configurations that succeeded lately. */
  tried(): Configuration[] {
    const done = [...this.cells.values()].map((cell) => cell.at(-1)!).filter(({ status }) => status === 'succeeded');
    return done.slice(-MAX_TRIED);
  }

  private runtimeAt(place: Place): Pick<Estimate, 'runtimeS' | 'learnable'> {
    if (this.runtime.isEmpty) {
      // Among configurations that the priors cannot tell apart, the middling one is a little the safest.
      const sd = GUESS.sd + 1e-4 * Math.log(this.runtime.remoteness(place));
      return { runtimeS: logNormal(Math.exp(this.runtime.smooth(place)), sd), learnable: 0 };
    }
    const belief = this.runtime.at(place);
    const rounding = this.isInWholeSeconds ? Math.log1p(0.5 / Math.max(1, Math.exp(belief.centre))) : 0;
    belief.scatter += rounding ** 2 + (PRIORS.hidden / this.backing) ** 2;
    const learnable = this.failures.isHopeless(place) ? 0 : belief.learnable / (belief.learnable + belief.scatter);
    return { runtimeS: distributionOf(belief), learnable };
  }

  private locate(trial: Trial): Place {
    const place = this.design.locate(trial);
    if (this.lessons) place.lessons = this.lessons.at(trial);
    return place;
  }

  private file(run: Sample): Cell {
    const key = this.design.keyOf(run);
    this.glances.delete(key);
    const cell = this.cells.get(key) ?? [];
    if (cell.push(run) > RUNS_OF_CELL) cell.shift();
    this.cells.delete(key);
    this.cells.set(key, cell);
    if (run.status === 'succeeded' || run.status === 'timeout') this.backing++;
    return cell;
  }

  private *fitRuntime(): Work<void> {
    const { design, lessons } = this;
    for (const run of this.runs) {
      this.file(run);
      yield;
    }
    this.runtime = yield* Surface.fit(
      {
        ...this.effort,
        design,
        measure: runtimes,
        locate: (cell) => this.locate(cell[0]!),
        law: (usesDonors) => runtimeLaw(design, lessons?.count ?? 0, usesDonors),
        taught: new Set(design.terms.filter((term) => lessons?.covers(term))),
        roughness: (mean) =>
          Math.exp(-PRIORS.shortness * Math.max(-USUAL.reach, Math.min(USUAL.reach, mean - USUAL.logRuntime))),
      },
      [...this.cells.values()],
    );
    if (!this.runtime.isEmpty) return;
    const corners = this.scope.corners.map((corner) => kept(this.locate(corner)));
    this.runtime.level(
      corners,
      corners.map(() => GUESS.logRuntime),
    );
  }

  private *fitTheRest(): Work<Fit> {
    const { design, effort } = this;
    const cells = [...this.cells.values()];
    const locate = (cell: Cell): Place => design.locate(cell[0]!);
    if (cells.some((cell) => peaks(cell).values.length)) {
      this.memory = yield* Surface.fit(
        {
          design,
          locate,
          measure: peaks,
          law: memoryLaw,
          taught: new Set(),
          roughness: () => MEMORY_ROUGHNESS,
          sampled: effort.sampled,
          steps: effort.steps / 3,
          curves: Math.min(effort.curves, 8),
        },
        cells,
      );
    }
    this.failures = new Failures(
      design,
      this.runs.some((run) => Failures.isCrash(run)),
    );
    for (const cell of cells) {
      this.failures.update(cell, locate(cell));
      yield;
    }
    return this;
  }

  /** The index of the first run after a change that the fit does not yet know of. */
  private change(): number | undefined {
    const isCurrent = ({ status, isOld }: Sample): boolean => status === 'succeeded' && !isOld;
    const cells = [...this.cells.values()].map((cell) => cell.filter(isCurrent)).filter((cell) => cell.length);
    const startIn = (runs: Sample[], valueOf: (run: Sample) => number): number => {
      const at = changeIn(runs.map(valueOf));
      return at === undefined ? -1 : this.runs.indexOf(runs[at]!);
    };
    // Repeats show a change directly. Otherwise it shows in how the fit misses each cell's latest run.
    const repeated = Math.max(-1, ...cells.map((cell) => startIn(cell, ({ logRuntime }) => logRuntime)));
    if (repeated > 0) return repeated;
    const latest = cells.map((cell) => cell.at(-1)!);
    if (latest.length < 12) return undefined;
    const misses = new Map(latest.map((run) => [run, run.logRuntime - this.runtime.smooth(this.locate(run), 1)]));
    const resources = [...new Set(latest.map(({ resource }) => resource))];
    const series = [latest, ...resources.map((name) => latest.filter(({ resource }) => resource === name))];
    return series
      .filter(({ length }) => length >= 12)
      .map((runs) => startIn(runs, (run) => misses.get(run)!))
      .find((at) => at > 0);
  }
}

/** A run that was recorded without the size of its nodes had what its resource has. */
function completed(run: Sample, { hardware }: Scope): Sample {
  const fixed = hardware.get(run.resource);
  for (const name in fixed)
    if (!(name in run.parameters)) return { ...run, parameters: { ...fixed, ...run.parameters } };
  return run;
}
