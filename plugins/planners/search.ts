import { TimeSlice, type Configuration, type Grid, type PlanningProblem, type Random } from 'mapek/plugin';
import { byScore, scoreConfiguration, type ScoredConfiguration } from './scoring.js';
import { isMachineAxis } from './trust-region.js';

/** Counts of steps, so that a seed gives the same plan on any machine. */
const STEPS = { sampling: 3000, samplingUntilFeasible: 150_000, climbing: 15_000, sweeping: 8 };
/** A small grid among large ones is sampled until it is all but covered. */
const MIN_SAMPLES = 30;
/** The number of climbers halves after each round, down to the best one. */
const CLIMBERS = 32;

interface Point {
  grid: number;
  indices: number[];
  scored: ScoredConfiguration;
}

const byPointScore = (a: Point, b: Point): number => byScore(a.scored, b.scored);

/** Searches a space too large to enumerate. Its methods return every admitted configuration visited so far. */
export class Search {
  private readonly points: Point[] = [];
  private readonly seen = new Map<string, Point | undefined>();
  private readonly slice = new TimeSlice();

  constructor(private readonly problem: PlanningProblem) {}

  /** Random sampling, then hill climbing from the best samples with successive halving. */
  async run(): Promise<ScoredConfiguration[]> {
    await this.sample();
    let climbers = this.starts();
    const rounds = Math.log2(CLIMBERS) + 1;
    for (let round = 0; round < rounds && climbers.length; round++) {
      const steps = STEPS.climbing / rounds / climbers.length;
      for (const [i, climber] of climbers.entries()) climbers[i] = await this.climb(climber, steps);
      climbers = climbers.sort(byPointScore).slice(0, Math.ceil(climbers.length / 2));
    }
    return this.points.map(({ scored }) => scored);
  }

  /** Visits the trust region around `centre`: evenly spaced values of one axis at a time. */
  async sweep(centre: Configuration): Promise<ScoredConfiguration[]> {
    for (const [grid, { resource, axes }] of this.problem.grids.entries()) {
      const indices = axes.map((axis) => Math.max(0, axis.indexOf(centre.parameters[axis.name]!)));
      this.visit(grid, indices);
      for (const [axis, { name, size }] of axes.entries()) {
        if (resource.name !== centre.resource && !isMachineAxis(name, resource)) continue;
        for (let step = 0; step <= STEPS.sweeping; step++) {
          this.visit(grid, indices.with(axis, Math.round(((size - 1) * step) / STEPS.sweeping)));
        }
      }
      if (this.slice.isDue) await this.slice.yield();
    }
    return this.points.map(({ scored }) => scored);
  }

  private async sample(): Promise<void> {
    const { grids, random, predict } = this.problem;
    for (const { resource, parameters } of predict.tried?.() ?? []) {
      const grid = grids.findIndex((candidate) => candidate.resource.name === resource);
      const indices = grids[grid]?.axes.map((axis) => axis.indexOf(parameters[axis.name]!));
      if (indices && !indices.includes(-1)) this.visit(grid, indices);
    }
    const planned = Math.max(STEPS.sampling, MIN_SAMPLES * grids.length);
    for (let step = 0; step < planned || (!this.points.length && step < STEPS.samplingUntilFeasible); step++) {
      const grid = step % grids.length;
      // Constraints mostly cap a size, so half of the samples lean towards the start of each axis.
      const skew = random() < 0.5 ? 0 : 2 * random();
      const draw = (size: number): number =>
        Math.floor(skew ? (size + 1) ** (random() ** (1 + skew)) - 1 : size * random());
      this.visit(
        grid,
        grids[grid]!.axes.map(({ size }) => draw(size)),
      );
      if (this.slice.isDue) await this.slice.yield();
    }
  }

  /** The best point of each grid, then the second best, and so on. */
  private starts(): Point[] {
    const taken = this.problem.grids.map(() => 0);
    const placed = this.points.toSorted(byPointScore).map((point) => ({ point, place: taken[point.grid]!++ }));
    return placed
      .sort((a, b) => a.place - b.place)
      .slice(0, CLIMBERS)
      .map(({ point }) => point);
  }

  private async climb(start: Point, steps: number): Promise<Point> {
    const { grids, random } = this.problem;
    let here = start;
    for (let step = 0; step < steps && here.indices.length; step++) {
      const there = this.visit(here.grid, neighbour(grids[here.grid]!, here.indices, random));
      // Equal steps are taken too, to cross plateaus.
      if (there && byPointScore(there, here) <= 0) here = there;
      if (this.slice.isDue) await this.slice.yield();
    }
    return here;
  }

  private visit(grid: number, indices: number[]): Point | undefined {
    const key = `${grid} ${indices.join()}`;
    if (this.seen.has(key)) return this.seen.get(key);
    const scored = scoreConfiguration(this.problem.grids[grid]!.at(indices), this.problem);
    const point = scored && { grid, indices, scored };
    this.seen.set(key, point);
    if (point) this.points.push(point);
    return point;
  }
}

/** Moves one axis or, to slide along a constraint, several. A move of any order of magnitude is as likely. */
function neighbour({ axes }: Grid, from: readonly number[], random: Random): number[] {
  const indices = [...from];
  do {
    const axis = Math.floor(random() * axes.length);
    const { size } = axes[axis]!;
    const moved = indices[axis]! + Math.floor(size ** random()) * (random() < 0.5 ? -1 : 1);
    indices[axis] = Math.max(0, Math.min(size - 1, moved));
  } while (random() < 0.5);
  return indices;
}
