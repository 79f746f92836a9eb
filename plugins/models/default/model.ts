import pLimit from 'p-limit';
import type { Configuration, Grid, Job, Model, Predictor, Run } from 'mapek/plugin';
import { Application, type Fitted } from './application.js';
import { donorsAmong, fitDonor } from './donors.js';
import type { Effort, Fit } from './fit.js';
import { Lessons, type Donor } from './lessons.js';
import { scopeOf, type Scope } from './scope.js';
import type { Trial } from './trial.js';
import { finish, type Work } from './work.js';

/** An application with more runs than this learns nothing from others. */
const SELF_TAUGHT_RUNS = 100;
const FITS_KEPT = 200;

/** A long history leaves the curves little to differ on, so fewer are drawn. */
function effortFor(runs: number): Effort {
  const curves = Math.max(8, Math.min(64, Math.floor(3200 / runs)));
  return { sampled: 40, curves, steps: 2400 + 150 * curves };
}

/** The model that needs no formula. docs/model.md describes it. */
export class DefaultModel implements Model {
  private readonly applications = new Map<string, Application>();
  /** The one that was used last comes last. */
  private readonly fits = new Map<string, Fitted>();
  private readonly serial = pLimit(1);

  learn(run: Run): void {
    const application = this.applications.get(run.application) ?? new Application(run.application);
    this.applications.set(run.application, application);
    application.learn(run);
  }

  async forJob(job: Job, grids: readonly Grid[]): Promise<Predictor> {
    const { name, version } = job.application;
    const fit = await this.serial(() => finish(this.fitFor(name, scopeOf(job, grids))));
    const trialOf = ({ resource, parameters }: Configuration): Trial => ({ resource, parameters, version });
    return Object.assign((configuration: Configuration) => fit.estimate(trialOf(configuration)), {
      glance: (configuration: Configuration) => fit.glance(trialOf(configuration)),
      tried: () => fit.tried(),
    });
  }

  private *fitFor(name: string, scope: Scope): Work<Fit> {
    const application = this.applications.get(name) ?? new Application(name);
    const wantsLessons = application.runs.length <= SELF_TAUGHT_RUNS && scope.corners.length > 1;
    const donors = wantsLessons ? yield* this.donorsFor(name, scope) : [];
    const key = `own\0${name}\0${scope.key}`;
    const fitted = this.fits.get(key);
    let lessons = fitted?.fit.lessons;
    if (donors.length ? !lessons?.areFrom(donors) : lessons) {
      lessons = donors.length ? new Lessons(donors, scope) : undefined;
    } else if (fitted && application.refresh(fitted)) return this.keep(key, fitted).fit;
    return this.keep(key, yield* application.fit(scope, effortFor(application.runs.length), { lessons })).fit;
  }

  private *donorsFor(name: string, scope: Scope): Work<Donor[]> {
    const others = [...this.applications.values()].filter((other) => other.name !== name);
    const chosen = yield* donorsAmong(others, scope);
    const donors: Donor[] = [];
    for (const other of chosen) {
      const key = `donor\0${other.name}\0${scope.key}`;
      const known = this.fits.get(key);
      const fitted = known && other.refresh(known) ? known : yield* fitDonor(other, scope, chosen.length);
      donors.push(this.keep(key, fitted).donor!);
    }
    return donors;
  }

  private keep(key: string, fitted: Fitted): Fitted {
    this.fits.delete(key);
    this.fits.set(key, fitted);
    if (this.fits.size > FITS_KEPT) this.fits.delete(this.fits.keys().next().value!);
    return fitted;
  }
}
