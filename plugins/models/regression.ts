import { LRUCache } from 'lru-cache';
import { logNormal, median, parseFormula } from 'mapek/plugin';
import type { Configuration, Estimate, Formula, Job, Model, Run } from 'mapek/plugin';
import { leastSquares, type LeastSquaresFit } from './least-squares.js';

const MAX_RUNS = 200;
/** How many pairs of application and owner are remembered. */
const MAX_OWNERS = 5000;
/** With this many successes an owner is fitted alone, if that cuts the median log error on their runs by the prior sd. */
const OWN_RUNS = 5;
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
  const byOwner = new LRUCache<string, Run[]>({ max: MAX_OWNERS });

  function runtimePredictor(job: Job, owner = ''): RuntimePredictor | undefined {
    const { name, version, model } = job.application;
    if (!model) return undefined;
    const { runs = [], fitted = new Map<string, RuntimePredictor>() } = history.get(name) ?? {};
    const key = JSON.stringify([model, version, owner]);
    if (fitted.has(key)) return fitted.get(key);

    const [formula, { coefficients }] = [parseFormula(model.formula), model];
    const variables = formula.names.filter((variable) => !coefficients.includes(variable));
    const usable = (all: Run[]): Run[] => {
      const complete = all.filter(({ parameters }) => variables.every((variable) => variable in parameters));
      const current = complete.filter((run) => run.version === version);
      return current.length > coefficients.length ? current : complete;
    };
    const [all, own] = [usable(runs), usable(byOwner.get(`${name}\0${owner}`) ?? [])];
    // With no measured run, free coefficients have no scale.
    if (coefficients.length && !all.some(hasSucceeded)) return undefined;
    let predict = fitFormula(formula, coefficients, all);
    const successes = own.filter(hasSucceeded);
    const errorOf = (fit: RuntimePredictor): number =>
      median(successes.map((run) => Math.abs(Math.log(fit(run).runtimeS.quantile(0.5) / run.runtimeS))));
    if (successes.length >= OWN_RUNS && errorOf(predict) > PRIOR.sd) {
      const alone = fitFormula(formula, coefficients, own);
      if (errorOf(alone) < errorOf(predict) - PRIOR.sd) predict = alone;
    }
    fitted.set(key, predict);
    return predict;
  }

  return {
    learn(run) {
      base.learn(run);
      if (run.status !== 'succeeded' && run.status !== 'timeout') return;
      const ownerKey = `${run.application}\0${run.owner ?? ''}`;
      history.set(run.application, { runs: withRun(history.get(run.application)?.runs, run), fitted: new Map() });
      byOwner.set(ownerKey, withRun(byOwner.get(ownerKey), run));
    },

    async forJob(job, grids, context) {
      const predict = await base.forJob(job, grids, context);
      const predictRuntime = runtimePredictor(job, context?.owner);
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

const hasSucceeded = ({ status }: Run): boolean => status === 'succeeded';

function withRun(runs: Run[] = [], run: Run): Run[] {
  if (runs.push(run) > MAX_RUNS) runs.shift();
  return runs;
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
