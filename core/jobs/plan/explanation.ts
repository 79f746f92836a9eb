import { describeProblem, type Problem } from '../../../descriptors/index.js';
import { formatChance, formatDuration, formatNumber, formatPercent, pluralize } from '../../format.js';
import { configurationPhrase } from '../../knowledge/configuration.js';
import type { Grid } from '../analyze/grid.js';
import type { Candidate, Plan } from './plan.js';
import type { Analysis, Ranking } from './plan-phase.js';

export const tunableNames = (grids: readonly Grid[]): string[] => [
  ...new Set(grids.flatMap(({ axes }) => axes.map(({ name }) => name))),
];

/** The plan as users see it. */
export function explain(decision: Analysis & Ranking, top: number): Plan {
  const { observation, grids, ranked, rejected, evaluator } = decision;
  return {
    best: ranked[0]!,
    ranked: ranked.slice(0, top),
    rejected,
    frontier: top > 1 ? decision.frontier() : [],
    reasons: reasonsFor(decision, grids),
    warnings: warningsFor(decision),
    goal: evaluator.utility.name,
    costUnit: evaluator.resourceOf(ranked[0]!.configuration).costUnit,
    tunable: tunableNames(grids),
    size: grids.reduce((size, grid) => size + grid.size, 0),
    readings: observation.readings,
  };
}

/** Why the best candidate won, and how much evidence there is for its estimate. */
export function reasonsFor({ ranked, evaluator }: Ranking, grids: readonly Grid[]): string[] {
  const [best, goal, tunable] = [ranked[0]!, evaluator.utility.name, tunableNames(grids)];
  const how = ({ configuration }: Candidate): string => configurationPhrase(configuration, tunable);
  const [rival, ...others] = ranked.slice(1);
  const isRivalSafest = best.experiment && others.every(({ loss }) => loss >= rival!.loss);
  const verdict = best.experiment
    ? `Running ${how(best)} is an experiment: ${best.experiment}.`
    : rival
      ? `Running ${how(best)} has the ${evaluator.utility.satisfaction ? 'highest expected utility' : 'least expected loss'} for "${goal}".`
      : `Running ${how(best)} is the only feasible choice.`;
  return [
    verdict,
    ...(rival
      ? [`The ${isRivalSafest ? 'safest' : 'next'} choice is to run ${how(rival)}. That ${comparison(rival, best)}.`]
      : []),
    best.guess
      ? 'The estimate is a guess: this application has no successful runs yet.'
      : `${pluralize(best.runs, 'run')} of this application ${best.runs === 1 ? 'backs' : 'back'} the estimate.`,
    ...(best.failure >= 0.2 ? [`The chance that this run fails is ${formatChance(best.failure)}.`] : []),
    ...(best.deferred ? [`It cannot start now: ${best.deferred}.`] : []),
  ];
}

function comparison(rival: Candidate, best: Candidate): string {
  const change = (ours: number, theirs: number): string => {
    const ratio = theirs / ours;
    if (theirs === ours || Math.abs(ratio - 1) < 0.005) return 'the same';
    if (ours === 0) return 'more';
    return ratio >= 2
      ? `${formatNumber(Number(ratio.toPrecision(2)))} times as much`
      : `${formatPercent(Math.abs(ratio - 1))} ${ratio > 1 ? 'more' : 'less'}`;
  };
  const time = `would take ${change(best.timeS.p50, rival.timeS.p50)} time`;
  return best.cost && rival.cost ? `${time} and cost ${change(best.cost.p50, rival.cost.p50)}` : time;
}

export const cannotRunWarnings = (problems: readonly Problem[]): string[] => [
  ...new Set(problems.map((problem) => `It cannot run yet: ${describeProblem(problem)}.`)),
];

function warningsFor({ observation: { job, readings }, ranked, evaluator }: Analysis & Ranking): string[] {
  const best = ranked[0]!;
  const resource = evaluator.resourceOf(best.configuration);
  const overruns =
    !best.guess && !job.application.resumeCommand && resource.partS(best.runtimeS.p50) > resource.maxTimeS;
  const failing = readings.filter(({ error }) => error !== undefined);
  return [
    ...failing.map(({ name, ageS, error }) => {
      const instead = ageS === undefined ? 'planned without it' : `used its reading from ${formatDuration(ageS)} ago`;
      return `The monitor "${name}" failed (${error}); ${instead}.`;
    }),
    ...(overruns
      ? [
          `It is expected to run past the ${formatDuration(resource.maxTimeS)} that ${best.configuration.resource} allows.`,
        ]
      : []),
    ...(job.targets && best.utility < 0.01 ? ['No configuration is expected to meet the targets.'] : []),
    ...(best.guess && job.deadline ? ['With no successful runs to go by, the deadline could not be checked.'] : []),
    ...(best.guess && job.budget ? ['With no successful runs to go by, the budget is held only by a time limit.'] : []),
  ];
}
