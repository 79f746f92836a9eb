import type { Factor } from './factor.js';
import { Fit, type Effort } from './fit.js';
import type { Observation } from './observation.js';
import type { Resumable } from './resumable.js';
import { isInput, isSameConfiguration, type SearchSpace } from './search-space.js';
import type { SourceTask } from './transfer-prior.js';

const MAX_SOURCE_TASKS = 12;
const MAX_SOURCE_CURVES = 24;
const MAX_SOURCE_RUNS = 400;
/** A source task must have succeeded in at least this many configurations. */
const MIN_CONFIGURATIONS = 4;
const EFFORT: Effort = { sampled: 24, steps: 800, curves: 2 };

type History = [application: string, runs: Observation[]];

/** The latest runs of the most recently run applications that have enough configurations on the job's resources. */
export function* selectSourceTasks(others: readonly History[], space: SearchSpace): Resumable<History[]> {
  const lastRan = ([, runs]: History): number => runs.at(-1)!.endedAtS;
  const byName = ([a]: History, [b]: History): number => (a < b ? -1 : 1);
  const chosen: History[] = [];
  for (const [name, all] of others.toSorted((a, b) => lastRan(b) - lastRan(a) || byName(a, b))) {
    const runs = all.slice(-MAX_SOURCE_RUNS);
    if (hasEnoughConfigurations(runs, space) && chosen.push([name, runs]) === MAX_SOURCE_TASKS) break;
    yield;
  }
  return chosen.sort(byName);
}

/** Fits an application's runs as one of `among` source tasks, on the target job's search space. */
export function* fitSourceTask(runs: readonly Observation[], space: SearchSpace, among: number): Resumable<SourceTask> {
  const inputs = Object.keys(runs.at(-1)!.parameters).filter((name) => isInput(name, space));
  const fit = yield* Fit.of(runs, { ...space, inputs }, EFFORT);
  const differs = ({ read }: Factor): boolean => runs.some((run) => read(run) !== read(runs[0]!));
  return {
    fit,
    settings: commonInputs(runs, inputs).slice(0, Math.ceil(MAX_SOURCE_CURVES / among)),
    varied: new Set(fit.design.factors.filter(differs).map(({ name }) => name)),
  };
}

function hasEnoughConfigurations(runs: readonly Observation[], space: SearchSpace): boolean {
  const distinct: Observation[] = [];
  return runs.some((run) => {
    const isNew = !distinct.some((other) => isSameConfiguration(run, other, space));
    if (run.status === 'succeeded' && space.hardware.has(run.resource) && isNew) distinct.push(run);
    return distinct.length >= MIN_CONFIGURATIONS;
  });
}

/** A run for each of the inputs that ran often, the commonest first. */
function commonInputs(runs: readonly Observation[], inputs: string[]): Observation[] {
  const groups = new Map<string, { run: Observation; count: number }>();
  for (const run of runs.toReversed()) {
    const key = JSON.stringify(inputs.map((name) => run.parameters[name]));
    const group = groups.get(key) ?? { run, count: 0 };
    group.count++;
    groups.set(key, group);
  }
  const common = [...groups.values()].sort((a, b) => b.count - a.count);
  return common.filter(({ count }, i) => i === 0 || count >= MIN_CONFIGURATIONS).map(({ run }) => run);
}
