import type { Job, Path } from '../../../descriptors/index.js';
import type { Clock } from '../../clock.js';
import type { Backend } from '../execute/backend.js';
import type { Reservations } from '../execute/reservations.js';
import type { Observation } from '../monitor/monitor-phase.js';
import { seededRandom } from '../../random.js';
import type { Analyzer, Claim } from '../analyze/analyzer.js';
import { Chain } from '../analyze/chain.js';
import type { Configuration } from '../../knowledge/configuration.js';
import { exactly } from '../../distribution.js';
import { doubtsAbout, reasonsFor } from './explanation.js';
import { goalOf } from './goal.js';
import type { Grid } from '../analyze/grid.js';
import type { Learning } from '../learn/model-cache.js';
import type { Limits } from './limits.js';
import type { Predictor } from '../learn/model.js';
import { checkNames, namesOf } from '../analyze/names.js';
import type { Plan, Prediction } from './plan.js';
import type { Planner } from './planner.js';
import { completed } from '../analyze/pinned-configuration.js';
import { rank } from './ranking.js';
import { InfeasibleError, problemsOf, Rejections, type Rejection } from '../analyze/rejections.js';
import type { Utility } from './utility.js';
import { Venue } from './venue.js';
import { Weighing, type Allowance } from './evaluator.js';

export interface PlanningParts {
  analyzers: readonly Analyzer[];
  utilities: readonly Utility[];
  backends: ReadonlyMap<string, Backend>;
  planner: Planner;
  learning: Learning;
  ledger: Reservations;
  clock: Clock;
  seed: number;
}

export interface PlanRequest extends Allowance {
  top: number;
  /** Run after the controller's own, for this plan alone. */
  analyzers?: readonly Analyzer[];
}

/** A job's space with the means to judge its points. */
export interface Appraisal {
  grids: Grid[];
  venues: ReadonlyMap<string, Venue>;
  weighing: Weighing;
}

/** The Analyze and Plan phases. They touch nothing outside: the survey has done that. */
export class Planning {
  constructor(private readonly parts: PlanningParts) {}

  /** Throws an `InfeasibleError` if no configuration will do. */
  async plan(survey: Observation, { top, analyzers = [], ...allowance }: PlanRequest): Promise<Plan> {
    const { planner, learning, ledger, clock, seed } = this.parts;
    const { job, readings } = survey;
    const cuts = new Rejections();
    const chain = new Chain([...this.parts.analyzers, ...analyzers], survey);
    const grids = chain.shape(cuts);
    if (!grids.length) throw infeasible(job, cuts.list());
    const { weighing, venues } = this.appraise(survey, grids, allowance);
    weighing.checkFigures();
    const predict = await this.predictorFor(survey);

    const { name } = job.application;
    const expectedRuns = job.expectedRuns ?? Math.max(1, learning.runsLately(name, clock.nowS()));
    const given = { job, grids, top, expectedRuns, predict, random: seededRandom(seed, name) };
    const { ranked, frontier, ...ranking } = await rank(planner, given, { chain, weighing, ledger });
    const rejected = [...cuts.list(), ...ranking.rejected];
    if (!ranked[0]) throw infeasible(job, rejected);

    const tunable = [...new Set(grids.flatMap(({ axes }) => axes.map((axis) => axis.name)))];
    const plan = { best: ranked[0], ranked, rejected, frontier, goal: weighing.goal.name, tunable, readings };
    return {
      ...plan,
      reasons: reasonsFor(plan),
      warnings: doubtsAbout(plan, job),
      costUnit: [...venues.values()][0]!.facts.countsCoreHours ? 'core-hours' : 'price',
      size: grids.reduce((size, grid) => size + grid.size, 0),
    };
  }

  async predict(survey: Observation, given: Configuration): Promise<Prediction> {
    const grids = this.wholeSpace(survey);
    const configuration = completed(given, grids);
    const { weighing } = this.appraise(survey, grids, {});
    return weighing.predictionOf(configuration, (await this.predictorFor(survey, grids))(configuration));
  }

  /** Models get the whole space, so that what is free or pinned today changes no estimate. */
  async predictorFor(survey: Observation, grids = this.wholeSpace(survey)): Promise<Predictor> {
    return this.parts.learning.predictorFor(survey.job, grids);
  }

  /** What a configuration that no plan chose must claim and may ask for, with nothing known of its runtime. */
  needsOf(
    survey: Observation,
    configuration: Configuration,
    allowance: Allowance,
  ): { claims: Claim[]; limits: Limits } {
    const { weighing } = this.appraise(survey, this.wholeSpace(survey), allowance);
    const { claims } = new Chain(this.parts.analyzers, survey).check(configuration);
    return { claims, limits: weighing.limitsOf(configuration, { runtimeS: exactly(1), runs: 0 }) };
  }

  /** The job's space with all that the analyzers add to it, and nothing taken out. */
  wholeSpace(survey: Observation): Grid[] {
    return new Chain(this.parts.analyzers, survey).shape();
  }

  goalOf(job: Job, grids: readonly Grid[] = []): Utility {
    return goalOf(job, this.parts.utilities, grids);
  }

  appraise({ job, capacity }: Observation, grids: Grid[], allowance: Allowance): Appraisal {
    const { backends, learning } = this.parts;
    checkNames(job, grids);
    const countsCoreHours = !grids.some((grid) => namesOf(grid).includes('pricePerHour'));
    const venueOf = (grid: Grid): [string, Venue] => {
      const { name, backend = '' } = grid.resource;
      const overhead = learning.overheads.of(name, Number(grid.fixed.inputBytes ?? 0));
      const rents = backends.get(backend)?.rents ?? false;
      return [name, new Venue({ grid, capacity: capacity(name) ?? {}, overhead, rents, countsCoreHours })];
    };
    const venues = new Map(grids.map(venueOf));
    const weighing = new Weighing(job, this.goalOf(job, grids), venues, allowance);
    return { grids, venues, weighing };
  }
}

function infeasible(job: Job, rejected: Rejection[]): InfeasibleError {
  const pathOf = ({ by, reason, examples }: Rejection): Path => {
    const constraint = by === 'constraints' ? (job.constraints ?? []).findIndex((text) => reason.startsWith(text)) : -1;
    if (constraint >= 0) return ['constraints', constraint];
    if (by === 'deadline' || by === 'budget' || by === 'configuration') return [by];
    return ['resources', job.resources.findIndex(({ name }) => name === examples[0]!.resource)];
  };
  return new InfeasibleError(rejected, problemsOf(rejected, pathOf));
}
