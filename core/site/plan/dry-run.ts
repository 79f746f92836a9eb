import { siteMetrics } from '../analyze/metrics.js';
import type { SiteMetrics, SitePlan, Step, StepStatus } from '../knowledge/plan.js';
import type { SiteView } from '../model/index.js';
import type { LiveModel } from '../monitor/live-model.js';
import { listNames } from './build-plan.js';
import { ActionValidator } from './validator.js';

export const EXPIRED = 'the plan has expired';

export const isOpen = ({ status }: Step): boolean => status === 'pending' || status === 'running';

/** The status and note of a step that is due but need not or must not be taken. `veto` is a reason to skip it. */
export function outcomeWithoutAction(
  step: Step,
  validator: ActionValidator,
  veto: string | undefined,
): [StepStatus, string?] | undefined {
  if (validator.isDone(step)) return ['done'];
  const violation = veto ?? validator.violation(step);
  return violation === undefined ? undefined : ['skipped', violation];
}

/** Sets the final status of a plan that has no open step. */
export function finishPlan(plan: SitePlan, after: SiteMetrics, site: SiteView): void {
  const { steps, drains } = plan;
  const wasLate = site.nowS > plan.expiresAtS && steps.every(({ note }) => note === EXPIRED);
  plan.status = wasLate ? 'expired' : steps.every(({ status }) => status === 'done') ? 'applied' : 'abandoned';
  plan.endedAtS = site.nowS;
  plan.after = after;
  if (drains === undefined || wasLate) return;
  // A step may have failed, or a VM may have come to the host since the plan was made.
  const known = new Set(plan.unplaced);
  plan.unplaced = site.hostNamed(drains)?.vms.map(({ name }) => name) ?? [];
  const left = plan.unplaced.filter((name) => !known.has(name));
  if (left.length > 0) plan.warnings.push(`${drains} still holds ${listNames(left)}; drain it again.`);
}

/** Updates `plan` as applying it now would, if no action failed. */
export function dryRunPlan(plan: SitePlan, model: LiveModel): void {
  const veto = model.site.nowS > plan.expiresAtS ? EXPIRED : undefined;
  ActionValidator.withUndo(model, (validator) => {
    const drained = plan.drains === undefined || veto ? undefined : model.site.hostNamed(plan.drains);
    if (drained) validator.disable(drained);
    for (const step of plan.steps.filter(isOpen)) {
      const outcome = outcomeWithoutAction(step, validator, veto);
      if (!outcome) validator.take(step);
      [step.status, step.note] = outcome ?? ['done'];
    }
    finishPlan(plan, validator.estimates.metrics(), model.site);
  });
}

/**
 * Ends a recommended plan whose moves somebody else has made, and returns whether it did. The hosts that are left to
 * switch are in the next plan.
 */
export function finishIfDoneByHand(plan: SitePlan, model: LiveModel): boolean {
  const validator = new ActionValidator(model);
  // A VM that moves twice ends where its last step puts it.
  const lastMoves = new Map(plan.steps.flatMap((step) => ('vm' in step ? [[step.vm, step] as const] : [])));
  const decisive = lastMoves.size > 0 ? [...lastMoves.values()] : plan.steps;
  if (plan.drains !== undefined || !decisive.every((step) => validator.isDone(step))) return false;
  for (const step of plan.steps) {
    const isDone = 'vm' in step || validator.isDone(step);
    [step.status, step.note] = isDone ? ['done', 'done by hand'] : ['skipped', 'left to the next plan'];
  }
  finishPlan(plan, siteMetrics(model), model.site);
  plan.status = 'applied';
  return true;
}
