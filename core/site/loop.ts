import { randomBytes } from 'node:crypto';
import { exhaustMap, Subject, timer, type Observable, type Subscription } from 'rxjs';
import pLimit from 'p-limit';
import { errorMessage, infrastructureSchema, InputError, validate } from '../../descriptors/index.js';
import type { Infrastructure, PolicyChoice } from '../../descriptors/index.js';
import { makePolicies, type Policies, type SitePlugin, type VmSpec } from './model/index.js';
import { wallClock, type Clock } from '../clock.js';
import type { DocumentSummary, Knowledge } from '../knowledge/knowledge.js';
import { seededRandom, type Random } from '../random.js';
import { Archive } from './archive.js';
import type { SiteController, SiteHappening, SiteLoopEvent } from './controller.js';
import { Execution, rehearse } from './execution.js';
import { Lock } from './lock.js';
import { choiceOf, type Settings, type SiteControllerOptions } from './options.js';
import type { SitePlan } from './plan.js';
import { outline } from './planning.js';
import { Profiles, type Histograms } from './profiles.js';
import { snapshotOf } from './snapshot.js';
import { hostStatuses, standingOf, vmStatuses } from './standing.js';
import type { LoadProfile, SiteStatus } from './status.js';
import { Survey } from './survey.js';
import { announce, Watch } from './watch.js';

export interface SiteLoopParts extends Pick<
  SiteControllerOptions,
  'driver' | 'monitors' | 'power' | 'policy' | 'clock'
> {
  infrastructure: Infrastructure | undefined;
  plugins: readonly SitePlugin[];
  /** The loop closes it. */
  knowledge: Knowledge;
  settings: Settings;
}

const newVms = infrastructureSchema.shape.vms
  .unwrap()
  .element.omit({ count: true, host: true, load: true, ageS: true })
  .array()
  .max(100_000);

/** The data-centre loop: MAPE-K for the hosts and VMs of one site. */
export class SiteLoop implements SiteController {
  readonly events$: Observable<SiteLoopEvent>;
  readonly #events = new Subject<SiteLoopEvent>();
  readonly #clock: Clock;
  readonly #random: Random;
  readonly #choice: PolicyChoice;
  readonly #policies: Policies;
  readonly #archive: Archive;
  readonly #profiles: Profiles;
  readonly #survey: Survey;
  readonly #watch: Watch;
  readonly #lock: Lock;
  /** Cycles and executions take turns. */
  readonly #turns = pLimit(1);
  #timer: Subscription | undefined;
  #closing: Promise<void> | undefined;

  static async open(parts: SiteLoopParts): Promise<SiteLoop> {
    return new SiteLoop(parts, await new Archive(parts.knowledge.documents, wallClock).histograms());
  }

