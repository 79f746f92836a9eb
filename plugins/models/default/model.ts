import { Breather, Serial, type Configuration, type Model, type Predictor, type Run } from '../../../core/index.js';
import type { Grid } from '../../../core/index.js';
import type { Job } from '../../../descriptors/index.js';
import { Application, type Fitted } from './application.js';
import type { Effort, Fit } from './fit.js';
import { Lessons, type Donor } from './lessons.js';
import type { Work } from './sampler.js';
import { HARDWARE, isInput, scopeOf, type Scope } from './scope.js';
import type { Sample, Trial } from './trial.js';

export const EFFORT = { own: { sampled: 40, steps: 6000, curves: 64 }, donor: { sampled: 24, steps: 800, curves: 2 } };
/** A long history leaves the curves little to differ on, so fewer are kept: about this many, over the runs. */
const CURVE_RUNS = 6400;
const FEWEST_CURVES = 8;
/** An application with more runs than this learns nothing from others. */
const SELF_TAUGHT_RUNS = 100;
const DONORS = { most: 12, lessons: 24, runs: 400, fewestConfigurations: 4 };
const FITS_KEPT = 200;

/** The model that needs no formula. docs/model.md describes it. */
export class DefaultModel implements Model {
  /** The one that ran last comes last. */
  private readonly applications = new Map<string, Application>();
  private readonly fits = new Map<string, Fitted & { donor?: Donor }>();
  private readonly serial = new Serial();

  learn(run: Run): void {
    const application = this.applications.get(run.application) ?? new Application(run.application);
    this.applications.set(run.application, application);
    application.learn(run);
  }

  async forJob(job: Job, grids: readonly Grid[]): Promise<Predictor> {
    const { name, version } = job.application;
    const fit = await this.serial.run(() => finish(this.fitFor(name, scopeOf(job, grids))));
    const trialOf = ({ resource, parameters }: Configuration): Trial => ({ resource, parameters, version });
    return Object.assign((configuration: Configuration) => fit.estimate(trialOf(configuration)), {
      glance: (configuration: Configuration) => fit.glance(trialOf(configuration)),
      tried: () => fit.tried(),
    });
  }

  private *fitFor(name: string, scope: Scope): Work<Fit> {
    const application = this.applications.get(name) ?? new Application(name);
    const { length } = application.runs;
    const key = JSON.stringify(['own', name, scope.key]);
    const fitted = this.take(key);
    const donors = length > SELF_TAUGHT_RUNS ? [] : yield* this.donorsFor(name, scope);
    const before = fitted?.fit.lessons;
    const isAsBefore =
      donors.length === (before?.donors.length ?? 0) && donors.every((donor) => before?.donors.includes(donor));
    if (fitted && isAsBefore && application.refresh(fitted)) return this.keep(key, fitted).fit;
    const lessons = isAsBefore ? before : donors.length ? new Lessons(donors, scope) : undefined;
    const curves = Math.min(EFFORT.own.curves, Math.max(FEWEST_CURVES, Math.floor(CURVE_RUNS / length)));
    const effort: Effort = { ...EFFORT.own, curves };
    return this.keep(key, yield* application.fit(scope, effort, undefined, lessons)).fit;
  }

  /** The applications that last ran on this job's resources, in enough ways to have a shape. */
  private *donorsFor(name: string, scope: Scope): Work<Donor[]> {
    const lastRan = ({ runs }: Application): number => runs.at(-1)!.endedAtS;
    const others = [...this.applications.values()]
      .filter((other) => other.name !== name && other.runs.length >= DONORS.fewestConfigurations)
      .sort((a, b) => lastRan(b) - lastRan(a) || (a.name < b.name ? -1 : 1));
    const chosen: Application[] = [];
    for (const other of others) {
      if (chosen.length < DONORS.most && hasShape(other.runs.slice(-DONORS.runs), scope)) chosen.push(other);
      yield;
    }
    const donors: Donor[] = [];
    for (const other of chosen.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const key = JSON.stringify(['donor', other.name, scope.key]);
      let fitted = this.take(key);
      if (!fitted || !other.refresh(fitted)) {
        const runs = other.runs.slice(-DONORS.runs);
        const inputs = Object.keys(runs.at(-1)!.parameters).filter((input) => isInput(input, scope));
        fitted = yield* other.fit({ ...scope, inputs }, EFFORT.donor, DONORS.runs);
        const settings = settingsOf(runs, inputs, Math.ceil(DONORS.lessons / chosen.length));
        const differs = ({ read }: Fit['design']['factors'][number]): boolean =>
          runs.some((run) => read(run) !== read(runs[0]!));
        const varied = new Set(fitted.fit.design.factors.filter(differs).map((factor) => factor.name));
        fitted.donor = { fit: fitted.fit, settings, varied };
      }
      donors.push(this.keep(key, fitted).donor!);
    }
    return donors;
  }

  private take(key: string): (Fitted & { donor?: Donor }) | undefined {
    const fitted = this.fits.get(key);
    this.fits.delete(key);
    return fitted;
  }

  private keep<F extends Fitted>(key: string, fitted: F): F {
    this.fits.set(key, fitted);
    if (this.fits.size > FITS_KEPT) this.fits.delete(this.fits.keys().next().value!);
    return fitted;
  }
}

function hasShape(runs: readonly Sample[], { hardware, tunables }: Scope): boolean {
  const names = [...HARDWARE.filter((name) => name !== 'pricePerHour'), ...tunables.keys()];
  const configurations = new Set<string>();
  return runs.some(({ resource, parameters, status }) => {
    if (status === 'succeeded' && hardware.has(resource))
      configurations.add(resource + names.map((name) => parameters[name]).join());
    return configurations.size >= DONORS.fewestConfigurations;
  });
}

/** A run for each of the inputs that ran most. */
function settingsOf(runs: readonly Sample[], inputs: string[], most: number): Trial[] {
  const groups = new Map<string, { run: Sample; count: number }>();
  for (const run of runs.toReversed()) {
    const key = JSON.stringify(inputs.map((name) => run.parameters[name]));
    groups.set(key, { run: groups.get(key)?.run ?? run, count: (groups.get(key)?.count ?? 0) + 1 });
  }
  const common = [...groups.values()].sort((a, b) => b.count - a.count).slice(0, most);
  return common.filter(({ count }, i) => i === 0 || count >= DONORS.fewestConfigurations).map(({ run }) => run);
}

async function finish<T>(work: Work<T>): Promise<T> {
  const breather = new Breather();
  for (let step = work.next(); ; step = work.next()) {
    if (step.done) return step.value;
    if (breather.isDue) await breather.breathe();
  }
}
