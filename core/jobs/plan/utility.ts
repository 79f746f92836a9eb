import { didYouMean, InputError, OUTCOME_NAMES, parseFormula, type Job } from '../../../descriptors/index.js';
import { describeConfiguration, type Configuration } from '../../knowledge/configuration.js';
import { namesOf, type Grid } from '../analyze/grid.js';
import { unknownNames } from '../analyze/names.js';
import { describeTargets, satisfactionWith, type Targets } from './targets.js';

/** The figures of one run that a utility can read. */
export interface RunOutcome {
  /** From submission to result: wait, boot, transfer and runtime. */
  timeS: number;
  runtimeS: number;
  waitS: number;
  /** In the resources' currency, or in core-hours where none has a price. */
  cost: number;
  energyKwh: number;
}

/** The objective by which plans are ranked. A job names one in its `utility`. */
export interface Utility {
  name: string;
  /** The figures that it needs. A resource that lacks its price or its watts is then an error. */
  needs?: readonly ('cost' | 'energyKwh')[];
  /** Lower is better. Candidates are ranked by its mean over the predicted runtime. */
  loss(outcome: RunOutcome, configuration: Configuration): number;
  /** Set for soft targets: how well an outcome meets them, in [0, 1]. */
  satisfaction?(outcome: RunOutcome): number;
}

export interface Weights {
  time?: number;
  cost?: number;
  energy?: number;
}

/** Time always counts a little, so that of two equally cheap candidates the faster wins. */
const TIE_BREAK = 1e-6;

/** A weighted geometric mean: with equal weights, 1% of one is worth 1% of another, whatever their units. */
export function weightedUtility(name: string, { time = 0, cost = 0, energy = 0 }: Weights): Utility {
  const total = time + cost + energy;
  const [a, b, c] = [Math.max(time / total, TIE_BREAK), cost / total, energy / total];
  return {
    name,
    needs: [...(cost ? ['cost' as const] : []), ...(energy ? ['energyKwh' as const] : [])],
    loss:
      a === 0.5 && b === 0.5
        ? ({ timeS, cost }) => Math.sqrt(timeS * cost)
        : ({ timeS, cost, energyKwh }) => timeS ** a * (b ? cost ** b : 1) * (c ? energyKwh ** c : 1),
  };
}

/** The utility of a job that names none. With one soft target, it minimises the other figure. */
export const defaultUtility = (targets: Targets | undefined): string =>
  !targets || (targets.timeS && targets.cost) ? 'balanced' : targets.timeS ? 'cost' : 'time';

/** The utility that a job asks for: soft targets, a registered name, weights, or a formula for the loss. */
export function resolveUtility(
  { targets, utility = defaultUtility(targets) }: Pick<Job, 'utility' | 'targets'>,
  registered: readonly Utility[],
  grids: readonly Grid[],
): Utility {
  if (targets) return targetUtility(targets, resolveUtility({ utility }, registered, grids));
  if (typeof utility === 'object') {
    const weights = Object.entries(utility).map(([aim, weight]) => `${aim} ${weight}`);
    return weightedUtility(weights.join(', '), utility);
  }
  const named = registered.find(({ name }) => name === utility);
  if (named) return named;
  const isKnown = (name: string): boolean => grids.some((grid) => namesOf(grid).includes(name));
  if (grids.length && /^[\w-]+$/.test(utility) && !OUTCOME_NAMES.includes(utility) && !isKnown(utility)) {
    const names = registered.map(({ name }) => name);
    throw inputError(`there is no utility "${utility}"${didYouMean(utility, names)}`);
  }
  return formulaUtility(utility, grids);
}

/** With soft targets, the other utility's loss falling by a factor of e is worth this much satisfaction. */
const TARGET_TIE_BREAK = 1e-3;

function targetUtility(targets: Targets, tieBreak: Utility): Utility {
  return {
    name: describeTargets(targets),
    needs: [...(tieBreak.needs ?? []), ...(targets.cost ? ['cost' as const] : [])],
    satisfaction: (outcome) => satisfactionWith(targets, outcome),
    // asinh is a logarithm that also takes a formula's zero or negative loss.
    loss: (outcome, configuration) =>
      1 -
      satisfactionWith(targets, outcome) +
      TARGET_TIE_BREAK * Math.asinh(1e15 * tieBreak.loss(outcome, configuration)),
  };
}

const inputError = (message: string): InputError => new InputError({ path: ['utility'], message });

function formulaUtility(text: string, grids: readonly Grid[]): Utility {
  const { names, evaluate } = parse(text);
  const problems = [...unknownNames(names, ['resource', ...OUTCOME_NAMES], grids, ['utility'])];
  if (problems.length) throw new InputError(problems);
  const parameters = names.filter((name) => name !== 'resource' && !OUTCOME_NAMES.includes(name));
  return {
    name: text,
    needs: (['cost', 'energyKwh'] as const).filter((name) => names.includes(name)),
    loss(outcome, configuration) {
      const scope: Record<string, number | string | boolean> = { ...outcome, resource: configuration.resource };
      for (const name of parameters) scope[name] = configuration.parameters[name]!;
      const loss = Number(evaluate(scope));
      if (Number.isFinite(loss)) return loss;
      throw inputError(`the formula gives ${loss} for ${describeConfiguration(configuration, parameters)}`);
    },
  };
}

function parse(text: string): ReturnType<typeof parseFormula> {
  try {
    return parseFormula(text);
  } catch (error) {
    throw inputError((error as Error).message);
  }
}

const STEEPNESS = 0.5;

/**
 * Koehler's utility, `1 − exp(−5·exp(−k·f))`, in [0, 1]. Here `f` is the loss in multiples of `reference`, usually
 * the least loss on offer, so that no change of units moves it.
 */
export function sigmoidUtility(loss: number, reference: number): number {
  const f = 1 + (loss - reference) / (Math.abs(reference) || 1);
  return -Math.expm1(-5 * Math.exp(-STEEPNESS * f));
}