  private constructor(
    private readonly parts: SiteLoopParts,
    learnt: Histograms | undefined,
  ) {
    const { driver, monitors = [], infrastructure, knowledge, plugins, settings } = parts;
    this.events$ = this.#events.asObservable();
    const clock = (this.#clock = parts.clock ?? driver?.clock ?? wallClock);
    this.#random = seededRandom(settings.seed, 'site');
    this.#choice = choiceOf(parts.policy);
    const policies = (this.#policies = makePolicies(this.#choice, plugins, this.#random));
    const archive = (this.#archive = new Archive(knowledge.documents, clock));
    const profiles = (this.#profiles = new Profiles(learnt));
    const survey = (this.#survey = new Survey(driver, monitors, infrastructure));
    this.#watch = new Watch({ survey, archive, profiles, policies, settings, clock, emit: this.#emit });
    this.#lock = new Lock(knowledge.documents);
  }

  async show({ vms = false, maxAgeS = 5 } = {}): Promise<SiteStatus> {
    const { model, alarms } = this.#watch;
    // What was last known is shown, beside the error of whichever source has failed.
    await this.#watch.refresh(maxAgeS).catch((error: unknown) => {
      if (!model.isReady || !this.#survey.sources.some((source) => source.error)) throw error;
    });
    return {
      name: model.layout.name,
      atS: model.site.nowS,
      ...standingOf(model.site),
      vmCount: model.vms.size,
      hosts: hostStatuses(model),
      vms: vms ? vmStatuses(model) : undefined,
      alarms: alarms.raised,
      monitors: this.#survey.sources,
    };
  }

  async recommend(policy: Partial<PolicyChoice> = {}): Promise<SitePlan> {
    const choice = choiceOf(policy, this.#choice);
    const isUsual = Object.values(policy).every((value) => value === undefined);
    const policies = isUsual ? this.#policies : makePolicies(choice, this.parts.plugins, this.#random);
    await this.#watch.refresh();
    if (!isUsual) announce(policies, { type: 'tick' }, this.#watch.model.site);
    return this.#plan(isUsual ? this.#choice : choice, policies);
  }

  async place(vms: VmSpec | readonly VmSpec[], { maxAgeS = 0 } = {}): Promise<SitePlan> {
    const specs = validate(newVms, [vms].flat());
    const { model } = this.#watch;
    await this.#watch.refresh(maxAgeS);
    const names = new Set<string>();
    for (const { name } of specs) {
      if (model.vms.has(name) || names.has(name)) throw new InputError(`there is a VM named "${name}" already`);
      names.add(name);
    }
    return this.#plan(this.#choice, this.#policies, specs);
  }

  async dryRun(id: string): Promise<SitePlan> {
    const plan = await this.#stored(id);
    if (plan.endedAtS !== undefined) throw new InputError(`plan ${id} has ended: it was ${plan.status}`);
    await this.#watch.refresh();
    rehearse(plan, this.#watch.model);
    return plan;
  }

  apply(id: string): Promise<SitePlan> {
    return this.#turns(() => this.#apply(id));
  }

  plan(id: string): Promise<SitePlan | undefined> {
    return this.#archive.plan(id);
  }

  plans({ limit = 20 } = {}): Promise<SitePlan[]> {
    return this.#archive.plans(limit);
  }

  async snapshot(name?: string): Promise<Infrastructure> {
    validate(infrastructureSchema.pick({ name: true }), { name });
    await this.#watch.refresh();
    const snapshot = snapshotOf(this.#watch.model);
    if (name !== undefined) await this.#archive.saveSnapshot(name, snapshot);
    return snapshot;
  }

  snapshots(): Promise<DocumentSummary[]> {
    return this.#archive.snapshots();
  }

  storedSnapshot(name: string): Promise<Infrastructure | undefined> {
    return this.#archive.snapshot(name);
  }

  profiles(): LoadProfile[] {
    return this.#profiles.list();
  }

  cycle(): Promise<SitePlan> {
    return this.#turns(async () => {
      const { act } = this.parts.settings;
      const interrupted = act && (await this.#interrupted());
      if (interrupted) await this.#apply(interrupted.id);
      const plan = await this.recommend();
      await this.#archive.saveHistograms(this.#profiles.histograms);
      return act && plan.steps.length > 0 ? this.#apply(plan.id) : plan;
    });
  }

  start(): void {
    if (this.#closing) throw new Error('The site controller has been closed.');
    const turn = (): Promise<unknown> =>
      this.cycle().catch((error) => this.#emit({ phase: 'monitor', type: 'trouble', message: errorMessage(error) }));
    this.#timer ??= timer(0, this.parts.settings.periodS * 1000)
      .pipe(exhaustMap(turn))
      .subscribe();
  }

  close(): Promise<void> {
    this.#timer?.unsubscribe();
    return (this.#closing ??= this.#turns(async () => {
      this.#events.complete();
      await this.parts.knowledge.close();
    }));
  }

  async #plan(choice: PolicyChoice, policies: Policies, newcomers?: VmSpec[]): Promise<SitePlan> {
    const { settings, driver, power = driver?.power } = this.parts;
    const { model } = this.#watch;
    const madeAtS = this.#clock.nowS();
    const names = newcomers ? [choice.placement] : [...new Set([choice.placement, choice.migration])];
    const plan: SitePlan = {
      // Ids sort by time, which orders the plans of one simulated instant.
      id: Date.now().toString(36) + randomBytes(2).toString('hex'),
      status: 'recommended',
      policy: choice.name ?? names.join(' + '),
      madeAtS,
      expiresAtS: madeAtS + settings.expiryS,
      ...outline(model, {
        placement: policies.placement,
        migration: policies.migration,
        waiting: newcomers ?? model.waiting,
        order: choice.order,
        random: this.#random,
        onlyPlaces: newcomers !== undefined,
        spareHosts: power && settings.spareHosts,
      }),
    };
    if (plan.steps.length > 0) await this.#archive.addPlan(plan);
    this.#emit({ phase: 'plan', type: 'planned', plan });
    return plan;
  }

  async #apply(id: string): Promise<SitePlan> {
    const { settings, driver, power = driver?.power } = this.parts;
    if (!driver) throw new InputError('applying a plan needs the option driver');
    const mayGoOn = (): boolean => this.#lock.isHeld && !this.#closing;
    const [watch, archive, clock, emit] = [this.#watch, this.#archive, this.#clock, this.#emit];
    const parts = { driver, power, watch, archive, settings, clock, emit, mayGoOn };
    return this.#lock.during(async () => {
      const plan = await this.#stored(id);
      if (plan.endedAtS !== undefined || this.#closing) return plan;
      const other = await this.#interrupted();
      if (other && other.id !== id) await new Execution(other, parts, `plan ${id} has taken its place`).run();
      await this.#lock.begin(id);
      await new Execution(plan, parts).run();
      return plan;
    });
  }

  async #interrupted(): Promise<SitePlan | undefined> {
    const id = await this.#lock.lastPlanId();
    const plan = id === undefined ? undefined : await this.#archive.plan(id);
    return plan?.status === 'applying' ? plan : undefined;
  }

  async #stored(id: string): Promise<SitePlan> {
    const plan = await this.#archive.plan(id);
    if (plan) return plan;
    throw new InputError(`there is no plan "${id}"`);
  }

  readonly #emit = (happening: SiteHappening): void => {
    this.#events.next({ ...happening, atS: this.#clock.nowS() });
  };
}
