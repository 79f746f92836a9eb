import { formatPercent, pluralize, type Choice, type PlanningProblem } from 'mapek/plugin';

/** The text mentions a chance of failure from this size on. */
const NOTABLE_FAILURE = 0.1;

/** Tells a user why `trial` runs in place of `safest`, what it changes, and what it may cost extra. */
export function describeExperiment(trial: Choice, safest: Choice, chance: number, problem: PlanningProblem): string {
  const odds = chance < 0.01 ? 'a small' : `a ${formatPercent(chance)}`;
  const later = pluralize(problem.expectedRuns - 1, 'later run');
  const outcome = ({ configuration, estimate }: Choice, p: number): { cost: number; timeS: number } =>
    problem.outcomes(configuration)(estimate.runtimeS.quantile(p));
  const usual = outcome(safest, 0.5);
  const extra = (p: number): string => {
    const { cost, timeS } = outcome(trial, p);
    const time = `take ${describeRatio(timeS / usual.timeS, 'as long', 'more time', 'less time')}`;
    return cost > 0 && usual.cost > 0
      ? `cost ${describeRatio(cost / usual.cost, 'as much', 'more', 'less')} and ${time}`
      : time;
  };
  const { failure = 0 } = trial.estimate;
  const subject =
    failure < NOTABLE_FAILURE ? 'This run' : `If it succeeds (a ${formatPercent(1 - failure)} chance), it`;
  return (
    `it has ${odds} chance of beating the safest choice, and ${later} would then gain. ` +
    `It tries ${describeChanges(trial, safest, problem)}. ` +
    `${subject} should ${extra(0.5)}; one time in 20 it will ${extra(0.95)}, or worse`
  );
}

function describeChanges(
  { configuration: to }: Choice,
  { configuration: from }: Choice,
  { grids }: PlanningProblem,
): string {
  const { axes } = grids.find(({ resource }) => resource.name === to.resource)!;
  const changes = axes
    .filter(({ name }) => to.parameters[name] !== from.parameters[name])
    .map(
      ({ name }) =>
        `${name} ${to.parameters[name]}${name in from.parameters ? ` instead of ${from.parameters[name]}` : ''}`,
    );
  if (to.resource !== from.resource) changes.unshift(`${to.resource} instead of ${from.resource}`);
  return new Intl.ListFormat('en').format(changes);
}

function describeRatio(ratio: number, same: string, more: string, less: string): string {
  if (Math.abs(ratio - 1) < 0.01) return `about ${same}`;
  return ratio >= 2
    ? `${Number(ratio.toPrecision(2))} times ${same}`
    : `${formatPercent(Math.abs(ratio - 1))} ${ratio > 1 ? more : less}`;
}
