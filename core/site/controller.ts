import pLimit from 'p-limit';
import { exhaustMap, Subject, timer, type Observable, type Subscription } from 'rxjs';
import { didYouMean, errorMessage, infrastructureSchema, InputError, validate } from '../../descriptors/index.js';
import type { Infrastructure, PolicyChoice } from '../../descriptors/index.js';
import { wallClock, type Clock } from '../clock.js';
import { withTimeout } from '../concurrency.js';
import type { DocumentSummary, Knowledge } from '../knowledge/knowledge.js';
import { siteMetrics } from './analyze/metrics.js';
import { takeSnapshot } from './analyze/snapshot.js';
import { hostStatuses, vmStatuses, type SiteStatus } from './analyze/status.js';
import type { SiteController } from './api.js';
import { SiteCycle, type SiteCycleDeps } from './cycle.js';
import type { SiteEventPayload, SiteLoopEvent } from './events.js';
import { SiteLock } from './knowledge/lock.js';
import type { SitePlan } from './knowledge/plan.js';
import { Profiles, type LoadProfile } from './knowledge/profiles.js';
import { SiteStore } from './knowledge/store.js';
import type { SitePlugin, VmSpec } from './model/index.js';
import type { LiveModel } from './monitor/live-model.js';
import { DEFAULT_POLICY, resolvePolicy, type LoopSettings, type SiteControllerOptions } from './options.js';
import { buildPlan, type PlanBody } from './plan/build-plan.js';
import { dryRunPlan, finishIfDoneByHand } from './plan/dry-run.js';
import { changed, type SiteChanges } from './what-if/changes.js';
import { evaluateChanges, type WhatIfResult } from './what-if/evaluate.js';
import { loopScenario, type LoopScenario, type ScenarioOptions } from './what-if/scenario.js';

/** How old a reading may be when the site or a plan is only displayed. */
const DISPLAY_MAX_AGE_S = 5;
/** Stored plans stay readable while the driver hangs. */
const PLAN_CHECK_TIMEOUT_S = 3;

export interface SiteLoopDeps extends Pick<
  SiteControllerOptions,
  'driver' | 'monitors' | 'power' | 'policy' | 'clock'
> {
  infrastructure: Infrastructure | undefined;
  plugins: readonly SitePlugin[];
  /** Closed with the controller. */
  knowledge: Knowledge;
  settings: LoopSettings;
}

const newVmsSchema = infrastructureSchema.shape.vms
  .unwrap()
  .element.omit({ count: true, host: true, load: true, loadHistory: true, ageS: true })
  .array()
  .max(100_000);

/** The facade of the data-centre loop: checks arguments, and calls the phases of `SiteCycle`. */
export class SiteLoop implements SiteController {
  readonly events$: Observable<SiteLoopEvent>;
  readonly #events = new Subject<SiteLoopEvent>();
  readonly #cycle: SiteCycle;
  /** Cycles and executions run one at a time. */
  readonly #exclusive = pLimit(1);
  #timer: Subscription | undefined;
  #closing: Promise<void> | undefined;

  static async open(deps: SiteLoopDeps): Promise<SiteLoop> {
    const { driver, knowledge } = deps;
    const clock: Clock = deps.clock ?? driver?.clock ?? wallClock;
    const store = new SiteStore(knowledge.documents, clock);
    return new SiteLoop({
      ...deps,
      clock,
      store,
      power: deps.power ?? driver?.power,
      policy: resolvePolicy(DEFAULT_POLICY, deps.policy ?? {}, deps.plugins),
      lock: new SiteLock(knowledge.documents),
      profiles: new Profiles(await store.histograms()),
      learning: await store.learning(),
    });
  }

  private constructor(private readonly deps: Omit<SiteCycleDeps, 'emit'> & { knowledge: Knowledge }) {
    this.events$ = this.#events.asObservable();
    this.#cycle = new SiteCycle({ ...deps, emit: (event) => this.#emit(event) });
  }

