import type { Application, Fitted } from './application.js';
import type { Factor } from './factor.js';
import type { Effort } from './fit.js';
import type { Donor } from './lessons.js';
import { HARDWARE, isInput, type Scope } from './scope.js';
import type { Sample } from './trial.js';
import type { Work } from './work.js';

const MAX_DONORS = 12;
const MAX_LESSONS = 24;
const RUNS_OF_DONOR = 400;
/** With fewer, an application has no shape to teach. */
const MIN_CONFIGURATIONS = 4;
const EFFORT: Effort = { sampled: 24, steps: 800, curves: 2 };

/** Of `others`, those that last ran on a job's resources in enough ways to have a shape. */
export function* donorsAmong(others: readonly Application[], scope: Scope): Work<Application[]> {
  const lastRan = ({ runs }: Application): number => runs.at(-1)!.endedAtS;
  const byName = (a: Application, b: Application): number => (a.name < b.name ? -1 : 1);
  const chosen: Application[] = [];
  for (const other of others.toSorted((a, b) => lastRan(b) - lastRan(a) || byName(a, b))) {
    if (hasShape(other.runs.slice(-RUNS_OF_DONOR), scope) && chosen.push(other) === MAX_DONORS) break;
    yield;
  }
  return chosen.sort(byName);
}

/** Fits an application, one of `among` donors, on another's space. */
export function* fitDonor(application: Application, scope: Scope, among: number): Work<Fitted> {
  const runs = application.runs.slice(-RUNS_OF_DONOR);
  const inputs = Object.keys(runs.at(-1)!.parameters).filter((name) => isInput(name, scope));
  const { fit, learnt } = yield* application.fit({ ...scope, inputs }, EFFORT, { latest: RUNS_OF_DONOR });
  const differs = ({ read }: Factor): boolean => runs.some((run) => read(run) !== read(runs[0]!));
  const settings = commonInputs(runs, inputs).slice(0, Math.ceil(MAX_LESSONS / among));
  const donor: Donor = {
    lessons: settings.map((setting) => (configuration) => fit.lesson(configuration, setting)),
    varied: new Set(fit.design.factors.filter(differs).map(({ name }) => name)),
  };
  return { fit, learnt, donor };
}

function hasShape(runs: readonly Sample[], { hardware, tunables }: Scope): boolean {
  const names = [...HARDWARE.filter((name) => name !== 'pricePerHour'), ...tunables.keys()];
  const distinct: Sample[] = [];
  return runs.some((run) => {
    const isLike = ({ resource, parameters }: Sample): boolean =>
      resource === run.resource && names.every((name) => parameters[name] === run.parameters[name]);
    if (run.status === 'succeeded' && hardware.has(run.resource) && !distinct.some(isLike)) distinct.push(run);
    return distinct.length >= MIN_CONFIGURATIONS;
  });
}

/** A run for each of the inputs that ran often, the commonest first. */
function commonInputs(runs: readonly Sample[], inputs: string[]): Sample[] {
  const groups = new Map<string, { run: Sample; count: number }>();
  for (const run of runs.toReversed()) {
    const key = JSON.stringify(inputs.map((name) => run.parameters[name]));
    const group = groups.get(key) ?? { run, count: 0 };
    group.count++;
    groups.set(key, group);
  }
  const common = [...groups.values()].sort((a, b) => b.count - a.count);
  return common.filter(({ count }, i) => i === 0 || count >= MIN_CONFIGURATIONS).map(({ run }) => run);
}
