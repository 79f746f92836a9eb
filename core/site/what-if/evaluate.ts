import type { Infrastructure } from '../../../descriptors/index.js';
import { siteMetrics } from '../analyze/metrics.js';
import type { SitePlan } from '../knowledge/plan.js';
import type { Profiles } from '../knowledge/profiles.js';
import { toInventory } from '../monitor/inventory.js';
import { LiveModel } from '../monitor/live-model.js';
import type { PlanBody } from '../plan/build-plan.js';
import { ActionValidator } from '../plan/validator.js';
import { changed, restartingStrandedVms, type SiteChanges } from './changes.js';
import { findCriticalHosts, type CriticalHost } from './host-loss.js';

/** `before` is the site without the changes. The steps place the VMs that are new, or on a failed host. */
export interface WhatIfResult extends Pick<SitePlan, 'steps' | 'unplaced' | 'warnings' | 'before' | 'expected'> {
  /** Whether every VM has a host, and no host is overloaded. */
  fits: boolean;
  /** Whether the changed site would still fit after losing any one more host. */
  survivesHostLoss: boolean;
  criticalHosts: CriticalHost[];
}

export interface WhatIfDeps {
  profiles: Profiles;
  canSwitchHosts: boolean;
  placeWaiting(model: LiveModel): PlanBody;
}

/** Works out, on a copy, how the site in `snapshot` would cope with `changes`. */
export async function evaluateChanges(
  snapshot: Infrastructure,
  changes: SiteChanges,
  deps: WhatIfDeps,
): Promise<WhatIfResult> {
  const modelOf = (infrastructure: Infrastructure): LiveModel => {
    const model = new LiveModel(deps.profiles, deps.canSwitchHosts);
    model.update(toInventory(infrastructure), 0);
    return model;
  };
  const before = siteMetrics(modelOf(snapshot));
  const model = modelOf(changed(restartingStrandedVms(snapshot), changes));
  const { steps, unplaced, warnings, expected } = deps.placeWaiting(model);
  const validator = new ActionValidator(model);
  for (const step of steps) validator.take(step);
  const criticalHosts = await findCriticalHosts(model.site);
  const fits = unplaced.length + expected.overloadedHosts === 0;
  const survivesHostLoss = fits && criticalHosts.length === 0;
  return { fits, unplaced, warnings, before, expected, steps, survivesHostLoss, criticalHosts };
}
