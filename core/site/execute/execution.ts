import { errorMessage } from '../../../descriptors/index.js';
import { siteMetrics } from '../analyze/metrics.js';
import type { EmitSiteEvent } from '../events.js';
import type { SitePlan, Step, StepStatus } from '../knowledge/plan.js';
import { EXPIRED, finishPlan, isOpen, outcomeWithoutAction } from '../plan/dry-run.js';
import { ActionValidator } from '../plan/validator.js';
import { Actuator, type ActuatorDeps } from './actuator.js';

/** This many failed steps suggest a problem that is not confined to one host. */
const MAX_FAILURES = 3;

export interface ExecutionDeps extends ActuatorDeps {
  emit: EmitSiteEvent;
  /** Once it returns false, no step is started and the plan is left to be resumed. */
  mayContinue: () => boolean;
}

const hostsOf = (step: Step): string[] => (step.type === 'migrate' ? [step.from, step.host] : [step.host]);

/**
 * Carries out one plan. A step is due when no earlier open step shares a host or a spread key with it, so concurrent
 * steps cannot conflict. It is validated against a reading made after that, which also shows whether an interrupted
 * step was completed.
 */
export class Execution {
  readonly #actuator: Actuator;
  readonly #running = new Map<Step, Promise<void>>();
  /** The hosts of failed steps, whose state is uncertain. */
  readonly #suspectHosts = new Set<string>();
  #failures = 0;

  constructor(
    private readonly plan: SitePlan,
    private readonly deps: ExecutionDeps,
    /** If set, the reason to skip every remaining step. */
    private veto?: string,
  ) {
    this.#actuator = new Actuator(deps);
  }

  async run(): Promise<void> {
    const { plan, deps } = this;
    const { model, observer, store, clock, emit } = deps;
    // If the site cannot be read, the plan stays unchanged.
    await observer.refresh();
    const interrupted = plan.steps.flatMap((step) => (step.status === 'running' && 'vm' in step ? step.vm : []));
    const isSettled = (): boolean => interrupted.every((name) => !model.vms.get(name)?.movingFrom);
    if (!isSettled()) await this.#actuator.pollUntil(isSettled);
    const isLate = clock.nowS() > plan.expiresAtS;
    if (plan.drains !== undefined && !this.veto && !isLate) await this.#actuator.setDrained(plan.drains, true);
    plan.status = 'applying';
    try {
      while (deps.mayContinue() && plan.steps.some(isOpen)) await this.#advance();
    } finally {
      await Promise.all(this.#running.values());
      await store.savePlan(plan);
    }
    if (plan.steps.some(isOpen)) return;
    await observer.refresh();
    finishPlan(plan, siteMetrics(model), model.site);
    await store.savePlan(plan);
    emit({ phase: 'execute', type: 'ended', plan: structuredClone(plan) });
  }

  /** Starts the steps that are due, and waits for one to end. */
  async #advance(): Promise<void> {
    const { plan, deps } = this;
    const { model, observer, store, settings, clock } = deps;
    // A step that ends during the reading may not show in it, so it still blocks later ones.
    const running = new Set(this.#running.keys());
    await observer.refresh();
    if (!deps.mayContinue()) return;
    if (clock.nowS() > plan.expiresAtS) this.veto ??= EXPIRED;
    const busy = new Set([...running].flatMap((step) => this.#conflictKeys(step)));
    const validator = new ActionValidator(model);
    const due: Step[] = [];
    for (const step of plan.steps) {
      if (running.size + due.length >= settings.concurrentMigrations) break;
      if (!isOpen(step) || running.has(step)) continue;
      const keys = this.#conflictKeys(step);
      if (!keys.some((key) => busy.has(key))) {
        const suspect = hostsOf(step).find((host) => this.#suspectHosts.has(host));
        const veto = this.veto ?? (suspect && `an earlier step on ${suspect} has failed`);
        const outcome = outcomeWithoutAction(step, validator, veto);
        this.#setStatus(step, ...(outcome ?? ['running']));
        if (outcome) continue;
        due.push(step);
      }
      for (const key of keys) busy.add(key);
    }
    // A step is stored as running before it starts.
    await store.savePlan(plan);
    for (const step of due) this.#running.set(step, this.#take(step));
    const hasNoneEnded = [...running].every((step) => this.#running.has(step));
    if (hasNoneEnded && this.#running.size > 0) await Promise.race(this.#running.values());
  }

  /** Steps that share one of these run one after the other. */
  #conflictKeys(step: Step): string[] {
    const vm = step.type === 'place' ? step.spec : 'vm' in step ? this.deps.model.vms.get(step.vm) : undefined;
    return vm?.spread === undefined ? hostsOf(step) : [...hostsOf(step), `spread\0${vm.spread}`];
  }

  async #take(step: Step): Promise<void> {
    try {
      await this.#actuator.take(step);
      this.#setStatus(step, 'done');
    } catch (error) {
      for (const host of hostsOf(step)) this.#suspectHosts.add(host);
      if (++this.#failures >= MAX_FAILURES) this.veto ??= `${MAX_FAILURES} steps have failed`;
      this.#setStatus(step, 'failed', errorMessage(error));
    }
    this.#running.delete(step);
  }

  #setStatus(step: Step, status: StepStatus, note?: string): void {
    [step.status, step.note] = [status, note];
    this.deps.emit({ phase: 'execute', type: 'step', planId: this.plan.id, step: { ...step } });
  }
}
