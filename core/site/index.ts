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

// A simulation needs no more of the core than this entry has, and starts sooner without the two loops' libraries.
export { seededRandom, type Random } from '../random.js';
export * from '../statistics.js';
export { counted, duration, figure, percent } from '../wording.js';
