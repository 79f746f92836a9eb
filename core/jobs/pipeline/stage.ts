// The planning problem: stages of tasks, and the options that each stage has.
import jStat from 'jstat';
import { normalCdf, type Distribution } from '../../distributions.js';
import type { Random } from '../../random.js';
import type { RunOutcome } from '../plan/utility.js';

/** One way to run the tasks of a stage. */
export interface StageOption {
  /** The runtime of the stage's largest task, by its standard normal score. */
  runtimeAt(z: number): number;
  /** The share of the variance of log runtime that is the model's error, and so common to all tasks of the stage. */
  commonVariance: number;
  failure: number;
  /** `timeS` leaves out the wait. */
  outcomeOf(runtimeS: number): RunOutcome;
  /** The wait in a site's queue, for each task. */
  waitS: number;
  /** When other jobs will have made room in the pool. */
  notBeforeS: number;
  /** Where it runs, and the share of that capacity which one task takes; 0 if the capacity is unlimited. */
  pool: string;
  share: number;
  /** The budget that one task needs if it is not to be stopped. */
  reserve: number;
}

/** Tasks of one step that get the same option. */
export interface Stage<O extends StageOption = StageOption> {
  options: O[];
  /** For each task, its runtime as a share of the largest task's. */
  scales: number[];
  /** The indices of the stages that any of its tasks waits for. All are lower than its own. */
  parents: number[];
}

/** A task, or with no `stage` the end of a whole step. */
export interface TaskNode {
  stage?: number;
  scale: number;
  /** The indices of the nodes that it waits for. */
  parents: number[];
}

const Z = { max: 4, step: 0.25 };
const MAX_TRIES = 20;

/** A distribution's quantile by normal score, interpolated from a table. */
export function tabulated(distribution: Pick<Distribution, 'quantile'>): (z: number) => number {
  const last = (2 * Z.max) / Z.step;
  const table = Float64Array.from({ length: last + 1 }, (_, i) => distribution.quantile(normalCdf(i * Z.step - Z.max)));
  return (z) => {
    const position = Math.min(Math.max((z + Z.max) / Z.step, 0), last - 1e-9);
    const i = Math.floor(position);
    return table[i]! + (position - i) * (table[i + 1]! - table[i]!);
  };
}

/** How often a task runs until it succeeds, for a uniform draw `u`. */
export const triesFor = (u: number, failure: number): number =>
  u >= failure ? 1 : Math.min(MAX_TRIES, 1 + Math.floor(Math.log(u) / Math.log(Math.min(failure, 0.999))));

/** How many tasks run at the same time. */
export const slotsOf = ({ share }: Pick<StageOption, 'share'>): number => Math.max(1, Math.floor(1 / share + 1e-9));

/** Unlike `normalQuantile`, it fills no cache. */
export const normalScore = (p: number): number => jStat.normal.inv(p, 0, 1);

/** The middles of `count` equally likely intervals of [0, 1]. */
export const strata = (count: number): Float64Array =>
  Float64Array.from({ length: count }, (_, i) => (i + 0.5) / count);

/** Shuffled strata are a Latin hypercube sample. */
export function shuffled(values: Float64Array, random: Random): Float64Array {
  const copy = values.slice();
  for (let i = copy.length - 1; i > 0; i--) {
    const j = Math.floor(random() * (i + 1));
    const swapped = copy[i]!;
    copy[i] = copy[j]!;
    copy[j] = swapped;
  }
  return copy;
}