  async show({ vms = false, maxAgeS = DISPLAY_MAX_AGE_S } = {}): Promise<SiteStatus> {
    const { model, reader, analyzer } = this.#cycle;
    // If a source has failed, the last known state is shown with that source's error.
    await this.#cycle.monitor(maxAgeS).catch((error: unknown) => {
      if (!model.isReady || !reader.sources.some((source) => source.error)) throw error;
    });
    analyzer.analyze();
    return {
      name: model.layout.name,
      atS: model.site.nowS,
      ...siteMetrics(model),
      vmCount: model.vms.size,
      hosts: hostStatuses(model),
      vms: vms ? vmStatuses(model) : undefined,
      alarms: analyzer.alarms.raised,
      monitors: reader.sources,
    };
  }

  async recommend(policy: Partial<PolicyChoice> = {}): Promise<SitePlan> {
    const choice = resolvePolicy(this.deps.policy, policy, this.deps.plugins);
    const isConfigured = Object.values(policy).every((value) => value === undefined);
    await this.#cycle.monitor();
    this.#cycle.analyze();
    return this.#cycle.plan({ type: 'optimize' }, isConfigured ? undefined : choice);
  }

  async place(vms: VmSpec | readonly VmSpec[], { maxAgeS = 0 } = {}): Promise<SitePlan> {
    const specs = validate(newVmsSchema, [vms].flat());
    const { model, analyzer } = this.#cycle;
    await this.#cycle.monitor(maxAgeS);
    analyzer.analyze();
    const names = new Set<string>();
    for (const { name } of specs) {
      if (model.vms.has(name) || names.has(name)) throw new InputError(`there is a VM named "${name}" already`);
      names.add(name);
    }
    return this.#cycle.plan({ type: 'place', vms: specs });
  }

  async drain(host: string): Promise<SitePlan> {
    if (typeof host !== 'string') throw new InputError('drain needs the name of a host');
    await this.#cycle.monitor();
    this.#cycle.analyze();
    return this.#cycle.plan({ type: 'drain', host });
  }

  undrain(host: string): Promise<void> {
    return this.#exclusive(() => this.#cycle.executor.undrain(host));
  }

  async dryRun(id: string): Promise<SitePlan> {
    const plan = await this.deps.store.requirePlan(id);
    if (plan.endedAtS !== undefined) throw new InputError(`plan ${id} has ended: it was ${plan.status}`);
    await this.#cycle.monitor();
    dryRunPlan(plan, this.#cycle.model);
    return plan;
  }

  apply(id: string): Promise<SitePlan> {
    return this.#exclusive(() => this.#cycle.execute(id));
  }

  async plan(id: string): Promise<SitePlan | undefined> {
    const plan = await this.deps.store.plan(id);
    return plan && (await this.#checkedAgainstSite([plan]))[0];
  }

  async plans({ limit = 20 } = {}): Promise<SitePlan[]> {
    return this.#checkedAgainstSite(await this.deps.store.plans(limit));
  }

  async latestPlan(): Promise<SitePlan | undefined> {
    const plan = this.#cycle.latestPlan;
    return plan?.steps.length ? this.plan(plan.id) : plan;
  }

  async snapshot(name?: string): Promise<Infrastructure> {
    validate(infrastructureSchema.pick({ name: true }), { name });
    const { store, clock } = this.deps;
    await this.#cycle.monitor();
    const snapshot = takeSnapshot(this.#cycle.model);
    await store.loads.addTo(snapshot.vms!, clock.nowS());
    if (name !== undefined) await store.snapshots.save(name, snapshot, clock.nowS());
    return snapshot;
  }

  snapshots(): Promise<DocumentSummary[]> {
    return this.deps.store.snapshots.list();
  }

  storedSnapshot(name: string): Promise<Infrastructure | undefined> {
    return this.deps.store.snapshots.get(name);
  }

  async whatIf({ snapshot, ...changes }: SiteChanges & { snapshot?: string } = {}): Promise<WhatIfResult> {
    const { policy, plugins, profiles, power } = this.deps;
    const placeWaiting = (model: LiveModel): PlanBody => {
      const goal = { type: 'place', vms: model.waiting } as const;
      const runner = this.#cycle.trainedPolicies(
        resolvePolicy(policy, { name: policy.name, order: 'largest' }, plugins),
        model,
      );
      return runner.run((policies) => buildPlan(model, { goal, policies, spareHosts: 0 }));
    };
    const deps = { profiles, canSwitchHosts: power !== undefined, placeWaiting };
    return evaluateChanges(await this.#snapshotNamed(snapshot), changes, deps);
  }

  async scenario({ snapshot, policies = [{}], ...changes }: ScenarioOptions = {}): Promise<LoopScenario> {
    const { policy, plugins, settings, power } = this.deps;
    const choices = policies.map((given) => resolvePolicy(policy, { name: policy.name, ...given }, plugins));
    const infrastructure = changed(await this.#snapshotNamed(snapshot), changes);
    return loopScenario(infrastructure, choices, settings, power !== undefined, this.#cycle.learnt);
  }

  profiles(): LoadProfile[] {
    return this.deps.profiles.list();
  }

  cycle(): Promise<SitePlan> {
    return this.#exclusive(() => this.#cycle.run());
  }

  start(): void {
    if (this.#closing) throw new Error('The site controller has been closed.');
    const report = (error: unknown): void =>
      this.#emit({ phase: 'monitor', type: 'trouble', message: errorMessage(error) });
    this.#timer ??= timer(0, this.deps.settings.periodS * 1000)
      .pipe(exhaustMap(() => this.cycle().catch(report)))
      .subscribe();
  }

  close(): Promise<void> {
    this.#timer?.unsubscribe();
    this.#cycle.executor.stop();
    return (this.#closing ??= this.#exclusive(async () => {
      try {
        // A single command has learnt next to nothing, and must not overwrite what a running loop has stored.
        if (this.#cycle.analyzer.sampleCount > 1) await this.#cycle.saveKnowledge();
      } finally {
        this.#events.complete();
        await this.deps.knowledge.close();
      }
    }));
  }

  /** Ends the recommended plans that have been carried out by hand. If the site cannot be read, it changes none. */
  async #checkedAgainstSite(plans: SitePlan[]): Promise<SitePlan[]> {
    const { driver, store } = this.deps;
    const { model } = this.#cycle;
    const recommended = plans.filter(({ status }) => status === 'recommended');
    if (!driver || recommended.length === 0) return plans;
    await withTimeout(() => this.#cycle.monitor(DISPLAY_MAX_AGE_S), PLAN_CHECK_TIMEOUT_S).catch(() => {});
    for (const plan of model.isReady ? recommended : []) {
      if (model.site.nowS >= plan.madeAtS && finishIfDoneByHand(plan, model)) await store.saveUnlessBegun(plan);
    }
    return plans;
  }

  /** A stored snapshot, or without a name the site as it is. */
  async #snapshotNamed(name: string | undefined): Promise<Infrastructure> {
    const snapshot = await (name === undefined ? this.snapshot() : this.storedSnapshot(name));
    if (snapshot) return snapshot;
    const names = (await this.snapshots()).map((summary) => summary.name);
    throw new InputError(`there is no snapshot "${name}"${didYouMean(name!, names)}`);
  }

  #emit(event: SiteEventPayload): void {
    this.#events.next({ ...event, atS: this.deps.clock.nowS() });
  }
}
