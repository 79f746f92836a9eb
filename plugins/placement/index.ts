import type { SitePlugin } from 'mapek/plugin';
import { balancingMigration, balancingPlacement } from './balancing.js';
import { consolidatingMigration, consolidatingPlacement } from './consolidation.js';
import { drain } from './drain.js';
import { linKernighan } from './lin-kernighan.js';
import { bestFit, firstFit, roundRobin } from './packing.js';
import { recorded } from './recorded.js';
import { threshold } from './threshold.js';
import { UtilityPolicy } from './utility/policy.js';

/** The placement and migration policies that are always there. */
export const builtInPolicies: SitePlugin = {
  name: 'policies',
  placements: {
    utility: ({ options }) => new UtilityPolicy(options),
    'first-fit': firstFit,
    'best-fit': bestFit,
    'round-robin': roundRobin,
    'load-balancing': balancingPlacement,
    consolidation: consolidatingPlacement,
    recorded,
  },
  migrations: {
    // In both roles it is one policy, which learns once.
    utility: ({ placement, options }) => (placement instanceof UtilityPolicy ? placement : new UtilityPolicy(options)),
    drain,
    threshold,
    'load-balancing': balancingMigration,
    consolidation: consolidatingMigration,
    'lin-kernighan': linKernighan,
  },
};
