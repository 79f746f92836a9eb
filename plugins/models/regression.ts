import { logNormal, parseFormula } from 'mapek/plugin';
import type { Configuration, Estimate, Formula, Job, Model, Run } from 'mapek/plugin';
import { leastSquares, type LeastSquaresFit } from './least-squares.js';

const MAX_RUNS = 200;
/** The prior sd of log runtime, and its weight in runs. */
const PRIOR = { sd: 0.15, runs: 2 };
/** The prior sds of the log of a resource's factor and of a coefficient. */
const PRIOR_SD = { resource: 1, coefficient: 30 };
/** A run's weight halves when this many newer ones have come. */
const HALF_LIFE = 50;
const MIN_RUNTIME_S = 1e-3;

/** The part of an estimate that a formula supplies. */
type RuntimePredictor = (configuration: Configuration) => Pick<Estimate, 'runtimeS' | 'learnable' | 'runs'>;

/**
 * Koehler's model: the runtime is the job's own formula times a factor for each resource, fitted in log space to the
 * application's latest runs. Failure and memory come from `base`, which also answers for jobs without a formula.
 */
export function regressionModel(base: Model): Model {
  const history = new Map<string, { runs: Run[]; fitted: Map<string, RuntimePredictor> }>();

  function runtimePredictor({ application: { name, version, model } }: Job): RuntimePredictor | undefined {
    if (!model) return undefined;
    const { runs = [], fitted = new Map<string, RuntimePredictor>() } = history.get(name) ?? {};
    const key = JSON.stringify([model, version]);
    if (!fitted.has(key)) {
      const formula = parseFormula(model.formula);
      const variables = formula.names.filter((variable) => !model.coefficients.includes(variable));
      const usable = runs.filter(({ parameters }) => variables.every((variable) => variable in parameters));
      const current = usable.filter((run) => run.version === version);
      const chosen = current.length > model.coefficients.length ? current : usable;
      // With no measured run, free coefficients have no scale.
      if (model.coefficients.length && !chosen.some(({ status }) => status === 'succeeded')) return undefined;
      fitted.set(key, fitFormula(formula, model.coefficients, chosen));
    }
    return fitted.get(key);
  }

  return {
    learn(run) {
      base.learn(run);
      if (run.status !== 'succeeded' && run.status !== 'timeout') return;
      const { runs = [] } = history.get(run.application) ?? {};
      if (runs.push(run) > MAX_RUNS) runs.shift();
      history.set(run.application, { runs, fitted: new Map() });
    },

    async forJob(job, ...rest) {
      const predict = await base.forJob(job, ...rest);
      const predictRuntime = runtimePredictor(job);
      if (!predict || !predictRuntime) return predict;
      const estimate = (configuration: Configuration): Estimate => ({
        ...predict(configuration),
        ...predictRuntime(configuration),
      });
      return Object.assign(estimate, {
        tried: () => predict.tried?.() ?? [],
        quickEstimate: (configuration: Configuration) => ({
          runtimeS: predictRuntime(configuration).runtimeS.quantile(0.5),
          failure: (predict.quickEstimate ?? predict)(configuration).failure ?? 0,
        }),
      });
    },
  };
}

function fitFormula(formula: Formula, coefficients: string[], runs: Run[]): RuntimePredictor {
  const resources = [...new Set(runs.map(({ resource }) => resource))];
  const priorSds = [...coefficients.map(() => PRIOR_SD.coefficient), ...resources.map(() => PRIOR_SD.resource)];
  const penalties = priorSds.map((sd) => PRIOR.sd / sd);

  const fitWith = (
    link: (x: number) => number,
    start: number[],
  ): LeastSquaresFit & { logS: (c: Configuration, x: number[]) => number } => {
    const logS = ({ resource, parameters }: Configuration, x: number[]): number => {
      const scope = { ...parameters };
      coefficients.forEach((coefficient, i) => (scope[coefficient] = link(x[i]!)));
      const factor = resources.includes(resource) ? x[coefficients.length + resources.indexOf(resource)]! : 0;
      return Math.log(Math.max(Number(formula.evaluate(scope)) || 0, MIN_RUNTIME_S)) + factor;
    };
    const residuals = (x: number[]): number[] =>
      runs.map((run, i) => {
        const gap = logS(run, x) - Math.log(Math.max(run.runtimeS, MIN_RUNTIME_S));
        // A timeout only says that the runtime is longer.
        return run.status === 'timeout' && gap > 0
          ? 0
          : 0.5 ** ((runs.length - 1 - i) / HALF_LIFE / 2) * cauchyResidual(gap);
      });
    return { logS, ...leastSquares(residuals, start, penalties) };
  };

  // Coefficients are kept positive, which extrapolates safely, unless signed ones fit much better.
  const positive = fitWith(Math.exp, new Array<number>(priorSds.length).fill(0));
  const isSignTestable =
    runs.length > coefficients.length + resources.length && positive.squares > runs.length * 0.01 ** 2;
  const signedStart = positive.x.map((x, i) => (i < coefficients.length ? Math.asinh(Math.exp(x)) : x));
  const signed = isSignTestable ? fitWith(Math.sinh, signedStart) : positive;
  const fit = signed.squares < positive.squares / 4 ? signed : positive;

  const degreesOfFreedom = Math.max(
    0,
    Math.min(runs.length, HALF_LIFE / Math.LN2) - coefficients.length - resources.length + 1,
  );
  const variance = (fit.squares + PRIOR.runs * PRIOR.sd ** 2) / (degreesOfFreedom + PRIOR.runs);
  return (configuration) => {
    const at = (x: number[]): number => fit.logS(configuration, x);
    const unseen = resources.includes(configuration.resource) ? 0 : (PRIOR_SD.resource / 2) ** 2;
    const epistemic = variance * fit.leverage(at) + unseen;
    return {
      runtimeS: logNormal(Math.exp(at(fit.x)), Math.min(Math.sqrt(epistemic + variance), 1)),
      learnable: runs.length ? epistemic / (epistemic + variance) : 0,
      runs: runs.length,
    };
  };
}

/** The residual whose square is the Cauchy loss, which limits the influence of outliers. */
function cauchyResidual(gap: number): number {
  const scale = 2 * PRIOR.sd;
  return Math.sign(gap) * scale * Math.sqrt(Math.log1p((gap / scale) ** 2));
}
