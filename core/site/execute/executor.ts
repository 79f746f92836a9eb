import { InputError } from '../../../descriptors/index.js';
import type { SiteDriver } from '../driver.js';
import type { SiteLock } from '../knowledge/lock.js';
import type { SitePlan } from '../knowledge/plan.js';
import { Actuator } from './actuator.js';
import { Execution, type ExecutionDeps } from './execution.js';

export interface PlanExecutorDeps extends Omit<ExecutionDeps, 'driver' | 'mayContinue'> {
  driver?: SiteDriver;
  lock: SiteLock;
}

/** The execute phase: applies stored plans under the site's lock. */
export class PlanExecutor {
  #isStopped = false;

  constructor(private readonly deps: PlanExecutorDeps) {}

  /** Lets running steps finish, and starts no more. */
  stop(): void {
    this.#isStopped = true;
  }

  async apply(id: string): Promise<SitePlan> {
    const deps = this.#executionDeps('applying a plan');
    const { lock, store } = this.deps;
    return lock.during(async () => {
      const plan = await store.requirePlan(id);
      if (plan.endedAtS !== undefined || this.#isStopped) return plan;
      const other = await this.#interruptedPlan();
      if (other && other.id !== id) await new Execution(other, deps, `plan ${id} has taken its place`).run();
      await lock.begin(id);
      await new Execution(plan, deps).run();
      return plan;
    });
  }

  async resumeInterrupted(): Promise<void> {
    const plan = await this.#interruptedPlan();
    if (plan) await this.apply(plan.id);
  }

  /** Returns a drained host to service. */
  async undrain(host: string): Promise<void> {
    const actuator = new Actuator(this.#executionDeps('returning a host to service'));
    const { store, observer } = this.deps;
    const { drained } = await store.marks();
    if (!drained.has(host)) {
      const others = drained.size > 0 ? `; the drained hosts are ${[...drained.keys()].join(', ')}` : '';
      throw new InputError(`"${host}" is not drained${others}`);
    }
    await observer.refresh();
    await actuator.setDrained(host, false);
    await observer.refresh();
  }

  async #interruptedPlan(): Promise<SitePlan | undefined> {
    const id = await this.deps.lock.lastPlanId();
    const plan = id === undefined ? undefined : await this.deps.store.plan(id);
    return plan?.status === 'applying' ? plan : undefined;
  }

  #executionDeps(purpose: string): ExecutionDeps {
    const { driver, lock } = this.deps;
    if (!driver) throw new InputError(`${purpose} needs the option driver`);
    return { ...this.deps, driver, mayContinue: () => lock.isHeld && !this.#isStopped };
  }
}
