import { linearRegression } from 'simple-statistics';
import { mean, type Limits, type Run } from '../../core/index.js';
import type { Values } from '../../descriptors/index.js';
import type { LinearFormula } from './advice.js';
import { requestedLimits } from './replay.js';

/** The advice is this quantile of the jobs' learnt limits, and at least what any of them used. */
const LIMIT_QUANTILE = 0.75;
/** Schedulers let a job pass its request slightly. Only a use above this many times the request raises the advice. */
const GRACE = 1.05;
/**
 * For each resource: the factor over what was used, the small and large units in which people write it, and the least
 * gain that is worth a formula.
 */
const RESOURCES = {
  memoryGib: { headroom: 1.1, units: [1 / 1024, 1], minGain: 0.1 },
  timeS: { headroom: 1.5, units: [60, 3600], minGain: 1800 },
} as const;
/**
 * The controller's time limits lie far out in the tail. Given this many runs, advice is at most `factor` times the
 * longest.
 */
const MAX_TIME = { runs: 20, factor: 3 };
/** A formula is given only if it asks for at most this share of the single figure, on average. */
const FORMULA_SHARE = 0.8;
const NOT_INPUTS = /^(nodes|splits|vcpus|memoryGib|gpus|pricePerHour|billingUnitS|powerWatts|requested\w+)$/;

export const usedBy = ({ peakMemoryGib, runtimeS }: Run): Limits => ({ memoryGib: peakMemoryGib, timeS: runtimeS });

/** One figure for all of these runs, and a formula if that would be much tighter. */
export function fitRequest(
  resource: keyof Limits,
  runs: Run[],
  limits: Limits[],
): { amount?: number; formula?: LinearFormula } {
  const { headroom, units, minGain } = RESOURCES[resource];
  const requested = requestedLimits(runs[0]!)[resource] ?? Infinity;
  const isBounded = resource === 'timeS' && requested < Infinity && runs.length >= MAX_TIME.runs;
  const longestS = Math.max(...runs.map(({ runtimeS }) => runtimeS), 60);
  const maxLimit = isBounded ? MAX_TIME.factor * longestS : Infinity;
  const points = runs.map((run, i) => {
    const used = usedBy(run)[resource] ?? 0;
    return {
      parameters: run.parameters,
      limit: Math.min(limits[i]![resource] ?? Infinity, maxLimit),
      floor: Math.min(headroom * used, used > GRACE * requested ? Infinity : requested),
    };
  });
  /** The least constant that is enough when it is added to `term`. */
  const cover = (term: (parameters: Values) => number): number => {
    const gaps = points.map(({ parameters, limit }) => limit - term(parameters)).sort((a, b) => a - b);
    const floors = points.map(({ parameters, floor }) => floor - term(parameters));
    return Math.max(0, gaps[Math.floor(LIMIT_QUANTILE * gaps.length)]!, ...floors);
  };
  const needed = cover(() => 0);
  if (!Number.isFinite(needed)) return {};
  const [small, large] = units;
  const unit = needed < large ? small : large;
  const rounded = Math.ceil((roundUp(needed / unit) * unit) / small - 1e-9) * small;
  const amount = needed <= requested ? Math.min(rounded, requested) : rounded;

  let best: LinearFormula | undefined;
  let bestAverage = Math.min(FORMULA_SHARE * amount, amount - minGain);
  for (const parameter of Object.keys(runs[0]!.parameters)) {
    const inputs = points.map(({ parameters }) => parameters[parameter]);
    if (NOT_INPUTS.test(parameter) || !inputs.every((input) => typeof input === 'number')) continue;
    const slope = linearRegression(inputs.map((input, i) => [input, points[i]!.floor])).m;
    const base = cover((parameters) => slope * (parameters[parameter] as number));
    const average = base + slope * mean(inputs);
    if (!(slope > 0 && average < bestAverage)) continue;
    [best, bestAverage] = [{ parameter, base, slope, min: Math.min(...inputs), max: Math.max(...inputs) }, average];
  }
  return { amount, formula: best };
}

/** Rounds up to two significant digits. */
export function roundUp(value: number): number {
  if (value <= 0) return 0;
  const step = 10 ** (Math.floor(Math.log10(value)) - 1);
  return Number((Math.ceil(value / step - 1e-9) * step).toPrecision(2));
}
