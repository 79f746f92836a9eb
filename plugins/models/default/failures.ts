import { normalCdf, type Distribution } from 'mapek/plugin';
import { memoryHad, type Cell } from './cell.js';
import type { Design, Place } from './design.js';
import { PRIORS } from './priors.js';
import type { Sample } from './trial.js';
import { Weights } from './weights.js';

/** The variance of a cell's own leaning, on the probit scale. */
const NOISE = 0.5;
/** What the other cells say of one counts as this many of its own runs: a configuration that failed fails again. */
const HEARSAY = 0.3;
/** With no failure yet, the prior chance halves after this many successes. */
const PRIOR_RUNS = 20;
/** The chance that a timeout, longer than any success, marks a limit that will stop other runs too. */
const CEILING_CHANCE = 0.8;
/** Runtimes and limits within this of each other, in logs, count as equal. */
const SLACK = 0.1;

/** A run that was stopped at a limit below what its node has says nothing against the configuration. */
function isFault(run: Sample, cell: Cell): boolean {
  if (run.status === 'out-of-memory')
    return !(memoryHad(run) < Math.exp(-SLACK) * Number(run.parameters.memoryGib ?? Infinity));
  const isOutrun = (other: Sample): boolean =>
    other.status === 'succeeded' && other.logRuntime > run.logRuntime + SLACK;
  return run.status === 'failed' || (run.status === 'timeout' && !cell.some(isOutrun));
}

/** The chance that a run fails: a probit regression over the cells, each cell's own record, and the time ceiling. */
export class Failures {
  private weights?: Weights;
  private readonly records = new Map<number, { faults: number; runs: number }>();
  private successes = 0;
  private longest = -Infinity;
  private timeouts: number[] = [];

  /** Without `expectsAny`, `isBlindTo` says when to start again. */
  constructor(
    private readonly design: Design,
    expectsAny: boolean,
  ) {
    const sds = design.terms.map(({ kind, factors }) =>
      kind === 'level' ? 2 : kind === 'main' || factors[0]!.role === 'resource' ? 1 : 0.25,
    );
    if (expectsAny)
      this.weights = new Weights(
        design.terms,
        sds.map((sd) => (sd * PRIORS.failure.sd) ** 2),
        1,
      );
  }

  static isCrash({ status }: Sample): boolean {
    return status === 'failed' || status === 'out-of-memory';
  }

  isBlindTo(run: Sample): boolean {
    return !this.weights && Failures.isCrash(run);
  }

  /** Takes in a cell whose runs from `from` on are new. */
  update(cell: Cell, place: Place, from = 0): void {
    const faults = cell.filter((run) => isFault(run, cell));
    const done = cell.filter(({ status }) => status === 'succeeded').length;
    const crashes = faults.filter((run) => Failures.isCrash(run)).length;
    if (!this.records.has(place.key) && crashes + done > 0) {
      this.weights?.observe(place.features, [-this.leaning(place)], NOISE, crashes > done ? 1 : -1);
    }
    this.records.set(place.key, { faults: faults.length, runs: faults.length + done });
    for (const { status, logRuntime } of cell.slice(from)) {
      if (status === 'timeout') this.timeouts.push(logRuntime);
      if (status !== 'succeeded') continue;
      this.successes++;
      this.longest = Math.max(this.longest, logRuntime);
    }
    this.timeouts = this.timeouts.filter((logRuntime) => logRuntime + SLACK > this.longest).slice(-8);
  }

  /** Without a `runtimeS` it is a quick figure. `overflow` is the chance that the memory will not do. */
  at(place: Place, runtimeS?: Distribution, overflow = 0): number {
    const { weights, timeouts } = this;
    let chance = weights
      ? normalCdf(
          (this.leaning(place) + weights.mean(place.features)) /
            Math.sqrt(NOISE + (runtimeS ? weights.variance(place.features) : NOISE)),
        )
      : runtimeS
        ? (normalCdf(this.leaning(place)) * PRIOR_RUNS) / (PRIOR_RUNS + this.successes)
        : 0;
    chance = Math.max(chance, overflow);
    if (runtimeS && timeouts.length) {
      const isCeiling = 1 - (1 - CEILING_CHANCE) ** timeouts.length;
      chance += (1 - chance) * isCeiling * (1 - runtimeS.cdf(Math.exp(Math.max(...timeouts))));
    }
    const record = this.records.get(place.key);
    if (!record) return chance;
    // Each failure in a row makes it likelier that the configuration is at fault, and not its luck.
    const hearsay = this.isHopeless(place) ? HEARSAY ** record.faults : HEARSAY;
    return (record.faults + hearsay * chance) / (record.runs + hearsay);
  }

  /** Whether the cell has been tried, and has only failed. */
  isHopeless({ key }: Place): boolean {
    const record = this.records.get(key);
    return record !== undefined && record.faults > 0 && record.faults === record.runs;
  }

  private leaning({ logMemory }: Place): number {
    const [least, most] = this.design.memory;
    return PRIORS.failure.mean + PRIORS.failure.memorySlope * (logMemory - (least + most) / 2);
  }
}
