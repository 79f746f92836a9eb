import { markRetainsNoVms, type Host, type MakeMigration, type Placement, type SiteView } from 'mapek/plugin';
import { lowestScoring, usedHostsBy, mostEfficientEmpty } from './choosing.js';
import { emptyHost } from './emptying.js';
import { cpuShare, fleetOf, memoryShare } from './fleet.js';
import { objectiveOption } from './objectives.js';
import { maxMovesOption, Proposal } from './proposal.js';

const fullness = (host: Host, site: SiteView): number => cpuShare(host, site) + memoryShare(host, site);

/** The host in use that is fullest in CPU and memory together, or else the most efficient empty one. */
export const consolidatingPlacement = (): Placement =>
  markRetainsNoVms({
    place(vm, site) {
      const inUse = site.among({ inUse: true });
      const fullest = fleetOf(site).isUniform
        ? inUse.tightestFitting(vm)
        : lowestScoring(vm, inUse, (host) => -fullness(host, site));
      return fullest ?? mostEfficientEmpty(vm, site);
    },
  });

/** Empties the least full hosts into the fullest. */
export function consolidate(proposal: Proposal): void {
  const { draft } = proposal;
  for (const host of usedHostsBy(draft, (host) => fullness(host, draft))) {
    if (proposal.isFull) return;
    if (!proposal.receivers.has(host))
      proposal.keep(() => emptyHost(host, proposal, (vm, target) => target.canCarry(vm)));
  }
}

/** CACTOS's consolidation: packs the VMs on as few hosts as it can, and never onto an empty one. */
export const consolidatingMigration: MakeMigration = ({ options }) => {
  const objective = objectiveOption(options, 'hosts');
  const maxMoves = maxMovesOption(options);
  return { objective, propose: (draft) => consolidate(new Proposal(draft, objective, maxMoves)) };
};
