import { markRetainsNoVms, type Host, type MakeMigration, type Placement, type SiteView, type Vm } from 'mapek/plugin';
import { largestFirst, lowestScoring } from './choosing.js';
import { cpuShare, fleetOf, memoryShare } from './fleet.js';
import { objectiveOption, unevenness } from './objectives.js';
import { maxMovesOption, Proposal } from './proposal.js';

/** The host that leaves the shares of CPU and memory most even. */
function evenestHost(vm: Vm, site: SiteView): Host | undefined {
  if (fleetOf(site).isUniform) return site.roomiestFitting(vm);
  const rise = (host: Host): number =>
    unevenness(host, site, site.cpuNeed(vm, host), vm.memoryGib) - unevenness(host, site);
  return lowestScoring(vm, site, rise);
}

export const balancingPlacement = (): Placement => markRetainsNoVms({ place: evenestHost });

/** CACTOS's load balancing: moves VMs from the hosts with the greatest share of CPU or memory to those with the least. */
export const balancingMigration: MakeMigration = ({ options }) => {
  const objective = objectiveOption(options, 'balance');
  const maxMoves = maxMovesOption(options);
  return {
    objective,
    propose(draft) {
      const proposal = new Proposal(draft, objective, maxMoves);
      for (const share of [cpuShare, memoryShare]) {
        // Both ends of the list work inwards, and it is sorted again for as long as that gains.
        for (let before = -1; before < draft.moves.length;) {
          before = draft.moves.length;
          const hosts = draft.hosts
            .filter(({ state }) => state !== 'failed')
            .sort((a, b) => share(b, draft) - share(a, draft));
          level(hosts, proposal);
        }
      }
    },
  };
};

/** How many of the emptiest hosts a full one tries, since the very emptiest may lack a feature or another resource. */
const TARGETS_TRIED = 4;

function level(fullestFirst: Host[], proposal: Proposal): void {
  for (let source; !proposal.isFull && (source = fullestFirst.shift());) {
    const reason = `evens out the load of ${source.name}`;
    const vms = largestFirst(source.vms, proposal.draft);
    const target = fullestFirst
      .slice(-TARGETS_TRIED)
      .findLast((host) => proposal.keepBest(vms.map((vm) => () => proposal.move(vm, host, reason))));
    if (target) fullestFirst.splice(fullestFirst.lastIndexOf(target), 1);
  }
}
