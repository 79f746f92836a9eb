import { describeShortage, type Reservations } from '../execute/reservations.js';
import { sigmoidUtility } from './sigmoid.js';
import { formatPercent } from '../../format.js';
import type { Chain, Ruling } from '../analyze/chain.js';
import type { Configuration } from '../../knowledge/configuration.js';
import { frontierOf } from './explanation.js';
import type { Estimate } from '../learn/model.js';
import type { Candidate } from './plan.js';
import type { Choice, Planner, PlanningProblem } from './planner.js';
import { Rejections, type Rejection } from '../analyze/rejections.js';
import { lossOfOutcome, withRetries, type Weighing } from './evaluator.js';

export interface Ranking {
  ranked: Candidate[];
  frontier: Candidate[];
  rejected: Rejection[];
}

export interface Judges {
  chain: Chain;
  weighing: Weighing;
  ledger: Reservations;
}

type Given = Omit<PlanningProblem, 'admit' | 'quickLoss' | 'lossOf' | 'weigh'>;

/** Where a configuration lies against the frontier, by a rough or a weighed estimate. */
interface Point {
  configuration: Configuration;
  timeS: number;
  cost: number;
}

/** A configuration that is not sure enough to meet the deadline, but may. */
interface Hope extends Pick<Choice, 'configuration' | 'estimate'> {
  chance: number;
}

const MAX_ON_FRONTIER = 24;

/** Runs the planner over what can start now; if that is nothing, over what could start later. */
export async function rank(planner: Planner, given: Given, judges: Judges): Promise<Ranking> {
  const now = await pass(planner, given, judges, false);
  return now.ranked.length || !now.hasDeferred ? now : pass(planner, given, judges, true);
}

async function pass(
  planner: Planner,
  given: Given,
  { chain, weighing, ledger }: Judges,
  admitsDeferred: boolean,
): Promise<Ranking & { hasDeferred: boolean }> {
  const rejections = new Rejections();
  const weighed = new Map<Configuration, Choice | undefined>();
  const points: Point[] = [];
  const { hasBounds } = weighing;
  let hasDeferred = false;
  let likeliest: Hope | undefined;

  const rule = (configuration: Configuration): Ruling => {
    const ruling = chain.check(configuration);
    const short = ruling.claims.find((claim) => !claim.queues && !ledger.fits(claim));
    if (short) ruling.refusal ??= { by: short.by!, reason: describeShortage(short), isFinal: false };
    return ruling;
  };
  const weigh = (configuration: Configuration, estimate: Estimate): Choice | undefined => {
    const objection = weighing.objection(configuration, estimate);
    if (objection) rejections.add(objection.by, objection.reason, configuration);
    const chance = objection?.by === 'deadline' ? weighing.hope(configuration, estimate) : 0;
    if (chance > (likeliest?.chance ?? 0)) likeliest = { configuration, estimate, chance };
    const choice = objection ? undefined : weighing.choiceOf(configuration, estimate);
    weighed.set(configuration, choice);
    return choice;
  };
  const pointOf = ({ configuration, estimate }: Choice): Point => {
    const { timeS, cost } = weighing.outcomes(configuration)(estimate.runtimeS.quantile(0.5));
    return { configuration, timeS, cost };
  };
  const choices = await planner.rank({
    ...given,
    admit(configuration) {
      const { refusal } = rule(configuration);
      if (!refusal || (admitsDeferred && !refusal.isFinal)) return true;
      hasDeferred ||= !refusal.isFinal;
      rejections.add(refusal.by, refusal.reason, configuration);
      return false;
    },
    lossOf: (configuration) => weighing.lossOf(configuration),
    weigh,
    quickLoss(configuration) {
      const rough = hasBounds ? undefined : given.predict.quickEstimate?.(configuration);
      if (!rough || weighing.nearsCeiling(configuration, rough.runtimeS)) return undefined;
      const outcome = weighing.outcomes(configuration)(rough.runtimeS);
      points.push({ configuration, timeS: outcome.timeS, cost: outcome.cost });
      return withRetries(lossOfOutcome(weighing.goal, outcome, configuration), rough.failure);
    },
  });

  if (likeliest && !choices.length && !hasDeferred) choices.push(gambleOn(likeliest, weighing));

  const leastLoss = choices.reduce((least, { loss }) => Math.min(least, loss), Infinity);
  const made = new Map<Configuration, Candidate>();
  const candidateOf = ({ configuration, estimate, loss, experiment }: Choice): Candidate => {
    if (made.has(configuration)) return made.get(configuration)!;
    const { claims, refusal } = rule(configuration);
    if (refusal?.isFinal) throw new Error(`the planner chose what "${refusal.by}" rejects: ${refusal.reason}`);
    const utility = sigmoidUtility(loss, leastLoss);
    const candidate: Candidate = Object.assign(weighing.predictionOf(configuration, estimate), {
      loss,
      utility,
      claims,
    });
    if (refusal) candidate.deferred = refusal.reason;
    if (experiment) candidate.experiment = experiment;
    made.set(configuration, candidate);
    return candidate;
  };
  const ranked = choices.slice(0, given.top).map(candidateOf);
  if (given.top === 1) return { ranked, frontier: [], rejected: rejections.list(), hasDeferred };
  for (const { configuration } of leading(points)) {
    if (!weighed.has(configuration)) weigh(configuration, given.predict(configuration));
  }
  const exact = [...weighed.values()].filter((choice) => choice !== undefined).map(pointOf);
  const frontier = leading(exact).map(({ configuration }) => candidateOf(weighed.get(configuration)!));
  return { ranked, frontier, rejected: rejections.list(), hasDeferred };
}

function gambleOn({ configuration, estimate, chance }: Hope, weighing: Weighing): Choice {
  const experiment = `too few runs are known to promise the deadline, and it has the best chance, ${formatPercent(chance)}`;
  return { ...weighing.choiceOf(configuration, estimate), experiment };
}

/** The frontier of the points that have a cost, thinned evenly. */
function leading(points: Point[]): Point[] {
  // The best-balanced point beats most others on both counts, which leaves few to sort.
  let pivot = { timeS: Infinity, cost: Infinity };
  for (const point of points) if (point.timeS * point.cost < pivot.timeS * pivot.cost) pivot = point;
  const mayLead = ({ timeS, cost }: Point): boolean => cost >= 0 && (timeS <= pivot.timeS || cost <= pivot.cost);
  const frontier = frontierOf(points.filter(mayLead));
  const stride = Math.ceil(frontier.length / MAX_ON_FRONTIER);
  return frontier.filter((_, i) => i % stride === 0 || i === frontier.length - 1);
}
