import { didYouMean, InputError, OUTCOME_NAMES, parseFormula, type Job } from '../../../descriptors/index.js';
import { describeConfiguration } from '../../knowledge/configuration.js';
import type { Grid } from '../analyze/grid.js';
import { namesOf, unknownNames } from '../analyze/names.js';
import type { Utility } from './utility.js';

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

/** The utility that a job asks for: a registered name, weights, or a formula for the loss. */
export function goalOf({ utility = 'balanced' }: Job, registered: readonly Utility[], grids: readonly Grid[]): Utility {
  if (typeof utility === 'object') {
    const weights = Object.entries(utility).map(([aim, weight]) => `${aim} ${weight}`);
    return weightedUtility(weights.join(', '), utility);
  }
  const named = registered.find(({ name }) => name === utility);
  if (named) return named;
  const isKnown = (name: string): boolean => grids.some((grid) => namesOf(grid).includes(name));
  if (grids.length && /^[\w-]+$/.test(utility) && !OUTCOME_NAMES.includes(utility) && !isKnown(utility)) {
    const names = registered.map(({ name }) => name);
    throw refusal(`there is no utility "${utility}"${didYouMean(utility, names)}`);
  }
  return formulaUtility(utility, grids);
}

const refusal = (message: string): InputError => new InputError({ path: ['utility'], message });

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
      throw refusal(`the formula gives ${loss} for ${describeConfiguration(configuration, parameters)}`);
    },
  };
}

function parse(text: string): ReturnType<typeof parseFormula> {
  try {
    return parseFormula(text);
  } catch (error) {
    throw refusal((error as Error).message);
  }
}
