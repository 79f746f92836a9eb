import { describeShortage, type Ledger } from '../execution/ledger.js';
import { sigmoidUtility } from '../sigmoid.js';
import type { Chain, Ruling } from './chain.js';
import type { Configuration } from './configuration.js';
import { frontierOf } from './explanation.js';
import type { Candidate } from './plan.js';
import type { Choice, Planner, PlanningProblem } from './planner.js';
import { Rejections, type Rejection } from './rejections.js';
import type { Weighing } from './weighing.js';

export interface Ranking {
  ranked: Candidate[];
  frontier: Candidate[];
  rejected: Rejection[];
}

export interface Judges {
  chain: Chain;
  weighing: Weighing;
  ledger: Ledger;
}

type Given = Omit<PlanningProblem, 'admit' | 'lossOf' | 'weigh'>;

const MOST_ON_FRONTIER = 50;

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
  const weighed: Choice[] = [];
  let hasDeferred = false;

  const rule = (configuration: Configuration): Ruling => {
    const ruling = chain.check(configuration);
    const short = ruling.claims.find((claim) => !claim.queues && !ledger.fits(claim));
    if (short) ruling.refusal ??= { by: short.by!, reason: describeShortage(short), isFinal: false };
    return ruling;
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
    weigh(configuration, estimate) {
      const objection = weighing.objection(configuration, estimate);
      if (objection) return void rejections.add(objection.by, objection.reason, configuration);
      weighed.push(weighing.choiceOf(configuration, estimate));
      return weighed.at(-1);
    },
  });

  const leastLoss = choices.reduce((least, { loss }) => Math.min(least, loss), Infinity);
  const made = new Map<Configuration, Candidate>();
  const candidateOf = ({ configuration, estimate, loss, experiment }: Choice): Candidate => {
    if (made.has(configuration)) return made.get(configuration)!;
    const { claims, refusal } = rule(configuration);
    if (refusal?.isFinal) throw new Error(`the planner chose what "${refusal.by}" rejects: ${refusal.reason}`);
    const utility = sigmoidUtility(loss, leastLoss);
    const candidate: Candidate = { ...weighing.predictionOf(configuration, estimate), loss, utility, claims };
    if (refusal) candidate.deferred = refusal.reason;
    if (experiment) candidate.experiment = experiment;
    made.set(configuration, candidate);
    return candidate;
  };
  const ranked = choices.slice(0, given.top).map(candidateOf);
  const points = (given.top > 1 ? weighed : []).map((choice) => {
    const { timeS, cost } = weighing.outcomes(choice.configuration)(choice.estimate.runtimeS.quantile(0.5));
    return { choice, timeS, cost };
  });
  const frontier = thinned(frontierOf(points.filter(({ cost }) => cost >= 0))).map(({ choice }) => candidateOf(choice));
  return { ranked, frontier, rejected: rejections.list(), hasDeferred };
}

function thinned<T>(points: T[]): T[] {
  const stride = Math.ceil(points.length / MOST_ON_FRONTIER);
  return points.filter((_, i) => i % stride === 0 || i === points.length - 1);
}
