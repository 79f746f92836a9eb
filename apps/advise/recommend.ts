import { pluralize, quantile, type Limits, type Run } from '../../core/index.js';
import type { StreamModel } from '../../plugins/models/index.js';
import type { ApplicationAdvice, SizingResult, Resources } from './advice.js';
import { fitRequest, usedBy } from './fit-request.js';
import { limitsFor, requestedLimits, jobSize } from './replay.js';

/** With fewer successful runs than this, nothing is advised. */
export const MIN_RUNS = 5;
/** Advice is for jobs like the application's latest. */
export const RECENT_RUNS = 100;
/** A job's mean use of cores hides its parallel phases, so the advice leaves this much room above it. */
const CORE_HEADROOM = 1.25;
/** A request that killed this share of the recent jobs is not cut. */
const MAX_KILLED_SHARE = 0.05;
/** For each limit: its name, the status of a job that it killed, and its key in `Saving`. */
const LIMITS = {
  memoryGib: { name: 'memory', status: 'out-of-memory', saving: 'gibHours' },
  timeS: { name: 'time', status: 'timeout', saving: 'reservedCoreHours' },
} as const;

/** An application's latest runs, the newest first. */
export interface RecentRuns {
  succeeded: Run[];
  /** Those that failed or were killed. */
  stopped: Run[];
}

type Recommendation = Pick<ApplicationAdvice, 'nodes' | 'largest' | 'advised' | 'note'> & {
  requested: Resources;
  used: Resources;
};

/** An application's advised request. `replayed` is the replay's result for its jobs. */
export function recommend(model: StreamModel, recent: RecentRuns, replayed: SizingResult): Recommendation {
  const { succeeded, stopped } = recent;
  const runs = withUsualRequest(succeeded.length ? succeeded : stopped);
  const { nodes, vcpus } = jobSize(runs[0]!);
  const requested = { cores: vcpus, ...requestedLimits(runs[0]!) };
  const busyCores = runs.flatMap(({ cpuS, runtimeS }) => (cpuS && runtimeS >= 1 ? cpuS / runtimeS / nodes : []));
  const used = { cores: max(busyCores), ...maxLimits(runs.map(usedBy)) };
  const largest = { requested: maxLimits(succeeded.map(requestedLimits)), used: maxLimits(succeeded.map(usedBy)) };
  const facts = { nodes, requested, used, largest };
  if (succeeded.length < MIN_RUNS) {
    const note = `too few runs: ${pluralize(succeeded.length, 'successful run')}, and advice needs ${MIN_RUNS}`;
    return { ...facts, note };
  }

  const limits = runs.map((run) => limitsFor(model, run));
  const notes: string[] = [];
  const adviseOn = (resource: keyof Limits): ReturnType<typeof fitRequest> => {
    const { name } = LIMITS[resource];
    const missing = resource === 'memoryGib' ? whyPeaksAreMissing(succeeded) : undefined;
    const fit = missing ? {} : fitRequest(resource, runs, limits);
    const request = requested[resource];
    const risk = fit.amount! < request! && whyCutIsRisky(resource, request!, recent, replayed);
    const { amount, formula } = risk ? { amount: request, formula: undefined } : fit;
    if (risk) notes.push(`${name} is not cut, as ${risk}`);
    if (!amount)
      notes.push(`no advice on ${name}, as ${missing ?? 'the runs differ too much in their requests or their use'}`);
    else if (largest.used[resource]! > Math.max(amount, used[resource] ?? 0)) {
      notes.push(`jobs with other requests used more ${name} than is advised for the usual one`);
    }
    return { amount, formula };
  };
  const [memory, time] = [adviseOn('memoryGib'), adviseOn('timeS')];
  // A scheduler often misses the CPU time of processes on other nodes.
  const cores = nodes === 1 && busyCores.length >= MIN_RUNS ? enoughCores(busyCores, vcpus) : undefined;
  const formulas = (memory.formula ?? time.formula) ? { memoryGib: memory.formula, timeS: time.formula } : undefined;
  const advised = { cores, memoryGib: memory.amount, timeS: time.amount, formulas };
  return { ...facts, advised, note: notes.join('; ') || undefined };
}

function enoughCores(busyCores: number[], requested = Infinity): number {
  const enough = Math.max(1, CORE_HEADROOM * quantile(busyCores, 0.95), ...busyCores);
  return Math.min(Math.round(enough), requested);
}

function whyPeaksAreMissing(runs: Run[]): string | undefined {
  const measured = runs.filter(({ peakMemoryGib }) => peakMemoryGib);
  if (measured.length < MIN_RUNS) return 'too few runs have a measured peak';
  if (measured.filter(({ peakIsLowerBound }) => !peakIsLowerBound).length >= MIN_RUNS) return undefined;
  return 'the peaks are only lower bounds, such as those of runs that are too short to sample';
}

function whyCutIsRisky(
  resource: keyof Limits,
  request: number,
  { succeeded, stopped }: RecentRuns,
  { killed, saved }: SizingResult,
): string | undefined {
  const { name, status, saving } = LIMITS[resource];
  const kills = stopped.filter((run) => run.status === status && requestedLimits(run)[resource]! >= request).length;
  if (kills >= MAX_KILLED_SHARE * (kills + succeeded.length)) {
    return `at least ${100 * MAX_KILLED_SHARE}% of the recent jobs ran out of it`;
  }
  return killed[name] > 0 && saved[saving] < 0 ? "the replay's kills cost more than it saved" : undefined;
}

const max = (values: number[]): number | undefined => (values.length ? Math.max(...values) : undefined);

const maxLimits = (all: Limits[]): Limits => ({
  memoryGib: max(all.flatMap(({ memoryGib }) => memoryGib ?? [])),
  timeS: max(all.flatMap(({ timeS }) => timeS ?? [])),
});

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
