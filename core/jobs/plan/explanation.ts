import type { Job } from '../../../descriptors/index.js';
import { pluralize, formatDuration, formatNumber, formatPercent } from '../../format.js';
import { describeConfiguration } from '../../knowledge/configuration.js';
import type { Candidate, Plan } from './plan.js';

type Ranking = Pick<Plan, 'best' | 'ranked' | 'goal' | 'tunable'>;

/** Why the winner won, and what stands behind that. */
export function reasonsFor({ best, ranked, goal, tunable }: Ranking): string[] {
  const name = ({ configuration }: Candidate): string => describeConfiguration(configuration, tunable);
  const rival = ranked[1];
  const verdict = best.experiment
    ? `${name(best)} is an experiment: ${best.experiment}.`
    : rival
      ? `${name(best)} has the least expected loss for "${goal}".`
      : `${name(best)} is the only feasible configuration.`;
  return [
    verdict,
    ...(rival ? [`The next, ${name(rival)}, ${comparison(rival, best)}.`] : []),
    best.guess
      ? 'The estimate is a guess: this application has no runs yet.'
      : `${pluralize(best.runs, 'run')} of this application ${best.runs === 1 ? 'backs' : 'back'} the estimate.`,
    ...(best.failure >= 0.2 ? [`It has a ${formatPercent(best.failure)} chance of failing.`] : []),
    ...(best.deferred ? [`It cannot start now: ${best.deferred}.`] : []),
  ];
}

function comparison(rival: Candidate, best: Candidate): string {
  const change = (ours: number, theirs: number): string => {
    const ratio = theirs / ours;
    if (theirs === ours || Math.abs(ratio - 1) < 0.005) return 'the same';
    if (ours === 0) return 'more';
    return ratio >= 2
      ? `${formatNumber(ratio)} times as much`
      : `${formatPercent(Math.abs(ratio - 1))} ${ratio > 1 ? 'more' : 'less'}`;
  };
  const time = `would take ${change(best.timeS.p50, rival.timeS.p50)} time`;
  return best.cost && rival.cost ? `${time} and cost ${change(best.cost.p50, rival.cost.p50)}` : time;
}

/** What a user should know before trusting the plan. */
export function doubtsAbout({ best, readings }: Pick<Plan, 'best' | 'readings'>, job: Job): string[] {
  const failing = readings.filter(({ error }) => error !== undefined);
  return [
    ...failing.map(({ name, ageS, error }) => {
      const instead = ageS === undefined ? 'planned without it' : `used its reading from ${formatDuration(ageS)} ago`;
      return `The monitor "${name}" failed (${error}); ${instead}.`;
    }),
    ...(best.guess && job.deadline ? ['With no runs to go by, the deadline could not be checked.'] : []),
    ...(best.guess && job.budget ? ['With no runs to go by, the budget is held only by a time limit.'] : []),
  ];
}

/** The points that no other beats on both time and cost, fastest first. */
export function frontierOf<P extends { timeS: number; cost: number }>(points: P[]): P[] {
  let cheapest = Infinity;
  const sorted = points.toSorted((a, b) => a.timeS - b.timeS || a.cost - b.cost);
  return sorted.filter(({ cost }) => cost < cheapest * (1 - 1e-9) && ((cheapest = cost), true));
}
