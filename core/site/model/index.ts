export { byDecreasingSize, Host, Vm, type HostState, type LabelledSpec, type VmSpec } from './machines.js';
export { makePolicies, markRetainsNoVms, usedOptions, type Policies, type SitePlugin } from './policies.js';
export { spareHostChanges } from './power.js';
export type { Control, MakeControl, ServiceStatus, SiteActions } from './control.js';
export type { MakeQueueOrder, QueuedRequest, QueueOrder } from './queue-order.js';
export type {
  MakeMigration,
  MakePlacement,
  Migration,
  Objective,
  Placement,
  Policy,
  PolicyContext,
  SiteEvent,
} from './policy.js';
export { Site } from './site.js';
export type { HostFilter, Move, SiteDraft, SiteView } from './view.js';
