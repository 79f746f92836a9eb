import { logNormal, parseFormula } from 'mapek/plugin';
import type { Configuration, Formula, Model, Predictor, Run } from 'mapek/plugin';
import { leastSquares, type Fit } from './least-squares.js';

const RUNS_KEPT = 200;
/** What is assumed of the scatter of log runtimes, with the weight of this many runs. */
const PRIOR = { sd: 0.15, runs: 2 };
/** How far the log of a resource's factor, and of a coefficient, may stray with no run to say so. */
const SPREAD = { resource: 1, coefficient: 30 };
/** A run's weight halves when this many newer ones have come. */
const HALF_LIFE = 50;
const SHORTEST_S = 1e-3;

/**
 * Koehler's model: the job's own formula, times a factor for each resource. Its free coefficients and the factors
 * are fitted to the application's latest runs, in log space, so that every error counts in proportion.
 */
export function regressionModel(): Model {
  const history = new Map<string, { runs: Run[]; fitted: Map<string, Predictor> }>();
  return {
    learn(run) {
      if (run.status !== 'succeeded' && run.status !== 'timeout') return;
      const { runs = [] } = history.get(run.application) ?? {};
      if (runs.push(run) > RUNS_KEPT) runs.shift();
      history.set(run.application, { runs, fitted: new Map() });
    },

    forJob({ application: { name, version, model } }) {
      if (!model) return undefined;
      const { runs = [], fitted = new Map<string, Predictor>() } = history.get(name) ?? {};
      const key = JSON.stringify([model, version]);
      if (!fitted.has(key)) {
        const formula = parseFormula(model.formula);
        const variables = formula.names.filter((variable) => !model.coefficients.includes(variable));
        const usable = runs.filter(({ parameters }) => variables.every((variable) => variable in parameters));
        const current = usable.filter((run) => run.version === version);
        const chosen = current.length > model.coefficients.length ? current : usable;
        // With no measured run, free coefficients have no scale.
        if (model.coefficients.length && !chosen.some(({ status }) => status === 'succeeded')) return undefined;
        fitted.set(key, predictorOf(formula, model.coefficients, chosen));
      }
      return fitted.get(key);
    },
  };
}

function predictorOf(formula: Formula, coefficients: string[], runs: Run[]): Predictor {
  const resources = [...new Set(runs.map(({ resource }) => resource))];
  const spreads = [...coefficients.map(() => SPREAD.coefficient), ...resources.map(() => SPREAD.resource)];

  const fitWith = (
    link: (x: number) => number,
    start: number[],
  ): Fit & { logS: (c: Configuration, x: number[]) => number } => {
    const logS = ({ resource, parameters }: Configuration, x: number[]): number => {
      const scope = { ...parameters };
      coefficients.forEach((coefficient, i) => (scope[coefficient] = link(x[i]!)));
      const factor = resources.includes(resource) ? x[coefficients.length + resources.indexOf(resource)]! : 0;
      return Math.log(Math.max(Number(formula.evaluate(scope)) || 0, SHORTEST_S)) + factor;
    };
    const residuals = (x: number[]): number[] =>
      runs.map((run, i) => {
        const gap = logS(run, x) - Math.log(Math.max(run.runtimeS, SHORTEST_S));
        // A timeout only says that the runtime is longer.
        return run.status === 'timeout' && gap > 0 ? 0 : 0.5 ** ((runs.length - 1 - i) / HALF_LIFE / 2) * tamed(gap);
      });
    return {
      logS,
      ...leastSquares(
        residuals,
        start,
        spreads.map((spread) => PRIOR.sd / spread),
      ),
    };
  };

  // Coefficients are taken as positive, which extrapolates safely, unless the runs plainly say otherwise.
  const positive = fitWith(
    Math.exp,
    spreads.map(() => 0),
  );
  const canTell = runs.length > coefficients.length + resources.length && positive.squares > runs.length * 0.01 ** 2;
  const signedStart = positive.x.map((x, i) => (i < coefficients.length ? Math.asinh(Math.exp(x)) : x));
  const signed = canTell ? fitWith(Math.sinh, signedStart) : positive;
  const fit = signed.squares < positive.squares / 4 ? signed : positive;

  const spare = Math.max(0, Math.min(runs.length, HALF_LIFE / Math.LN2) - coefficients.length - resources.length + 1);
  const variance = (fit.squares + PRIOR.runs * PRIOR.sd ** 2) / (spare + PRIOR.runs);
  return (configuration) => {
    const at = (x: number[]): number => fit.logS(configuration, x);
    const unseen = resources.includes(configuration.resource) ? 0 : (SPREAD.resource / 2) ** 2;
    const sigma = Math.sqrt(variance * (1 + fit.leverage(at)) + unseen);
    return { runtimeS: logNormal(Math.exp(at(fit.x)), Math.min(sigma, 1)), runs: runs.length };
  };
}

/** A residual whose square grows only logarithmically, so that one wild run does not wreck the fit. */
function tamed(gap: number): number {
  const scale = 2 * PRIOR.sd;
  return Math.sign(gap) * scale * Math.sqrt(Math.log1p((gap / scale) ** 2));
}
