import { linearRegression } from 'simple-statistics';
import { mean, pluralize, quantile, type Limits, type Run } from '../../core/index.js';
import type { Values } from '../../descriptors/index.js';
import type { StreamModel } from '../../plugins/models/index.js';
import type { ApplicationAdvice, Formula, Resources } from './advice.js';
import { limitsFor, requestedLimits, jobSize } from './replay.js';

/** With fewer successful runs than this, nothing is advised. */
export const MIN_RUNS = 5;
/** Advice is for jobs like the application's latest. */
export const RECENT_RUNS = 100;
/** One figure must serve jobs whose limits differ. It covers this share of their limits, and all that they used. */
const COVERED = 0.75;
/** For each resource: the factor over what was used, the steps to a unit, and the least gain that is worth a formula. */
const RESOURCES = {
  memoryGib: { headroom: 1.1, steps: 1024, minGain: 0.1 },
  timeS: { headroom: 1.5, steps: 1 / 60, minGain: 1800 },
};
/** A formula is given only if it asks for at most this share of the single figure, on average. */
const FORMULA_SHARE = 0.8;
/** A job's mean use of cores hides its parallel phases, so the advice leaves this much room above it. */
const CORE_HEADROOM = 1.25;
const NOT_INPUTS = /^(nodes|splits|vcpus|memoryGib|gpus|pricePerHour|billingUnitS|powerWatts|requested\w+)$/;

type Recommendation = Pick<ApplicationAdvice, 'nodes' | 'advised' | 'note'> & { requested: Resources; used: Resources };

/** What an application should request next. `recent` has its latest runs, the newest first, and successful ones if it has any. */
export function recommend(model: StreamModel, recent: Run[]): Recommendation {
  const runs = withUsualRequest(recent);
  const { nodes, vcpus } = jobSize(runs[0]!);
  const requested = { cores: vcpus, ...requestedLimits(runs[0]!) };
  const busyCores = runs.flatMap(({ cpuS, runtimeS }) => (cpuS && runtimeS >= 1 ? cpuS / runtimeS / nodes : []));
  const peaks = runs.flatMap(({ peakMemoryGib }) => peakMemoryGib ?? []);
  const used = { cores: max(busyCores), memoryGib: max(peaks), timeS: max(runs.map(({ runtimeS }) => runtimeS)) };
  const succeeded = recent.filter(({ status }) => status === 'succeeded').length;
  if (succeeded < MIN_RUNS) {
    return {
      nodes,
      requested,
      used,
      note: `too few runs: ${pluralize(succeeded, 'successful run')}, and advice needs ${MIN_RUNS}`,
    };
  }

  const limits = runs.map((run) => limitsFor(model, run));
  const reliable = recent.filter(({ peakMemoryGib, peakIsLowerBound }) => peakMemoryGib && !peakIsLowerBound);
  const memory = reliable.length < MIN_RUNS ? {} : adviseOn('memoryGib', runs, limits);
  const time = adviseOn('timeS', runs, limits);
  // A scheduler often misses the CPU time of processes on other nodes.
  const hasCpuTime = nodes === 1 && busyCores.length >= MIN_RUNS;
  const enough =
    hasCpuTime && Math.max(1, Math.round(CORE_HEADROOM * quantile(busyCores, 0.95)), Math.round(used.cores!));
  const cores = enough ? Math.min(enough, vcpus ?? Infinity) : undefined;
  const formulas = (memory.formula ?? time.formula) ? { memoryGib: memory.formula, timeS: time.formula } : undefined;
  const missing =
    peaks.length < MIN_RUNS
      ? 'too few runs have a measured peak'
      : 'the runs are too short for their sampled peaks to be reliable';
  return {
    nodes,
    requested,
    used,
    advised: { cores, memoryGib: memory.amount, timeS: time.amount, formulas },
    note: reliable.length < MIN_RUNS ? `no advice on memory: ${missing}` : undefined,
  };
}

const max = (values: number[]): number | undefined => (values.length ? Math.max(...values) : undefined);

/** The runs that share the most common request; of requests that are equally common, the newest. */
function withUsualRequest(runs: Run[]): Run[] {
  const byRequest = new Map<string, Run[]>();
  for (const run of runs) {
    const key = JSON.stringify([jobSize(run), requestedLimits(run)]);
    (byRequest.get(key) ?? byRequest.set(key, []).get(key)!).push(run);
  }
  const usual = [...byRequest.values()].reduce((most, next) => (next.length > most.length ? next : most));
  if (usual.length >= MIN_RUNS) return usual;
  // Requests that are computed for each job seldom repeat. The largest is the one that served all.
  const size = (run: Run): number => requestedLimits(run).memoryGib ?? requestedLimits(run).timeS ?? 0;
  return runs.toSorted((a, b) => size(b) - size(a));
}

/** One figure for all of these runs, and a formula if that would be much tighter. */
function adviseOn(resource: keyof Limits, runs: Run[], limits: Limits[]): { amount?: number; formula?: Formula } {
  const { headroom, steps, minGain } = RESOURCES[resource];
  const requested = requestedLimits(runs[0]!)[resource] ?? Infinity;
  const points = runs.map((run, i) => {
    const used = resource === 'timeS' ? run.runtimeS : (run.peakMemoryGib ?? 0);
    return {
      parameters: run.parameters,
      limit: limits[i]![resource] ?? Infinity,
      floor: Math.min(headroom * used, requested),
    };
  });
  /** The least constant that is enough when it is added to `term`. */
  const cover = (term: (parameters: Values) => number): number => {
    const gaps = points.map(({ parameters, limit }) => limit - term(parameters)).sort((a, b) => a - b);
    const floors = points.map(({ parameters, floor }) => floor - term(parameters));
    return Math.max(0, gaps[Math.floor(COVERED * gaps.length)]!, ...floors);
  };
  const needed = cover(() => 0);
  if (!Number.isFinite(needed)) return {};
  const rounded = Math.ceil(roundUp(needed) * steps - 1e-9) / steps;
  const amount = needed <= requested ? Math.min(rounded, requested) : rounded;

  let best: Formula | undefined;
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
