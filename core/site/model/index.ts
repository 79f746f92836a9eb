export { Host, renew, Vm, type HostState, type LabelledSpec, type VmSpec } from './machines.js';
export { makePolicies } from './policy.js';
export type {
  MakeMigration,
  MakePlacement,
  Migration,
  Objective,
  Placement,
  Policies,
  Policy,
  PolicyContext,
  SiteEvent,
  SitePlugin,
} from './policy.js';
export { Site } from './site.js';
export type { HostFilter, Move, SiteDraft, SiteView } from './view.js';
