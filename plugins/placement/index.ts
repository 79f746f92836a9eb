import type { SitePlugin } from '../../core/index.js';
import { drain } from './drain.js';
import { bestFit, firstFit, roundRobin } from './packing.js';
import { recorded } from './recorded.js';

/** The placement and migration policies that are always there. */
export const builtInPolicies: SitePlugin = {
  name: 'policies',
  placements: { 'first-fit': firstFit, 'best-fit': bestFit, 'round-robin': roundRobin, recorded },
  migrations: { drain },
};
