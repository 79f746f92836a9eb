export { Host, renew, Vm, type HostState, type LabelledSpec, type VmSpec } from './machines.js';
export { makePolicies, markRetainsNoVms, PolicyError, type Policies } from './policies.js';
export { spareHostChanges } from './power.js';
export { queueRank } from './queue-rank.js';
export type {
  MakeMigration,
  MakePlacement,
  Migration,
  Objective,
  Placement,
  Policy,
  PolicyContext,
  SiteEvent,
  SitePlugin,
} from './policy.js';
export { Site } from './site.js';
export type { HostFilter, Move, SiteDraft, SiteView } from './view.js';
