import type { RunHistory, CachedFit } from './run-history.js';
import type { Factor } from './factor.js';
import type { Effort } from './fit.js';
import type { SourceTask } from './transfer-prior.js';
import { HARDWARE, isInput, type SearchSpace } from './search-space.js';
import type { Observation } from './observation.js';
import type { Resumable } from './resumable.js';

const MAX_SOURCE_TASKS = 12;
const MAX_SOURCE_CURVES = 24;
const MAX_SOURCE_RUNS = 400;
/** A source task must have succeeded in at least this many configurations. */
const MIN_CONFIGURATIONS = 4;
const EFFORT: Effort = { sampled: 24, steps: 800, curves: 2 };

/** The most recently run applications that have enough configurations on the job's resources. */
export function* selectSourceTasks(others: readonly RunHistory[], space: SearchSpace): Resumable<RunHistory[]> {
  const lastRan = ({ runs }: RunHistory): number => runs.at(-1)!.endedAtS;
  const byName = (a: RunHistory, b: RunHistory): number => (a.name < b.name ? -1 : 1);
  const chosen: RunHistory[] = [];
  for (const other of others.toSorted((a, b) => lastRan(b) - lastRan(a) || byName(a, b))) {
    if (hasEnoughConfigurations(other.runs.slice(-MAX_SOURCE_RUNS), space) && chosen.push(other) === MAX_SOURCE_TASKS)
      break;
    yield;
  }
  return chosen.sort(byName);
}

/** Fits an application as one of `among` source tasks, on the target job's search space. */
export function* fitSourceTask(application: RunHistory, space: SearchSpace, among: number): Resumable<CachedFit> {
  const runs = application.runs.slice(-MAX_SOURCE_RUNS);
  const inputs = Object.keys(runs.at(-1)!.parameters).filter((name) => isInput(name, space));
  const { fit, learnt } = yield* application.fit({ ...space, inputs }, EFFORT, { latest: MAX_SOURCE_RUNS });
  const differs = ({ read }: Factor): boolean => runs.some((run) => read(run) !== read(runs[0]!));
  const settings = commonInputs(runs, inputs).slice(0, Math.ceil(MAX_SOURCE_CURVES / among));
  const sourceTask: SourceTask = {
    sourceCurves: settings.map((setting) => (configuration) => fit.sourceCurve(configuration, setting)),
    varied: new Set(fit.design.factors.filter(differs).map(({ name }) => name)),
  };
  return { fit, learnt, sourceTask };
}

function hasEnoughConfigurations(runs: readonly Observation[], { hardware, tunables }: SearchSpace): boolean {
  const names = [...HARDWARE.filter((name) => name !== 'pricePerHour'), ...tunables.keys()];
  const distinct: Observation[] = [];
  return runs.some((run) => {
    const isLike = ({ resource, parameters }: Observation): boolean =>
      resource === run.resource && names.every((name) => parameters[name] === run.parameters[name]);
    if (run.status === 'succeeded' && hardware.has(run.resource) && !distinct.some(isLike)) distinct.push(run);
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
