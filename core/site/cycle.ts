import { randomBytes } from 'node:crypto';
import { didYouMean, InputError, type PolicyChoice } from '../../descriptors/index.js';
import type { Clock } from '../clock.js';
import { seededRandom, type Random } from '../random.js';
import { SiteAnalyzer } from './analyze/analyzer.js';
import { siteMetrics } from './analyze/metrics.js';
import type { PowerSwitch } from './driver.js';
import type { EmitSiteEvent } from './events.js';
import { PlanExecutor } from './execute/executor.js';
import type { SiteLock } from './knowledge/lock.js';
import type { SitePlan } from './knowledge/plan.js';
import type { Profiles } from './knowledge/profiles.js';
import type { LearntState, SiteStore } from './knowledge/store.js';
import type { SitePlugin } from './model/index.js';
import { InventoryReader, type InventoryReaderDeps } from './monitor/inventory-reader.js';
import { LiveModel } from './monitor/live-model.js';
import { SiteObserver } from './monitor/observer.js';
import type { LoopSettings } from './options.js';
import { buildPlan, type PlanGoal } from './plan/build-plan.js';
import { PolicyRunner } from './plan/policy-runner.js';

export interface SiteCycleDeps extends InventoryReaderDeps {
  power: PowerSwitch | undefined;
  policy: PolicyChoice;
  plugins: readonly SitePlugin[];
  settings: LoopSettings;
  store: SiteStore;
  lock: SiteLock;
  profiles: Profiles;
  /** The learnt state that an earlier process stored. */
  learning: LearntState;
  clock: Clock;
  emit: EmitSiteEvent;
}

/** The MAPE-K cycle of one site. `run` is one pass, and the methods after it are its phases in order. */
export class SiteCycle {
  readonly model: LiveModel;
  readonly reader: InventoryReader;
  readonly analyzer: SiteAnalyzer;
  readonly executor: PlanExecutor;
  /** The newest plan for the whole site by the configured policies, even if it has no step. */
  latestPlan: SitePlan | undefined;
  readonly #random: Random;
  readonly #observer: SiteObserver;
  readonly #policies: PolicyRunner;

  constructor(private readonly deps: SiteCycleDeps) {
    const { settings, profiles, learning, power } = deps;
    const model = (this.model = new LiveModel(profiles, power !== undefined, learning.arrivals));
    const reader = (this.reader = new InventoryReader(deps, settings.readTimeoutS));
    this.#random = seededRandom(settings.seed, 'site');
    const policies = (this.#policies = this.#policyRunner(deps.policy, learning.policies, model));
    this.#observer = new SiteObserver({ ...deps, reader, model, onChanges: (events) => policies.notify(events) });
    this.analyzer = new SiteAnalyzer({ ...deps, model, onSample: () => policies.notify([{ type: 'tick' }]) });
    this.executor = new PlanExecutor({ ...deps, model, observer: this.#observer });
  }

  async run(): Promise<SitePlan> {
    const { act } = this.deps.settings;
    if (act) await this.executor.resumeInterrupted();
    await this.monitor();
    this.analyze();
    await this.saveKnowledge();
    const plan = await this.plan({ type: 'optimize' });
    return act && plan.steps.length > 0 ? this.execute(plan.id) : plan;
  }

  /** Updates the model from the driver and the monitors. Emits `monitored`, and an event for each change. */
  monitor(maxAgeS = 0): Promise<void> {
    return this.#observer.refresh(maxAgeS);
  }

  /** Updates the alarms, the load profiles and the policies. Emits `analyzed`, and an event for each alarm. */
  analyze(): void {
    this.analyzer.analyze();
    this.deps.emit({ phase: 'analyze', type: 'analyzed', metrics: siteMetrics(this.model) });
  }

  /** Makes a plan, and stores it if there is something to apply. Emits `planned`. */
  async plan(goal: PlanGoal, policy?: PolicyChoice): Promise<SitePlan> {
    const { settings, store, clock, emit } = this.deps;
    const { model } = this;
    if (goal.type === 'drain') this.#checkDrainable(goal.host);
    const runner = policy ? this.trainedPolicies(policy, model) : this.#policies;
    const body = runner.run((policies) => buildPlan(model, { goal, policies, spareHosts: settings.spareHosts }));
    const madeAtS = clock.nowS();
    const plan: SitePlan = {
      // Ids sort by time, which orders the plans of one simulated instant.
      id: Date.now().toString(36) + randomBytes(2).toString('hex'),
      status: 'recommended',
      policy: goal.type === 'optimize' ? runner.label : (runner.choice.name ?? runner.choice.placement),
      madeAtS,
      expiresAtS: madeAtS + settings.expiryS,
      ...body,
      warnings: [...body.warnings, ...runner.takeFailures()],
    };
    if (plan.steps.length > 0 || plan.drains !== undefined) await store.addPlan(plan);
    if (goal.type === 'optimize' && !policy) this.latestPlan = plan;
    emit({ phase: 'plan', type: 'planned', plan });
    return plan;
  }

  /** Carries out a stored plan. Emits `step` as each step changes, and then `ended`. */
  execute(planId: string): Promise<SitePlan> {
    return this.executor.apply(planId);
  }

  /** The configured policies' learnt state. */
  get learnt(): LearntState['policies'] {
    return this.model.isReady ? this.#policies.save() : this.deps.learning.policies;
  }

  /** New policies for one plan. They start from what the configured policies of the same names have learnt. */
  trainedPolicies(choice: PolicyChoice, model: LiveModel): PolicyRunner {
    const { placement, migration } = this.#policies.choice;
    const isRelated = choice.placement === placement || choice.migration === migration;
    const runner = this.#policyRunner(choice, isRelated && model === this.model ? this.learnt : {}, model);
    runner.notify([{ type: 'tick' }]);
    return runner;
  }

  /** Stores what has been learnt, and the VMs' loads. */
  async saveKnowledge(): Promise<void> {
    const { store, profiles } = this.deps;
    const { model } = this;
    await store.saveLearning({ policies: this.learnt, arrivals: model.observedArrivals }, profiles.histograms);
    await store.loads.record(model.readings.values(), model.vms.size, model.site.nowS);
  }

  #checkDrainable(name: string): void {
    const { readings, site } = this.model;
    const reading = readings.get(name);
    if (!reading) throw new InputError(`there is no host "${name}"${didYouMean(name, readings.keys())}`);
    const host = site.hostNamed(name);
    if (host && (reading.state !== 'silent' || host.vms.length === 0)) return;
    throw new InputError(`${name} cannot be drained, because it is unreachable: ${reading.note ?? 'no answer'}`);
  }

  #policyRunner(choice: PolicyChoice, saved: LearntState['policies'], model: LiveModel): PolicyRunner {
    const { plugins, settings, emit } = this.deps;
    const random = this.#random;
    return new PolicyRunner(choice, saved, { model, plugins, random, timeoutS: settings.policyTimeoutS, emit });
  }
}
