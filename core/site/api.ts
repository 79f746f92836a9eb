import type { Observable } from 'rxjs';
import type { Infrastructure, PolicyChoice } from '../../descriptors/index.js';
import type { DocumentSummary } from '../knowledge/knowledge.js';
import type { SiteStatus } from './analyze/status.js';
import type { SiteLoopEvent } from './events.js';
import type { SitePlan } from './knowledge/plan.js';
import type { LoadProfile } from './knowledge/profiles.js';
import type { VmSpec } from './model/index.js';
import type { SiteChanges } from './what-if/changes.js';
import type { WhatIfResult } from './what-if/evaluate.js';
import type { LoopScenario, ScenarioOptions } from './what-if/scenario.js';

/** The data-centre loop. An invalid argument throws an `InputError`. */
export interface SiteController {
  /** The site as it is. The monitors are read first, unless that was done in the last `maxAgeS` seconds (default 5). */
  show(options?: { vms?: boolean; maxAgeS?: number }): Promise<SiteStatus>;

  /** Plans for the site as it is, and changes nothing on it. The plan is stored if it has a step. */
  recommend(policy?: Partial<PolicyChoice>): Promise<SitePlan>;
  /** Like `recommend`, for new VMs alone. A reading of the last `maxAgeS` seconds will do (default 0). */
  place(vms: VmSpec | readonly VmSpec[], options?: { maxAgeS?: number }): Promise<SitePlan>;
  /** Plans to empty a host for maintenance. Once the plan is applied, the host gets no VMs until `undrain`. */
  drain(host: string): Promise<SitePlan>;
  undrain(host: string): Promise<void>;
  /** Checks each step of a stored plan against the site as it is now, as `apply` would, and changes nothing. */
  dryRun(id: string): Promise<SitePlan>;
  /** Carries out a stored plan, or resumes an interrupted one, and resolves with its outcome, even if steps failed. */
  apply(id: string): Promise<SitePlan>;
  plan(id: string): Promise<SitePlan | undefined>;
  /** The newest first. Default limit 20. */
  plans(options?: { limit?: number }): Promise<SitePlan[]>;
  /** This controller's newest recommendation by its configured policies, even if that has no step. */
  latestPlan(): Promise<SitePlan | undefined>;

  /** The site as a descriptor, which can be edited and simulated. With a name, it is stored as a new version. */
  snapshot(name?: string): Promise<Infrastructure>;
  /** The newest first. Earlier versions are named `name@1`, `name@2`, ... */
  snapshots(): Promise<DocumentSummary[]>;
  storedSnapshot(name: string): Promise<Infrastructure | undefined>;
  /** How the site, or a stored `snapshot`, would cope with changes, and then with the loss of any one host. */
  whatIf(options?: SiteChanges & { snapshot?: string }): Promise<WhatIfResult>;
  /** A scenario for `simulate`: a day of this loop, as configured, on the site or a stored `snapshot`, with changes. */
  scenario(options?: ScenarioOptions): Promise<LoopScenario>;
  profiles(): LoadProfile[];

  /** Runs one cycle: monitor, analyze, plan and, with the option `act`, execute. */
  cycle(): Promise<SitePlan>;
  /** Runs a cycle now and then every `periodS`, until `close`. */
  start(): void;
  /** Completes on `close`. */
  readonly events$: Observable<SiteLoopEvent>;
  /** Waits for running steps, and starts no more. */
  close(): Promise<void>;
}
