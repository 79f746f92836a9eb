import { errorMessage } from '../../descriptors/index.js';
import { Actuator, type ActuatorParts } from './actuator.js';
import type { SiteHappening } from './controller.js';
import type { LiveModel } from './model.js';
import type { SitePlan, Step, StepStatus } from './plan.js';
import { standingOf } from './standing.js';
import { Trial } from './trial.js';

/** After this many failed steps, something is wrong with more than one host. */
const MAX_FAILURES = 3;
const EXPIRED = 'the plan has expired';

export interface ExecutionParts extends ActuatorParts {
  emit: (happening: SiteHappening) => void;
  /** Once it says no, the plan is left as it is, to be resumed. */
  mayGoOn: () => boolean;
}

const hostsOf = (step: Step): string[] => (step.type === 'migrate' ? [step.from, step.host] : [step.host]);
const isOpen = ({ status }: Step): boolean => status === 'pending' || status === 'running';

/** What becomes of a step that is due, unless it is to be taken. */
function verdictOn(step: Step, trial: Trial, veto: string | undefined): [StepStatus, string?] | undefined {
  if (trial.isDone(step)) return ['done'];
  const objection = veto ?? trial.objection(step);
  return objection === undefined ? undefined : ['skipped', objection];
}

function conclude(plan: SitePlan, model: LiveModel): void {
  const isUntouched = plan.steps.every(({ status, note }) => status === 'skipped' && note === EXPIRED);
  plan.status = plan.steps.every(({ status }) => status === 'done') ? 'applied' : isUntouched ? 'expired' : 'abandoned';
  plan.endedAtS = model.site.nowS;
  plan.after = standingOf(model.site);
}

/** Leaves `plan` as applying it now would, if no action failed. */
export function rehearse(plan: SitePlan, model: LiveModel): void {
  const veto = model.site.nowS > plan.expiresAtS ? EXPIRED : undefined;
  Trial.on(model, (trial) => {
    for (const step of plan.steps.filter(isOpen)) {
      const verdict = verdictOn(step, trial, veto);
      if (!verdict) trial.take(step);
      [step.status, step.note] = verdict ?? ['done'];
    }
    conclude(plan, model);
  });
}

/**
 * Carries out one plan. A step is due when no earlier open step shares a host with it, so steps that run together cannot
 * take each other's room. It is judged on a reading made after that, which also tells what became of an interrupted one.
 */
export class Execution {
  readonly #actuator: Actuator;
  readonly #running = new Map<Step, Promise<void>>();
  /** The hosts of failed steps, whose state is in doubt. */
  readonly #doubted = new Set<string>();
  #failures = 0;

  constructor(
    private readonly plan: SitePlan,
    private readonly parts: ExecutionParts,
    /** Why no step may be taken, if the plan is only to be wound up. */
    private veto?: string,
  ) {
    this.#actuator = new Actuator(parts);
  }

  async run(): Promise<void> {
    const { plan, parts } = this;
    const { watch, archive, emit } = parts;
    // Until the site has been read, the plan is not touched.
    await watch.refresh();
    const interrupted = plan.steps.flatMap((step) => (step.status === 'running' && 'vm' in step ? step.vm : []));
    const isSettled = (): boolean => interrupted.every((name) => !watch.model.vms.get(name)?.movingFrom);
    if (!isSettled()) await this.#actuator.until(isSettled);
    plan.status = 'applying';
    try {
      while (parts.mayGoOn() && plan.steps.some(isOpen)) await this.#advance();
    } finally {
      await Promise.all(this.#running.values());
      await archive.savePlan(plan);
    }
    if (plan.steps.some(isOpen)) return;
    await watch.refresh();
    conclude(plan, watch.model);
    await archive.savePlan(plan);
    emit({ phase: 'execute', type: 'ended', plan: structuredClone(plan) });
  }

  /** Begins what can begin, and waits for a step to end. */
  async #advance(): Promise<void> {
    const { plan, parts } = this;
    const { watch, archive, settings, clock } = parts;
    // A step that ends during the reading may not show in it, so it still blocks its hosts.
    const busy = new Set([...this.#running.keys()].flatMap(hostsOf));
    const running = new Set(this.#running.keys());
    await watch.refresh();
    if (!parts.mayGoOn()) return;
    if (clock.nowS() > plan.expiresAtS) this.veto ??= EXPIRED;
    const trial = new Trial(watch.model);
    const due: Step[] = [];
    for (const step of plan.steps) {
      if (running.size + due.length >= settings.concurrentMigrations) break;
      if (!isOpen(step) || running.has(step)) continue;
      if (!hostsOf(step).some((host) => busy.has(host))) {
        const doubted = hostsOf(step).find((host) => this.#doubted.has(host));
        const verdict = verdictOn(step, trial, this.veto ?? (doubted && `an earlier step on ${doubted} has failed`));
        this.#mark(step, ...(verdict ?? ['running']));
        if (verdict) continue;
        due.push(step);
      }
      for (const host of hostsOf(step)) busy.add(host);
    }
    // What is running is on record before it begins.
    await archive.savePlan(plan);
    for (const step of due) this.#running.set(step, this.#take(step));
    const haveAllLasted = [...running].every((step) => this.#running.has(step));
    if (haveAllLasted && this.#running.size > 0) await Promise.race(this.#running.values());
  }

  async #take(step: Step): Promise<void> {
    try {
      await this.#actuator.take(step);
      this.#mark(step, 'done');
    } catch (error) {
      for (const host of hostsOf(step)) this.#doubted.add(host);
      if (++this.#failures >= MAX_FAILURES) this.veto ??= `${MAX_FAILURES} steps have failed`;
      this.#mark(step, 'failed', errorMessage(error));
    }
    this.#running.delete(step);
  }

  #mark(step: Step, status: StepStatus, note?: string): void {
    [step.status, step.note] = [status, note];
    this.parts.emit({ phase: 'execute', type: 'step', planId: this.plan.id, step: { ...step } });
  }
}
